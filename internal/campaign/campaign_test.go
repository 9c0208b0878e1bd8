package campaign

import (
	"bytes"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/sched"
)

func TestGrowsOneSpaceIntoACrash(t *testing.T) {
	for _, workers := range []int{1, 3} {
		r := newRig(t, ladder("BUG!", crash))
		r.Workers, r.UntilCrash, r.MaxExecs = workers, true, 20_000_000
		s, err := r.run()
		if !errors.Is(err, finds.ErrCrashFound) || s.Bugs != 1 || s.Crashes != 1 || s.Corpus < 2 || s.Corpus > 4 || !r.holds(workspace.Crashes, "BUG!") {
			t.Fatalf("%d workers: %v, %+v", workers, err, s)
		}
		queue, _ := r.saved(workspace.Queue)
		crashes, _ := r.saved(workspace.Crashes)
		const made = `src:\d{6}(\+\d{6})?,time:\d+,execs:\d+,op:\w+(,rep:\d+)?`
		for name, pattern := range map[string]string{
			queue[0].Name:   `^id:000000,time:\d+,execs:\d+,orig:space$`,
			queue[1].Name:   `^id:000001,` + made + `,\+cov$`,
			crashes[0].Name: `^id:000000,sig:11,` + made + `$`,
		} {
			if !regexp.MustCompile(pattern).MatchString(name) {
				t.Errorf("%s is not like %s", name, pattern)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	longest := 0
	r := newRig(t, func(input []byte, res *exec.Result) {
		longest = max(longest, len(input))
		hit(res, 0)
	}).withSeeds("a seed that is too long")
	r.MaxLen, r.MaxExecs = 7, 5000
	if s := r.mustRun(); s.Execs != 5000 || longest != 7 || !r.told("cut to 7 bytes: 1") {
		t.Errorf("%d runs, the longest of %d bytes; notes %q", s.Execs, longest, r.notes)
	}
}

func TestOnePathIsOneCrash(t *testing.T) {
	r := newRig(t, func(input []byte, res *exec.Result) {
		res.Hits = append(res.Hits, exec.Hit{Edge: 0, Count: uint8(len(input)) | 1})
		if bytes.Contains(input, []byte{0}) {
			crash(res)
		} else if bytes.Contains(input, []byte{0xff}) {
			res.Status, res.Signal = exec.Crashed, syscall.SIGFPE
		}
	})
	if s := r.mustRun(); s.Crashes != 2 || s.Bugs != 2 || s.CrashRuns < 100 {
		t.Errorf("%+v", s)
	}
}

func TestCrashesThatDoNotRepeatAreKeptApart(t *testing.T) {
	r := newRig(t, ladder("X", crash))
	sound := ladder("X", nothing)
	r.Target.NewConfirmer = func() (trust.Confirmer, error) { return newOriginal("original", sound), nil }
	r.UntilCrash = true
	if s := r.mustRun(); s.Crashes != 0 || s.Unconfirmed != 1 || !r.holds(workspace.Unconfirmed, "X") {
		t.Errorf("%+v", s)
	}

	// They do not hide a crash on the same path that does repeat.
	sound = ladder("X", crash)
	if _, err := r.run(); !errors.Is(err, finds.ErrCrashFound) {
		t.Error(err)
	}
}

func TestHangsAreToldFromSlowRuns(t *testing.T) {
	ends := func(slow exec.Status) program {
		return func(input []byte, res *exec.Result) {
			switch hit(res, 0); {
			case bytes.HasPrefix(input, []byte("H")):
				hit(res, 1)
				res.Status = exec.TimedOut
			case bytes.HasPrefix(input, []byte("S")):
				hit(res, 2)
				res.Status, res.Duration = slow, 500*time.Millisecond
			}
		}
	}
	r := newRig(t, ends(exec.Exited))
	r.fast, r.fresh = ends(exec.TimedOut), ends(exec.Exited)
	if s := r.mustRun(); s.Hangs != 1 || s.Corpus != 2 || !r.holds(workspace.Hangs, "H") || !r.holds(workspace.Queue, "S") {
		t.Errorf("%+v", s)
	}
}

func TestTimeout(t *testing.T) {
	const ms = time.Millisecond
	for run, want := range map[time.Duration]time.Duration{ms: 20 * ms, 7 * ms: 40 * ms, 30 * ms: 100 * ms, 105 * ms: 220 * ms, 900 * ms: 1000 * ms} {
		r := newRig(t, func(_ []byte, res *exec.Result) { hit(res, 0); res.Duration = run })
		r.MaxExecs = 1
		if fresh, resumed := r.mustRun().Timeout, r.mustRun().Timeout; fresh != want || resumed != want {
			t.Errorf("runs of %v get %v and, resumed, %v; want %v", run, fresh, resumed, want)
		}
	}
}

func TestUnstableEdgesDoNotFillTheQueue(t *testing.T) {
	var calls uint8
	r := newRig(t, func(input []byte, res *exec.Result) {
		ladder("abc", nothing)(input, res)
		calls++
		res.Hits = append(res.Hits, exec.Hit{Edge: 9, Count: calls*37 | 1})
	}).withSeeds("abc")
	if s := r.mustRun(); s.Corpus != 1 || s.Stability != 0.8 {
		t.Errorf("%d seeds, stability %v", s.Corpus, s.Stability)
	}
	if r.MaxExecs = 1; r.mustRun().Stability != 0.8 {
		t.Error("resuming forgot the unstable edge")
	}
}

func TestTrimmingKeepsThePath(t *testing.T) {
	r := newRig(t, func(input []byte, res *exec.Result) {
		if hit(res, 0); bytes.Contains(input, []byte("needle")) {
			hit(res, 1)
		}
	}).withSeeds(strings.Repeat(".", 500) + "needle" + strings.Repeat(".", 400))
	r.MaxExecs = 2000
	r.mustRun()
	if _, inputs := r.saved(workspace.Queue); len(inputs[0]) > 16 || !bytes.Contains(inputs[0], []byte("needle")) {
		t.Errorf("trimmed to %q", inputs[0])
	}
}

func TestBadSeeds(t *testing.T) {
	p := func(input []byte, res *exec.Result) {
		switch hit(res, 0); string(input) {
		case "crash":
			crash(res)
		case "hang":
			res.Status = exec.TimedOut
		}
	}
	for want, seeds := range map[string][]string{
		"every seed crashes the program, so": {"crash"},
		"every seed makes the program run":   {"hang", ""},
		"crashes the program or runs":        {"hang", "crash"},
	} {
		if _, err := newRig(t, p).withSeeds(seeds...).run(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("seeds %q: %v", seeds, err)
		}
	}
	r := newRig(t, p).withSeeds("crash", "hang", "", "fine", "fine", "also fine")
	r.MaxExecs = 1
	if s := r.mustRun(); s.Corpus != 2 || s.Crashes != 1 || s.Hangs != 1 || !r.told("crash: 1") || !r.told("empty: 1") {
		t.Errorf("%+v, notes %q", s, r.notes)
	}
}

// compareSize shows the solver a test of the input's size, which it passes by cutting all.
func compareSize(input []byte) abi.Compare {
	return abi.Compare{Site: abi.CompareSite(abi.CompareConst, 3, 0), A: uint64(len(input))}
}

func TestEmptyInputIsNeverQueuedButMayCrash(t *testing.T) {
	for _, schedule := range []string{"afl", "cool", "slow"} {
		for crashes, ending := range []func(*exec.Result){nothing, crash} {
			empties := 0
			r := newRig(t, func(input []byte, res *exec.Result) {
				if hit(res, 0); len(input) == 0 {
					empties++
					hit(res, 1)
					ending(res)
				}
			}).withSeeds("seed")
			r.withCompares(compareSize)
			var err error
			if r.Schedule, err = sched.Parse(schedule); err != nil {
				t.Fatal(err)
			}
			r.MaxExecs = 20_000
			if s := r.mustRun(); empties == 0 || s.Corpus != 1 || s.Crashes != crashes {
				t.Errorf("%s: %d empty runs, %d seeds, %d crashes; want 1 seed and %d crashes", schedule, empties, s.Corpus, s.Crashes, crashes)
			}
		}
	}
}

func TestShortcutsCannotInventOrHide(t *testing.T) {
	const many = 32
	plain := func(_ []byte, res *exec.Result) { hit(res, 0) }
	spread := func(input []byte, res *exec.Result) {
		hit(res, 0)
		for i := range many {
			if len(input) > 1 {
				hit(res, 1+i)
			}
		}
	}
	crashes := func(input []byte, res *exec.Result) {
		if hit(res, int(hash(input)%8)); len(input) > 1 {
			crash(res)
		}
	}
	for _, c := range []struct {
		name           string
		fast, faithful program
		executor       string
		edges          int
	}{
		{"agrees", spread, spread, "snapshot", 1 + many},
		{"invents edges", spread, plain, "fork", 1},
		{"hides edges", plain, spread, "fork", 1 + many},
		{"invents crashes", crashes, plain, "fork", 1},
		{"invents one edge", ladder("a", nothing), plain, "fork", 1},
		{"hides one edge of the seed", plain, ladder(" ", nothing), "fork", 2},
	} {
		r := newRig(t, c.faithful).withSnapshots(c.fast, c.faithful)
		s := r.mustRun()
		if s.Executor != c.executor || s.Edges != c.edges || s.Crashes != 0 || r.told("under fork") != (c.executor == "fork") {
			t.Errorf("%s: %s with %d edges and %d crashes; notes %q", c.name, s.Executor, s.Edges, s.Crashes, r.notes)
		}
	}
}

func TestSurvivesBrokenHelpers(t *testing.T) {
	p := ladder("ab", crash)
	r := newRig(t, p).withSnapshots(p, p).withSeeds("a", "ab")
	r.before = func(request exec.Request, _ *program) error {
		if request.Build == abi.Timed {
			return errors.New("no clock")
		} else if !request.Fresh {
			return errors.New("no snapshot")
		}
		return nil
	}
	r.Target.NewConfirmer = func() (trust.Confirmer, error) { return nil, errors.New("no ptrace") }
	r.MaxExecs = 1000
	s := r.mustRun()
	if s.Executor != "fork" || s.Profiled != 1 || s.Unconfirmed != 1 || !r.told("no snapshot") || !r.told("no clock") || !r.told("no ptrace") {
		t.Errorf("%+v, notes %q", s, r.notes)
	}
}

func TestResume(t *testing.T) {
	r := newRig(t, ladder("abc", crash)).withSeeds("ab", "abc", "x")
	r.MaxExecs = 20_000
	first := r.mustRun()
	before, _ := r.saved(workspace.Queue)

	r.Seeds, r.MaxExecs = nil, 1
	s := r.mustRun()
	if s.SessionExecs > 1 || s.Execs < first.Execs || s.Edges != first.Edges || s.Bugs != 1 || s.Pending != first.Pending || s.Profiled != 2 {
		t.Errorf("resumed\n%+v\nfrom\n%+v", s, first)
	}

	// A changed program is measured again, and what it had found is not found twice.
	r.Target.Identity, r.MaxExecs = "second", 50_000
	r.withSeeds("ab", "abc")
	s = r.mustRun()
	if after, _ := r.saved(workspace.Queue); !slices.Equal(before, after) || s.Crashes != 1 || s.Bugs != 1 || s.Edges != first.Edges {
		t.Errorf("queue %v, was %v; %+v", after, before, s)
	}

	r.UntilCrash = true
	if _, err := r.run(); !errors.Is(err, finds.ErrCrashFound) {
		t.Errorf("a saved crash that repeats gave %v", err)
	}

	history, err := corpus.Load(r.Instance)
	if err != nil || len(history.Seeds) != 2 || history.Seeds[0].Runs == 0 || history.Seeds[0].Model < 0 || !history.Seeds[0].Favored {
		t.Errorf("history %+v, %v", history, err)
	}
}

type offer struct{ imports []finds.Import }

func (o *offer) Poll() []finds.Import {
	imports := o.imports
	o.imports = nil
	return imports
}

func TestImports(t *testing.T) {
	word := func(input []byte, res *exec.Result) {
		hit(res, 1+slices.Index([]string{"from a neighbour", "from afar"}, string(input)))
	}
	peer := newRig(t, word).withSeeds("from a neighbour", "adds nothing")
	peer.MaxExecs = 1
	peer.mustRun()

	r := newRig(t, word)
	r.Instance = workspace.Instance{Name: "other", Dir: peer.Instance.Dir + "-other"}
	r.Sources, r.MaxExecs = []finds.Source{&offer{[]finds.Import{{Peer: "../$(far)", Data: []byte("from afar")}}}}, 0
	if err := os.MkdirAll(r.Instance.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	c, err := New(r.Config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		for c.Status().Imported < 2 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	if err := c.Run(ctx); err != nil {
		t.Fatal(err)
	}
	if queue, _ := r.saved(workspace.Queue); len(queue) != 3 || queue[1].Peer != "default" || queue[2].Peer != "..___far_" {
		t.Errorf("queue %v", queue)
	}
}
