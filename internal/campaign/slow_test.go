package campaign

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// timedRig has an executor on which a run that its program calls long passes the time-out, with its first two edges.
func timedRig(t *testing.T, p program) *rig {
	r := newRig(t, p)
	r.MaxExecs, r.MaxTime = 0, time.Minute
	r.before = func(request exec.Request, limited *program) error {
		*limited = func(input []byte, r *exec.Result) {
			if p(input, r); request.Timeout > 0 && r.Duration > request.Timeout {
				*r = exec.Result{Status: exec.TimedOut, Duration: request.Timeout, Hits: r.Hits[:2]}
			}
		}
		return nil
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
		if s, err := r.run(); !errors.Is(err, finds.ErrCrashFound) || s.Timeout > 100*time.Millisecond {
			t.Fatalf("%v: %v, %+v", took, err, s)
		}
		// The slow entries neither raise the next session's time-out, nor hide their edges from quick inputs.
		for _, r.Target.Identity = range []string{"first", "second"} {
			r.UntilCrash, r.MaxExecs = false, 1000
			entries, _ := r.saved(workspace.Queue)
			if s := r.mustRun(); s.Timeout > 100*time.Millisecond || s.Edges != 1 || !finds.IsSlow(entries[1]) {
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
	if s, err := r.run(); !errors.Is(err, finds.ErrCrashFound) || s.Crashes != 1 || s.Hangs != 0 || r.holds(workspace.Hangs, "a") {
		t.Errorf("%v, %+v", err, s)
	}
	if _, err := r.run(); !errors.Is(err, finds.ErrCrashFound) || !r.told("saved earlier still repeats") {
		t.Errorf("resumed: %v, notes %q", err, r.notes)
	}
}

func TestEveryEntryIsComparedAndNewCallsFirst(t *testing.T) {
	each := func(input []byte, r *exec.Result) { hit(r, 0) }
	var mu sync.Mutex
	var order []string
	note := func(how string, input []byte) {
		mu.Lock()
		defer mu.Unlock()
		order = append(order, how+string(input))
	}
	unmodified := func(input []byte, r *exec.Result) {
		if note("original:", input); bytes.Equal(input, []byte("f")) {
			crash(r)
		}
	}
	r := simulatedRig(t, each, unmodified, "original").withSeeds("a", "b", "c", "d", "!", "f", "g")
	r.after = func(_ exec.Request, in input.Input, response *exec.Response) {
		if bytes.HasPrefix(in.Parts[0].Data, []byte("!")) { // it makes a system call of its own
			response.Calls[3] = 8
		}
	}
	screen := func(input []byte) bool {
		note("screen:", input)
		return string(input) == "f"
	}
	r.Target.NewConfirmer = func() (trust.Confirmer, error) { return original{p: unmodified, screen: screen}, nil }
	s := r.mustRun()
	if got := strings.Join(order, " "); !strings.Contains(got, "screen:! screen:g screen:f original:f ") || !strings.Contains(got, "screen:a") || s.Crashes != 1 {
		t.Errorf("got %s, and %d crashes", got, s.Crashes)
	}
}
