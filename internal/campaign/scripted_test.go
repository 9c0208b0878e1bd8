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
	"spotfuzz/internal/store/workspace"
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

// scripted is an executor and a profiler of programs. Like the real ones it
// reuses the memory of Hits, and ends a batch at the first run that has any.
type scripted struct {
	name       string
	run, trace program
	known      *coverage.Map
	last       exec.Result
}

func (s *scripted) call(p program, input []byte) exec.Result {
	r := &s.last
	*r = exec.Result{Hits: r.Hits[:0], Duration: 20 * time.Microsecond, Path: 1}
	p(input, r)
	for _, h := range r.Hits {
		r.Path = r.Path*1099511628211 ^ uint64(h.Edge)<<8 ^ uint64(hitcount.Bucket(h.Count))
	}
	r.New = s.known.Judge(r.Hits) != coverage.Known
	return *r
}

func (s *scripted) Run(inputs [][]byte, results []exec.Result) (int, error) {
	for i, input := range inputs {
		if results[i] = s.call(s.run, input); results[i].New || results[i].Status != exec.Exited {
			return i + 1, nil
		}
		results[i].Hits = nil
	}
	return len(inputs), nil
}

func (s *scripted) Profile(input []byte) ([]exec.EdgeTime, exec.Result, error) {
	r := s.call(s.trace, input)
	edges := make([]exec.EdgeTime, len(r.Hits))
	for i, h := range r.Hits {
		edges[i] = exec.EdgeTime{Edge: h.Edge, Count: uint64(h.Count), Cycles: 10 + uint64(h.Edge)}
	}
	return edges, r, nil
}

func (s *scripted) Trace(input []byte) (exec.Result, error) { return s.call(s.trace, input), nil }
func (s *scripted) Ignore(hits []exec.Hit)                  { s.known.Add(hits) }
func (s *scripted) SetTimeout(time.Duration)                {}
func (s *scripted) Info() exec.Info                         { return exec.Info{Name: s.name, Edges: scriptedEdges} }
func (s *scripted) Close() error                            { return nil }

func (s *scripted) Confirm(_ context.Context, input []byte) (Verdict, error) {
	r := s.call(s.trace, input)
	return Verdict{Crashed: r.Status == exec.Crashed, Signal: r.Signal, Bug: r.Signal.String(), ExitCode: r.ExitCode, Concurrent: s.name == "threads"}, nil
}

func (s *scripted) Outlast(ctx context.Context, input []byte, _ time.Duration) (Verdict, error) {
	verdict, err := s.Confirm(ctx, input)
	verdict.TimedOut, verdict.Duration = s.last.Status == exec.TimedOut, s.last.Duration
	return verdict, err
}

func (s *scripted) Compare(input []byte, exitCode int) (Verdict, bool, error) {
	verdict, err := s.Confirm(context.Background(), input)
	return verdict, verdict.Crashed || verdict.ExitCode != exitCode, err
}

func script(name string, run, trace program) *scripted {
	return &scripted{name: name, run: run, trace: trace, known: coverage.NewMap(scriptedEdges)}
}

// rig is a campaign's configuration, and what it told the user.
type rig struct {
	Config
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
	r := &rig{t: t, seedDir: t.TempDir()}
	r.Config = Config{
		Instance: (&workspace.Workspace{Dir: t.TempDir()}).Instance("default"),
		Schedule: schedule, RandSeed: 1, Workers: 1, MaxLen: 1000, MaxExecs: 300_000,
		Target: Target{
			Name: "scripted", Identity: "first",
			NameEdge:       func(uint32) string { return "edge" },
			Start:          func() (exec.OldExecutor, error) { return script("fork", p, p), nil },
			StartProfiler:  func() (exec.Profiler, error) { return script("timed", p, p), nil },
			StartConfirmer: func() (Confirmer, error) { return script("original", p, p), nil },
		},
		Notify: func(message string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.notes = append(r.notes, message)
		},
	}
	return r
}

// withShortcuts makes the executor's Run behave as fast, and all else as before.
func (r *rig) withShortcuts(fast, faithful program) *rig {
	r.Target.StartReference = r.Target.Start
	r.Target.Start = func() (exec.OldExecutor, error) { return script("snapshot", fast, faithful), nil }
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

func (r *rig) run() (Status, error) {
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
	err = c.Run(r.t.Context())
	return c.Status(), err
}

func (r *rig) mustRun() Status {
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
