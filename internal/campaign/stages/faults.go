package stages

import (
	"bytes"
	"math/rand/v2"
	"regexp"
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
	// excused has the ways of giving up that the original has shown to be no bugs.
	excused map[surrender]bool
	// unlisted counts the turns before the first call was listed.
	unlisted int
}

// A faultTrial is a fault in a context. Its occurrence is the turn of the call there.
type faultTrial struct {
	failure.Fault
	context uint32
}

// A surrender is an abort after a failed call. It is known by the program's last line on stderr, or if there is none by the
// call's site. A wrapper such as xmalloc aborts for each of its callers, and it takes slow runs of the original to tell that from a bug.
type surrender struct {
	lastLine string
	site     failure.Site
}

const (
	// drawnFaults is for each turn. The stage's time is the other limit.
	drawnFaults = 32
	// quietTurns without a call that can fail are worth a word.
	quietTurns = 8
)

func newFaultStage(p *Pipeline) stage {
	s := &faultStage{clock: p.clock, judge: p.judge, form: p.queue.Form, rng: p.rng, tried: map[faultTrial]bool{}, excused: map[surrender]bool{}}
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
		call.Occurrence += s.rng.Uint32N(call.Occurrence) // for the calls between those that are listed, and after the last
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
	if has := failure.Of(t.in.Parts); len(has) == abi.MaxFailures || slices.Contains(has, f) {
		return false, nil
	}
	if _, err := s.clock.Allowed(1); err != nil {
		return false, err
	}
	found := finds.Finding{Input: input.Input{Parts: s.form.Add(slices.Clone(t.in.Parts), f.Part())}, From: finds.Origin{Op: "faults", Parent: t.seed}}
	r, response, err := s.judge.Runner.Run(found.Input, exec.Hits)
	if found.Result = r; err != nil {
		return false, err
	} else if r.Signal != syscall.SIGABRT || response.MemoryError != 0 {
		return true, s.judge.Consider(found)
	}
	how, err := s.surrenderOf(found.Input, f)
	if err != nil || s.excused[how] {
		return true, err
	}
	before := s.judge.GaveUp
	err = s.judge.Consider(found)
	s.excused[how] = s.judge.GaveUp > before
	return true, err
}

func (s *faultStage) surrenderOf(in input.Input, f failure.Fault) (surrender, error) {
	_, response, err := s.judge.Runner.One(exec.Request{Inputs: []input.Input{in}, Want: exec.Outputs})
	said := bytes.TrimSpace(response.Outputs[abi.ToStderr])
	if len(said) == 0 {
		return surrender{site: f.Site}, err
	}
	return surrender{lastLine: string(digits.ReplaceAll(said[bytes.LastIndexByte(said, '\n')+1:], nil))}, err
}

// digits tell of sizes, which differ between the callers of one wrapper.
var digits = regexp.MustCompile(`\d+`)
