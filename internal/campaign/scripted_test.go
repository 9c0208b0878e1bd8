package campaign

import (
	"bytes"
	"context"
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/hitcount"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

const scriptedEdges = 1 << 14

// program is a target written in Go. It appends its hits to r.Hits, in edge order.
type program func(input []byte, r *exec.Result)

func hit(r *exec.Result, edge int) { r.Hits = append(r.Hits, exec.Hit{Edge: uint32(edge), Count: 1}) }

func crash(r *exec.Result) { r.Status, r.Signal = exec.Crashed, syscall.SIGSEGV }

// ladder takes one more edge for each leading byte that agrees with word, and then calls top.
func ladder(word string, top func(*exec.Result)) program {
	return func(input []byte, r *exec.Result) {
		hit(r, 0)
		for i := range word {
			if i >= len(input) || input[i] != word[i] {
				return
			}
			hit(r, 1+i)
		}
		top(r)
	}
}

func nothing(*exec.Result) {}

// call runs a program on the bytes of an input's parts, and reuses the memory of r.
func call(p program, in input.Input, r *exec.Result) {
	*r = exec.Result{Hits: r.Hits[:0], Duration: 20 * time.Microsecond, Path: 1}
	p(in.Flat(nil), r)
	for _, h := range r.Hits {
		r.Path = r.Path*1099511628211 ^ uint64(h.Edge)<<8 ^ uint64(hitcount.Bucket(h.Count))
	}
}

// script says how an executor behaves.
type script struct {
	// Fresh runs traces, profiles and Fresh requests, and fast the rest.
	fast, fresh program
	// before may choose another program for a request, or fail it. After may add to what is told of one run.
	before func(exec.Request, *program) error
	after  func(exec.Request, input.Input, *exec.Response)
}

// scripted is an executor of programs. Like the real ones it reuses the memory
// of its response, and ends a batch at the first run that has something to tell.
type scripted struct {
	script
	name     string
	known    [abi.Checked + 1]*coverage.Map
	last     exec.Result
	response exec.Response
}

func (s script) executor(name string) (exec.Executor, error) {
	e := &scripted{script: s, name: name}
	for build := range e.known {
		e.known[build] = coverage.NewMap(scriptedEdges)
	}
	return e, nil
}

func (s *scripted) Run(request exec.Request) (exec.Response, error) {
	p, known, r := s.fast, s.known[request.Build], &s.last
	if request.Build != abi.Fast || request.Fresh && (request.Want&exec.Hits != 0 || s.name == "snapshot") {
		p = s.fresh
	}
	if known.Add(request.Known); s.before != nil {
		if err := s.before(request, &p); err != nil {
			return exec.Response{}, err
		}
	}
	s.response = exec.Response{Results: s.response.Results[:0]}
	for _, in := range request.Inputs {
		call(p, in, r)
		if request.Leash > 0 && r.Duration > request.Leash { // it has come as far as its first two edges
			*r = exec.Result{Status: exec.TimedOut, Leashed: true, FaultAt: r.FaultAt, Duration: request.Leash, Hits: r.Hits[:min(len(r.Hits), 2)]}
		}
		r.New = known.Judge(r.Hits) != coverage.Known
		result := *r
		if !r.New && r.Status == exec.Exited && request.Want&exec.Hits == 0 {
			result.Hits = nil
		}
		for i := 0; request.Build == abi.Timed && i < len(r.Hits); i++ {
			h := r.Hits[i]
			s.response.Edges = append(s.response.Edges, exec.EdgeTime{Edge: h.Edge, Count: uint64(h.Count), Cycles: 10 + uint64(h.Edge)})
		}
		if s.response.Results = append(s.response.Results, result); s.after != nil {
			s.after(request, in, &s.response)
		}
		if result.Hits != nil {
			break
		}
	}
	return s.response, nil
}

func (s *scripted) Info() exec.Info { return exec.Info{Name: s.name, Edges: scriptedEdges} }
func (s *scripted) Close() error    { return nil }

// original is a Confirmer. Without a screen it doubts every input.
type original struct {
	name   string
	p      program
	screen func(input []byte) bool
}

func newOriginal(name string, p program) original { return original{name: name, p: p} }

func (o original) Confirm(_ context.Context, in input.Input) (finds.Verdict, error) {
	var r exec.Result
	call(o.p, in, &r)
	return finds.Verdict{
		Crashed: r.Status == exec.Crashed, Signal: r.Signal, Bug: r.Signal.String(), ExitCode: r.ExitCode,
		Concurrent: o.name == "threads", TimedOut: r.Status == exec.TimedOut, Duration: r.Duration,
	}, nil
}

func (o original) Outlast(ctx context.Context, in input.Input, _ time.Duration) (finds.Verdict, error) {
	return o.Confirm(ctx, in)
}

func (o original) Compare(in input.Input, exitCode int) (finds.Verdict, bool, error) {
	verdict, err := o.Confirm(context.Background(), in)
	return verdict, verdict.Crashed || verdict.ExitCode != exitCode, err
}

func (o original) Doubts(in input.Input, _ int) bool {
	return o.screen == nil || o.screen(in.Flat(nil))
}
func (original) SetTimeout(time.Duration) {}
func (original) Close() error             { return nil }

// rig is a campaign's configuration, and what it told the user.
type rig struct {
	Config
	script
	t       testing.TB
	seedDir string
	mu      sync.Mutex
	notes   []string
}

func newRig(t testing.TB, p program) *rig {
	schedule, err := sched.Parse(sched.Default)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{script: script{fast: p, fresh: p}, t: t, seedDir: t.TempDir()}
	r.Config = Config{
		Instance: (&workspace.Workspace{Dir: t.TempDir()}).Instance("default"),
		Schedule: schedule, RandSeed: 1, Workers: 1, MaxLen: 1000, MaxExecs: 300_000,
		Target: Target{
			Name: "scripted", Identity: "first",
			NameEdge: func(uint32) string { return "edge" },
			Blank:    input.Form{}.Of([]byte(" ")), BlankName: "space",
			Program: trust.Program{
				NewExecutor: func() (exec.Executor, error) {
					return r.executor(map[bool]string{true: "snapshot", false: "fork"}[r.Target.Abilities.Snapshots])
				},
				NewConfirmer: func() (trust.Confirmer, error) { return newOriginal("original", p), nil },
			},
		},
		Notify: func(message string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.notes = append(r.notes, message)
		},
	}
	return r
}

// withSnapshots makes runs from a snapshot behave as fast, and those in a fresh process as faithful.
func (r *rig) withSnapshots(fast, faithful program) *rig {
	r.fast, r.fresh, r.Target.Abilities.Snapshots = fast, faithful, true
	return r
}

// withCompares gives the executor a comparison build, in which each run makes one comparison.
func (r *rig) withCompares(compare func(input []byte) abi.Compare) *rig {
	r.Target.Abilities.Compares = true
	r.after = func(request exec.Request, in input.Input, response *exec.Response) {
		if request.Build == abi.Cmp {
			response.Compares = []abi.Compare{compare(in.Flat(nil))}
		}
	}
	return r
}

func (r *rig) withSeeds(seeds ...string) *rig {
	for _, seed := range seeds {
		path := filepath.Join(r.seedDir, strconv.Itoa(len(r.Seeds)))
		if err := os.WriteFile(path, []byte(seed), 0o644); err != nil {
			r.t.Fatal(err)
		}
		r.Seeds = append(r.Seeds, path)
	}
	return r
}

func (r *rig) run() (stats.Status, error) {
	r.t.Helper()
	return r.runUntil(r.t.Context())
}

func (r *rig) runUntil(ctx context.Context) (stats.Status, error) {
	r.t.Helper()
	lock, err := r.Instance.Lock()
	if err != nil {
		r.t.Fatal(err)
	}
	defer func() { _ = lock.Close() }()
	c, err := New(r.Config)
	if err != nil {
		r.t.Fatal(err)
	}
	err = c.Run(ctx)
	return c.Status(), err
}

func (r *rig) mustRun() stats.Status {
	r.t.Helper()
	s, err := r.run()
	if err != nil {
		r.t.Fatal(err)
	}
	return s
}

func (r *rig) saved(folder workspace.Folder) (entries []workspace.Entry, inputs [][]byte) {
	r.t.Helper()
	entries, err := r.Instance.Entries(folder)
	if err != nil {
		r.t.Fatal(err)
	}
	for _, e := range entries {
		data, err := os.ReadFile(e.Path)
		if err != nil {
			r.t.Fatal(err)
		}
		inputs = append(inputs, data)
	}
	return entries, inputs
}

func (r *rig) holds(folder workspace.Folder, prefix string) bool {
	_, inputs := r.saved(folder)
	for _, input := range inputs {
		if bytes.HasPrefix(input, []byte(prefix)) {
			return true
		}
	}
	return false
}

func (r *rig) told(text string) bool { return strings.Contains(strings.Join(r.notes, "\n"), text) }

func hash(input []byte) uint32 {
	h := fnv.New32a()
	h.Write(input)
	return h.Sum32() >> 8
}
