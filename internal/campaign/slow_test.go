package campaign

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
)

// timed is an executor on which a run that its program calls long passes the time-out, with its first two edges.
type timed struct {
	*scripted
	limit time.Duration
}

func (e *timed) SetTimeout(limit time.Duration) { e.limit = limit }

func timedRig(t *testing.T, p program) *rig {
	r := newRig(t, p)
	r.MaxExecs, r.MaxTime = 0, time.Minute
	r.Target.Start = func() (exec.OldExecutor, error) {
		e := new(timed)
		limited := func(input []byte, r *exec.Result) {
			if p(input, r); r.Duration > e.limit {
				*r = exec.Result{Status: exec.TimedOut, Duration: e.limit, Hits: r.Hits[:2]}
			}
		}
		e.scripted = script("fork", limited, limited)
		return e, nil
	}
	return r
}

// takes makes the inputs that get past the first step of a ladder take so long.
func takes(took time.Duration, p program) program {
	return func(input []byte, r *exec.Result) {
		if p(input, r); len(r.Hits) > 1 {
			r.Duration = took
		}
	}
}

func TestSlowInputsAreKeptAndFuzzed(t *testing.T) {
	for _, took := range []time.Duration{300 * time.Millisecond, 3 * time.Second} {
		r := timedRig(t, takes(took, ladder("abc", crash)))
		r.UntilCrash = true
		if s, err := r.run(); !errors.Is(err, ErrCrashFound) || s.Timeout > 100*time.Millisecond {
			t.Fatalf("%v: %v, %+v", took, err, s)
		}
		// The slow entries neither raise the next session's time-out, nor hide their edges from quick inputs.
		for _, r.Target.Identity = range []string{"first", "second"} {
			r.UntilCrash, r.MaxExecs = false, 1000
			entries, _ := r.saved(workspace.Queue)
			if s := r.mustRun(); s.Timeout > 100*time.Millisecond || s.Edges != 1 || !isSlow(entries[1]) {
				t.Errorf("%v, resumed: %+v, %+v", took, s, entries)
			}
		}
	}
}

func TestAGivenTimeOutDropsSlowInputs(t *testing.T) {
	r := timedRig(t, takes(300*time.Millisecond, ladder("a", nothing)))
	r.Timeout, r.MaxExecs = 50*time.Millisecond, 100_000
	if s := r.mustRun(); s.Corpus != 1 || s.TimeoutRuns == 0 || s.Hangs != 0 {
		t.Errorf("%+v", s)
	}
}

func TestALateCrashIsNoHang(t *testing.T) {
	r := timedRig(t, takes(10*time.Second, ladder("a", crash)))
	r.UntilCrash = true
	if s, err := r.run(); !errors.Is(err, ErrCrashFound) || s.Crashes != 1 || s.Hangs != 0 || r.holds(workspace.Hangs, "a") {
		t.Errorf("%v, %+v", err, s)
	}
	if _, err := r.run(); !errors.Is(err, ErrCrashFound) || !r.told("saved earlier still repeats") {
		t.Errorf("resumed: %v, notes %q", err, r.notes)
	}
}

// calling is an executor whose runs make a system call of their own if the input starts with "!".
type calling struct {
	*scripted
	calls abi.CallKinds
}

func (e *calling) TakeCalls() (calls abi.CallKinds) {
	calls, e.calls = e.calls, calls
	return calls
}

// recorder is a Screen.
type recorder func(input []byte) bool

func (r recorder) Doubts(input []byte, _ int) (bool, error) { return r(input), nil }
func (recorder) Close() error                               { return nil }

func TestEveryEntryIsComparedAndNewCallsFirst(t *testing.T) {
	each := func(input []byte, r *exec.Result) { hit(r, 0) }
	var mu sync.Mutex
	var order []string
	note := func(how string, input []byte) {
		mu.Lock()
		defer mu.Unlock()
		order = append(order, how+string(input))
	}
	original := func(input []byte, r *exec.Result) {
		if note("original:", input); bytes.Equal(input, []byte("f")) {
			crash(r)
		}
	}
	r := simulatedRig(t, each, original, "original").withSeeds("a", "b", "c", "d", "!", "f", "g")
	r.Target.Start = func() (exec.OldExecutor, error) {
		e := new(calling)
		noting := func(input []byte, r *exec.Result) {
			if each(input, r); bytes.HasPrefix(input, []byte("!")) {
				e.calls[3] = 8
			}
		}
		e.scripted = script("snapshot", noting, each)
		return e, nil
	}
	r.Target.StartScreen = func() (Screen, error) {
		return recorder(func(input []byte) bool {
			note("screen:", input)
			return string(input) == "f"
		}), nil
	}
	s := r.mustRun()
	if got := strings.Join(order, " "); !strings.Contains(got, "screen:! screen:g screen:f original:f ") || !strings.Contains(got, "screen:a") || s.Crashes != 1 {
		t.Errorf("got %s, and %d crashes", got, s.Crashes)
	}
}
