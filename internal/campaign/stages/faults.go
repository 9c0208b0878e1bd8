package stages

import (
	"math/rand/v2"
	"slices"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/target/input"
)

// faultStage makes a seed's calls fail, one more at a time, as in Jiang et al., "Fuzzing Error Handling Code using
// Context-Sensitive Software Fault Injection". Each site is tried once in each context that any seed shows. A seed that has
// a fault already passes the sites of an error path, which gives pairs. Other pairs, and known sites in the state
// that another seed leads to, are too many to go through, and are drawn.
type faultStage struct {
	clock *ledger.Clock
	judge *trust.Judge
	form  input.Form
	rng   *rand.Rand

	tried map[faultTrial]bool
	// aborts counts the failures at a site that have ended in SIGABRT. It is negative once one has not.
	aborts map[faultTrial]int
	// unlisted counts the turns before the first call was listed.
	unlisted int
}

// A faultTrial is a fault in a context. Its occurrence is the turn of the call there.
type faultTrial struct {
	failure.Fault
	context uint32
}

const (
	// A wrapper such as xmalloc aborts for each of its callers, and it takes the original to tell that from a bug.
	// So a site at which this many failures, and no others, have aborted is left alone.
	mostAborts = 3
	// drawnFaults is for each turn. The stage's time is the other limit.
	drawnFaults = 32
	// quietTurns without a call that can fail are worth a word.
	quietTurns = 8
)

func newFaultStage(p *Pipeline) stage {
	s := &faultStage{clock: p.clock, judge: p.judge, form: p.queue.Form, rng: p.rng, tried: map[faultTrial]bool{}, aborts: map[faultTrial]int{}}
	return when(s.form.Takes(input.Fault), s.run)
}

func (s *faultStage) run(t *turn) error {
	passed, err := s.list(t.in)
	for i := 0; i < len(passed) && err == nil && s.clock.InBudget(); i++ {
		for _, f := range failure.For(&passed[i]) {
			trial := faultTrial{f, passed[i].Context}
			if trial.Occurrence = uint32(passed[i].Turn); !s.tried[trial] && err == nil {
				s.tried[trial], err = s.try(t, f)
			}
		}
	}
	for i := 0; i < min(drawnFaults, 2*len(passed)) && err == nil && s.clock.InBudget(); i++ {
		call := passed[s.rng.IntN(len(passed))]
		call.Occurrence -= s.rng.Uint32N(max(call.Occurrence/2, 1)) // for the calls between those that are listed
		if faults := failure.For(&call); len(faults) > 0 {
			_, err = s.try(t, faults[s.rng.IntN(len(faults))])
		}
	}
	return err
}

// list returns the calls of a seed that can fail, the first in each context before any later one.
func (s *faultStage) list(in input.Input) ([]abi.FailableCall, error) {
	_, response, err := s.judge.Runner.Run(in, exec.Failable)
	passed := slices.DeleteFunc(slices.Clone(response.Failable), func(p abi.FailableCall) bool { return failure.For(&p) == nil })
	slices.SortStableFunc(passed, func(a, b abi.FailableCall) int { return int(a.Turn) - int(b.Turn) })
	if len(passed) > 0 {
		s.unlisted = quietTurns
	} else if s.unlisted++; s.unlisted == quietTurns {
		s.judge.Notef("--vary faults has found no call that it can fail; it needs runs on the simulated kernel, of a rewritten program or one for another processor")
	}
	return passed, err
}

// try runs a seed with one more fault, unless that is of no use. It reports false if another seed may do better.
func (s *faultStage) try(t *turn, f failure.Fault) (bool, error) {
	site := faultTrial{Fault: failure.Fault{Call: f.Call, Site: f.Site, Result: f.Result}}
	has := failure.Of(t.in.Parts)
	if s.aborts[site] >= mostAborts {
		return true, nil
	} else if len(has) == abi.MaxFailures || slices.Contains(has, f) {
		return false, nil
	}
	in := input.Input{Parts: s.form.Add(slices.Clone(t.in.Parts), f.Part())}
	results, err := s.judge.Try(finds.Origin{Op: "faults", Parent: t.seed}, 0, in)
	if err != nil {
		return false, err
	}
	if results[0].Signal != syscall.SIGABRT {
		s.aborts[site] = -1
	} else if s.aborts[site] >= 0 {
		s.aborts[site]++
	}
	return true, nil
}
