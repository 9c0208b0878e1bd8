// Package ptrace runs the untouched program, with a breakpoint at each block
// that no input has reached. A run that reaches none goes at native speed.
//
// It sees blocks and not edges, so one edge into each block stands for it, and a
// count is never news. Runs that are not traced have a Path of 0.
//
// Runs are forked from a stopped parent. The program can still stop and continue its children.
package ptrace

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"maps"
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

type executor struct {
	config   exec.Config
	timeout  time.Duration // of the present runs
	manifest *target.Manifest
	launcher *launch.Launcher
	thread   *tracer.Thread
	parent   *parent
	points   *points
	known    map[uint32]bool
	// failures has the trace of each way in which runs have crashed or hung, so
	// that a bug that is easy to hit is not traced every time.
	failures map[[3]uint64][]exec.Hit
}

// Start starts the program of cfg. The target folder needs only its tables. The
// timed build counts each block up to 128, and cannot time it.
func Start(cfg exec.Config, _ abi.Build) (exec.Executor, error) {
	manifest, err := target.Open(cfg.TargetDir)
	if err != nil {
		return nil, err
	}
	e, err := startWith(cfg, manifest)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// startWith sets no breakpoints if manifest is nil.
func startWith(cfg exec.Config, manifest *target.Manifest) (*executor, error) {
	launcher, err := launch.New(cfg.Program)
	if err != nil {
		return nil, err
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, time.Second)
	e := &executor{
		config: cfg, timeout: cfg.Timeout, manifest: manifest, launcher: launcher, thread: tracer.NewThread(),
		known: map[uint32]bool{}, failures: map[[3]uint64][]exec.Hit{},
	}
	if e.thread.Do(func() { err = e.startParent() }); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *executor) startParent() error {
	parent, err := startParent(e.launcher, e.config.Program)
	if err != nil {
		return err
	}
	if e.parent != nil {
		e.parent.close()
	}
	e.parent = parent
	if e.manifest == nil {
		e.points = new(points)
		return nil
	}
	if e.points, err = findPoints(e.manifest, parent.task); err != nil {
		return err
	}
	err = e.points.write(parent.task, true)
	for edge := range e.known {
		e.disarm(edge)
	}
	return err
}

func (e *executor) disarm(edge uint32) {
	if pt, ok := e.points.ofEdge(edge); ok {
		e.points.set.Lift(e.parent.task, pt.addr)
	}
}

func (e *executor) Run(r exec.Request) (response exec.Response, err error) {
	e.timeout = cmp.Or(r.Timeout, e.config.Timeout)
	e.thread.Do(func() {
		e.learn(r.Known)
		began := time.Now()
		for _, in := range r.Inputs {
			var result exec.Result
			switch {
			case r.Build == abi.Timed:
				response.Edges, result, err = e.count(in)
			case r.Want&exec.Hits != 0:
				result, err = e.trace(in)
			default:
				result, err = e.runOne(in)
			}
			response.Results = append(response.Results, result)
			if err != nil || result.Hits != nil || r.Build == abi.Timed || time.Since(began) >= exec.BatchTime {
				return
			}
		}
	})
	return response, err
}

func (e *executor) runOne(in input.Input) (exec.Result, error) {
	r, result, err := e.execute(in, unseen)
	switch {
	case err != nil, result.Status == exec.Exited && len(r.counts) == 0:
		return result, err
	case result.Status == exec.Exited:
		return e.trace(in)
	}
	key := [3]uint64{uint64(result.Signal), r.lastSignal, pathOf(r.hits())}
	if result.Status == exec.TimedOut {
		key[1] = uint64(time.Now().Unix()) // nothing tells hangs apart, so one a second is traced
	}
	if e.failures[key] == nil {
		traced, err := e.trace(in)
		if err != nil || traced.Status == exec.Exited {
			return traced, err
		}
		const kept = 1024
		if len(e.failures) == kept {
			clear(e.failures)
		}
		e.failures[key] = traced.Hits
	}
	e.describe(&result, e.failures[key])
	return result, nil
}

// trace takes a sound run's time from a second one with no breakpoints.
func (e *executor) trace(in input.Input) (exec.Result, error) {
	r, result, err := e.execute(in, every)
	if err != nil {
		return result, err
	}
	if result.Status == exec.Exited {
		_, plain, err := e.execute(in, bare)
		if err != nil {
			return result, err
		}
		result.Duration = plain.Duration
	}
	e.describe(&result, r.hits())
	return result, nil
}

func (e *executor) describe(result *exec.Result, hits []exec.Hit) {
	result.Hits, result.Path = hits, pathOf(hits)
	result.New = slices.ContainsFunc(hits, func(hit exec.Hit) bool { return !e.known[hit.Edge] })
}

func (r *run) hits() []exec.Hit {
	hits := make([]exec.Hit, 0, len(r.counts))
	for _, i := range slices.Sorted(maps.Keys(r.counts)) {
		hits = append(hits, exec.Hit{Edge: r.all[i].edge, Count: 1})
	}
	return hits
}

func pathOf(hits []exec.Hit) uint64 {
	hash := fnv.New64a()
	for _, hit := range hits {
		hash.Write(binary.LittleEndian.AppendUint32(nil, hit.Edge))
	}
	return hash.Sum64()
}

func (e *executor) count(in input.Input) (edges []exec.EdgeTime, _ exec.Result, _ error) {
	r, result, err := e.execute(in, counting)
	if err != nil {
		return nil, result, err
	}
	for _, i := range slices.Sorted(maps.Keys(r.counts)) {
		edges = append(edges, exec.EdgeTime{Edge: r.all[i].edge, Count: uint64(r.counts[i])})
	}
	return edges, result, nil
}

func (e *executor) learn(hits []exec.Hit) {
	for _, hit := range hits {
		if !e.known[hit.Edge] {
			e.known[hit.Edge] = true
			e.disarm(hit.Edge)
		}
	}
}

func (e *executor) Info() exec.Info {
	info := exec.Info{Edges: int(e.manifest.MapSize())}
	if len(e.points.absent) > 0 {
		info.Note = "no coverage of what loads after start-up: " + strings.Join(e.points.absent, ", ")
	}
	return info
}

func (e *executor) Close() error {
	if e.parent != nil {
		e.thread.Do(e.parent.close)
	}
	e.thread.Close()
	return e.launcher.Close()
}
