package campaign

import (
	"errors"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/sched"
)

// simulatedRig runs one program under its executors, and another as the original.
func simulatedRig(t *testing.T, simulated, original program, name string) *rig {
	r := newRig(t, simulated).withSnapshots(simulated, simulated)
	r.Target.Abilities.Simulated, r.MaxExecs = true, 100_000
	r.Target.NewConfirmer = func() (trust.Confirmer, error) { return newOriginal(name, original), nil }
	return r
}

func exitsWith(code int, p program) program {
	return func(input []byte, r *exec.Result) {
		p(input, r)
		r.ExitCode = code
	}
}

func TestOriginalTakesOverFromAWrongSimulation(t *testing.T) {
	original := ladder("ab", crash)
	r := simulatedRig(t, exitsWith(1, ladder("", nothing)), original, "original")
	r.Target.NewUnsimulated = func() (exec.Executor, error) { return script{fast: original, fresh: original}.executor("ptrace") }
	if s := r.withCompares(compareSize).mustRun(); s.Executor != "ptrace" || s.Profiled == 0 || runsOf(s, "solve") == 0 || s.Crashes != 1 || s.ForkedShare < 0.99 || !r.told("exits with 0 on the real kernel, but with 1") {
		t.Errorf("%+v, notes %q", s, r.notes)
	}
}

func TestMutantsOfADivergingSeedRunOnTheOriginal(t *testing.T) {
	longCrashes := func(input []byte, r *exec.Result) {
		if hit(r, 0); len(input) > 1 {
			crash(r)
		}
	}
	r := simulatedRig(t, exitsWith(1, ladder("", nothing)), longCrashes, "original")
	if s := r.mustRun(); s.Executor != "snapshot" || s.Crashes != 1 || s.Disagreements == 0 || s.ForkedShare != 0 || !r.told("--executor ptrace") {
		t.Errorf("%+v, notes %q", s, r.notes)
	}
}

func TestCrashOfTheOriginalAloneIsSaved(t *testing.T) {
	r := simulatedRig(t, ladder("ab", nothing), ladder("ab", crash), "original").withSeeds("ab")
	if s := r.mustRun(); s.Crashes != 1 || !r.told("crashes the original program, but not") {
		t.Errorf("%+v, notes %q", s, r.notes)
	}
}

func TestCrashOfTheSimulationAloneIsLabelled(t *testing.T) {
	for original, label := range map[string]string{"original": ",only:simulated,", "threads": ",only:simulated-order,"} {
		r := simulatedRig(t, ladder("a", crash), ladder("a", nothing), original)
		s := r.mustRun()
		if entries, _ := r.saved(workspace.Unconfirmed); s.Crashes != 0 || len(entries) != 1 || !strings.Contains(entries[0].Name, label) {
			t.Errorf("%s: %+v, notes %q", original, entries, r.notes)
		}
	}
}

func TestRareDifferenceIsSaidAndCostsNoSpeed(t *testing.T) {
	big := func(extra bool) program {
		return func(input []byte, r *exec.Result) {
			for edge := range 200 {
				hit(r, edge)
			}
			if extra {
				hit(r, 200)
			}
		}
	}
	r := newRig(t, big(false)).withSnapshots(big(true), big(false))
	r.MaxExecs = 1000
	if s := r.mustRun(); s.Executor != "snapshot" || s.Edges != 200 || s.Disagreements != 1 || len(r.notes) == 0 || !r.told("1 of the edges differed") {
		t.Errorf("%+v, notes %q", s, r.notes)
	}
}

func TestCalibrationKeepsToItsBudget(t *testing.T) {
	const traceTime, wanted = 20 * time.Millisecond, 1000
	wide := func(input []byte, r *exec.Result) { hit(r, int(hash(input)%wanted)) }
	traces := 0
	r := newRig(t, wide).withSnapshots(wide, func(input []byte, r *exec.Result) {
		traces++
		time.Sleep(traceTime)
		wide(input, r)
	})
	r.MaxExecs = 5000
	s := r.mustRun()
	if allowed := 2*time.Second + s.Session/5; s.Corpus < wanted/2 || time.Duration(traces)*traceTime > allowed {
		t.Errorf("%d traces for %d finds in %v", traces, s.Corpus, s.Session)
	}
}

func TestSlowStartUpPutsOffTheTimedBuild(t *testing.T) {
	r := newRig(t, ladder("ab", nothing))
	r.before = func(request exec.Request, _ *program) error {
		if request.Build == abi.Timed {
			return errors.New("started too soon")
		} else if len(request.Inputs) == 0 {
			time.Sleep(time.Second / 2)
		}
		return nil
	}
	r.MaxExecs = 20_000
	if s := r.mustRun(); s.Profiled != 0 || r.told("too soon") {
		t.Errorf("%d seeds profiled, notes %q", s.Profiled, r.notes)
	}
	r.Schedule, _ = sched.Parse("slow")
	if r.mustRun(); !r.told("too soon") {
		t.Error("a schedule that climbs by exact counts waits for them")
	}
}
