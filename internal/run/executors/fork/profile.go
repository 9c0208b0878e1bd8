package fork

import (
	"errors"
	"slices"
	"unsafe"

	"spotfuzz/exec"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// maxRefusals is how many runs in a row may need a fork before the worker is no longer tried.
const maxRefusals = 32

type profiler struct {
	server *forkserver.Server
	log    *abi.TimedLog
	slots  []abi.TimedSlot // the last is the spare
	taken  []uint32

	startUp, first, second []exec.EdgeTime
	refusals               int
}

// StartProfiler prepares the timed build in cfg.TargetDir.
func StartProfiler(cfg exec.Config) (exec.Profiler, error) {
	manifest, err := target.Open(cfg.TargetDir)
	if err != nil {
		return nil, err
	}
	slots := int(manifest.MapSize()) + 1
	slotsAt := int(unsafe.Sizeof(abi.TimedLog{}))
	takenAt := slotsAt + slots*int(unsafe.Sizeof(abi.TimedSlot{}))
	cfg.Timeout = forkserver.SlowTimeout(cfg.Timeout)
	s, err := forkserver.New(cfg, abi.Timed, takenAt+4*slots)
	if err != nil {
		return nil, err
	}
	mem := s.Shared()
	p := &profiler{
		server: s,
		log:    (*abi.TimedLog)(unsafe.Pointer(&mem[0])),
		slots:  unsafe.Slice((*abi.TimedSlot)(unsafe.Pointer(&mem[slotsAt])), slots),
		taken:  unsafe.Slice((*uint32)(unsafe.Pointer(&mem[takenAt])), slots),
	}
	s.OnStart = func() {
		p.startUp = p.drain(p.startUp)
		if !s.StartsOnce() {
			p.startUp = nil
		}
	}
	return p, nil
}

// TakeFullPath makes later profiles do without the shortcuts of exec.Config, or use them again.
func (p *profiler) TakeFullPath(full bool) { p.server.TakeFullPath(full) }

func (p *profiler) Close() error { return p.server.Close() }

// Profile runs input twice and keeps each edge's lesser time, since preemption
// and cold caches seldom strike one edge twice.
func (p *profiler) Profile(input []byte) ([]exec.EdgeTime, exec.Result, error) {
	result, err := p.run(input)
	if err != nil {
		return nil, result, err
	}
	p.first = p.drain(p.first)
	if result.Status != exec.TimedOut {
		if _, err := p.run(input); err != nil {
			return nil, result, err
		}
		p.second = p.drain(p.second)
		keepLesser(p.first, p.second)
	}
	return withStartUp(p.first, p.startUp), result, nil
}

// Count is Profile for a caller that needs no times. It takes one plain run.
func (p *profiler) Count(input []byte) ([]exec.EdgeTime, exec.Result, error) {
	result, err := p.server.Run(input)
	if err != nil {
		return nil, result, err
	}
	p.first = p.drain(p.first)
	return withStartUp(p.first, p.startUp), result, nil
}

// run prefers the snapshot worker, which is cheaper and on a second run takes no page faults.
func (p *profiler) run(input []byte) (result exec.Result, err error) {
	if p.refusals < maxRefusals {
		if _, err := p.server.Load([][]byte{input}); err == nil {
			if p.server.WorkOne() == abi.StopNotable {
				p.refusals = 0
				p.server.Outcome(0, &result)
				return result, nil
			}
			p.second = p.drain(p.second)
		} else if !errors.Is(err, forkserver.ErrNoWorker) {
			return result, err
		}
		p.refusals++
	}
	return p.server.RunWarm(input)
}

// drain moves the log into edges, less the probes' own time.
func (p *profiler) drain(edges []exec.EdgeTime) []exec.EdgeTime {
	spare := uint32(len(p.slots) - 1)
	taken := p.taken[:min(p.log.Taken, spare)]
	slices.Sort(taken)
	edges = edges[:0]
	for _, id := range taken {
		if id >= spare || p.slots[id].Count == 0 {
			continue // the program wrote over the list
		}
		slot := p.slots[id]
		p.slots[id] = abi.TimedSlot{}
		cycles := max(int64(slot.Cycles-slot.Count*p.log.ProbeCost), int64(slot.Count))
		edges = append(edges, exec.EdgeTime{Edge: id, Count: slot.Count, Cycles: uint64(cycles)})
	}
	p.log.Taken, p.log.Last = 0, spare
	return edges
}

func keepLesser(edges, again []exec.EdgeTime) {
	for i := range edges {
		for len(again) > 0 && again[0].Edge < edges[i].Edge {
			again = again[1:]
		}
		if len(again) > 0 && again[0].Edge == edges[i].Edge && again[0].Count == edges[i].Count {
			edges[i].Cycles = min(edges[i].Cycles, again[0].Cycles)
		}
	}
}

// withStartUp adds the counts of start-up to those of a run. Its time is paid
// once, not by each run, so it counts as one cycle a traversal.
func withStartUp(run, startUp []exec.EdgeTime) []exec.EdgeTime {
	all := make([]exec.EdgeTime, 0, len(run)+len(startUp))
	for _, edge := range startUp {
		for len(run) > 0 && run[0].Edge < edge.Edge {
			all, run = append(all, run[0]), run[1:]
		}
		edge.Cycles = edge.Count
		if len(run) > 0 && run[0].Edge == edge.Edge {
			edge.Count += run[0].Count
			edge.Cycles += run[0].Cycles
			run = run[1:]
		}
		all = append(all, edge)
	}
	return append(all, run...)
}
