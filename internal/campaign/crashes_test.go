package campaign

import (
	"bytes"
	"context"
	"strconv"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// namer is an original whose bugs have names, and which counts its crashes.
type namer struct {
	original
	name      func(data []byte) string
	isAtFault bool
	asked     *int
}

func (n namer) Confirm(ctx context.Context, in input.Input) (finds.Verdict, error) {
	verdict, err := n.original.Confirm(ctx, in)
	if verdict.Crashed {
		*n.asked++
		verdict.Bug, verdict.IsAtFault = n.name(in.Flat(nil)), n.isAtFault
	}
	return verdict, err
}

func (r *rig) withNames(isAtFault bool, name func([]byte) string) (asked *int) {
	n := namer{newOriginal("original", r.fresh), name, isAtFault, new(int)}
	r.Target.NewConfirmer = func() (trust.Confirmer, error) { return n, nil }
	return n.asked
}

func TestMemoryErrorsOnOnePathAreToldApartByTheirPlaces(t *testing.T) {
	place := func(data []byte) uint64 { return 1 + uint64(hash(data)%3) }
	r := newRig(t, ladder("x", crash)).withSeeds("a")
	r.MaxExecs = 30_000
	r.after = func(_ exec.Request, in input.Input, response *exec.Response) {
		if response.Last().Status == exec.Crashed {
			response.MemoryError = place(in.Flat(nil))
		}
	}
	r.withNames(true, func(data []byte) string { return strconv.FormatUint(place(data), 10) })
	if s := r.mustRun(); s.Bugs != 3 {
		t.Errorf("%d bugs", s.Bugs)
	}
}

// All these crashes are at one instruction, each on a path of its own. The stage that would confirm them is off, as if out of time.
func TestRepeatsAreConfirmedAtTheEndEvenOfAnInterruptedCampaign(t *testing.T) {
	const paths = 8
	only(t, "havoc")
	for _, isAtFault := range []bool{true, false} {
		ctx, interrupt := context.WithCancel(t.Context())
		runs, early, asked := 0, 0, new(int)
		r := newRig(t, func(data []byte, r *exec.Result) {
			if hit(r, int(hash(data)%paths)); len(data) > 4 {
				crash(r)
				r.FaultAt = 0x1000
			}
			if runs++; runs == 5000 {
				early = *asked
				interrupt()
			}
		}).withSeeds("a")
		asked = r.withNames(isAtFault, func(data []byte) string { return strconv.Itoa(int(hash(data) % paths)) })
		if s, err := r.runUntil(ctx); err != nil || s.Bugs != paths || early != 1 || *asked != paths {
			t.Errorf("named by the place: %v; %d bugs in %d confirmations, %d of them before the end; %v", isAtFault, s.Bugs, *asked, early, err)
		}
		interrupt()
	}
}

// No edge leads from the first bug to the second, so havoc on the queue would have to change both bytes at once.
func TestABugIsFoundBesideAnother(t *testing.T) {
	only(t, "trim", "walk", "neighbours", "havoc")
	seed := bytes.Repeat([]byte{0x55}, 64)
	isSecond := func(data []byte) bool { return data[31] == 0xff }
	r := newRig(t, func(data []byte, r *exec.Result) {
		if hit(r, 0); len(data) == len(seed) && data[30] == 0x54 {
			crash(r)
			r.FaultAt = map[bool]uint64{false: 1, true: 2}[isSecond(data)]
		} else if len(data) == len(seed) {
			hit(r, 1)
		}
	}).withSeeds(string(seed))
	r.MaxExecs = 100_000
	r.withNames(true, func(data []byte) string { return strconv.FormatBool(isSecond(data)) })
	r.mustRun()
	if crashes, _ := r.saved(workspace.Crashes); len(crashes) != 2 || crashes[1].Op != "neighbours" {
		t.Errorf("%+v", crashes)
	}
}

// A quarter of the mutants are slow. One of those has an edge of its own early on, and crashes at its end.
func TestSlowMutantsAreCutShortUnlessTheyAreNew(t *testing.T) {
	only(t, "havoc")
	for _, noShortcuts := range []bool{false, true} {
		r := newRig(t, func(data []byte, r *exec.Result) {
			if hit(r, 0); len(data) > 1 && hash(data)%4 == 0 {
				r.Duration = 15 * time.Millisecond
			}
			if len(data) > 1 && hash(data)%4096 == 0 {
				hit(r, 1)
				crash(r)
			}
		}).withSeeds("a")
		r.MaxExecs, r.NoShortcuts = 50_000, noShortcuts
		var cut, whole int
		r.after = func(_ exec.Request, _ input.Input, response *exec.Response) {
			if last := response.Last(); last.Leashed {
				cut++
			} else if last.Duration > time.Millisecond {
				whole++
			}
		}
		if s := r.mustRun(); s.Crashes != 1 || s.TimeoutRuns != 0 || noShortcuts && cut > 0 || !noShortcuts && cut < 5*whole {
			t.Errorf("--no-shortcuts %v: %d cut short, %d not; %d crashes, %d time-outs", noShortcuts, cut, whole, s.Crashes, s.TimeoutRuns)
		}
	}
}

// A quarter of the mutants are slow in one loop. Just one input of the campaign runs on in another, which all take,
// and then crashes. Either its hit counts tell it from the others, or the instruction at which it is cut short.
func TestASlowMutantInAnotherLoopIsSeenToItsEnd(t *testing.T) {
	only(t, "havoc")
	for sign, mark := range map[string]func(*exec.Result){
		"counts":      func(r *exec.Result) { r.Hits[0].Count = 200 },
		"instruction": func(r *exec.Result) { r.FaultAt = 0x1000 },
	} {
		runs, rare := 0, ""
		r := newRig(t, func(data []byte, r *exec.Result) {
			if runs++; runs > 20_000 && rare == "" && len(data) > 8 {
				rare = string(data)
			}
			switch hit(r, 0); {
			case rare != "" && string(data) == rare:
				r.Duration = 15 * time.Millisecond
				mark(r)
				crash(r)
			case len(data) > 1 && hash(data)%4 == 0:
				r.Duration = 1100 * time.Microsecond
			}
		}).withSeeds("a")
		r.MaxExecs = 25_000
		if s := r.mustRun(); s.Crashes != 1 {
			t.Errorf("told by its %s: %d crashes", sign, s.Crashes)
		}
	}
}
