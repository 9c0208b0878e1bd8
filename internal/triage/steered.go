package triage

import (
	"slices"
	"unsafe"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage/steer"
)

// steered is what steer.Program takes to give a run what a crash needs.
type steered struct {
	table []byte
	// words come between the table's path and the command.
	words []string
}

func newSteered(table abi.Steering, words []string) *steered {
	return &steered{unsafe.Slice((*byte)(unsafe.Pointer(&table)), unsafe.Sizeof(table)), append(words, "--")}
}

// steeringOf returns nil for a crash that needs nothing.
func (x *Examiner) steeringOf(c *Crash, checked bool) (*steered, error) {
	if !isConditioned(c.steeredBy) {
		return nil, nil
	} else if x.emulated != nil {
		return x.guestSteering(c.steeredBy, c.guarded)
	}
	var words []string
	for _, f := range failure.Of(c.steeredBy.Parts) {
		words = append(words, f.Part().Name)
	}
	if c.steeredBy.Has(input.Order) {
		switches, err := x.switches(c.steeredBy.Parts, checked)
		if words = append(words, orderWords(switches)...); err != nil {
			return nil, err
		}
	}
	linked, err := x.linkedIn(checked)
	return newSteered(abi.Steering{Failures: failure.Table(linked)}, words), err
}

// exportSteering returns the words that give a program what a crash needs, or "" if none do.
func (x *Examiner) exportSteering(s *script, c *Crash, how way, isCalled bool) string {
	steered, err := x.steeringOf(c, how == onCheckedCopy)
	// A process has one tracer at most, and Valgrind runs a translation.
	if s.errs = append(s.errs, err); steered == nil || isCalled || how == underValgrind {
		if len(c.Needs) > 0 {
			s.Shows = "The script cannot give the program what the bug needs, so it may survive. `spotfuzz replay` shows the error."
			s.line("# %s", s.Shows)
		}
		return ""
	}
	if c.steeredBy.Has(input.Order) && how != onCheckedCopy { // a breakpoint inside another build's instruction would invent a crash
		sum, err := launch.Sum(x.config.Program.Path)
		s.errs = append(s.errs, err)
		s.line(`is_build %s "$program" || fail "the order of threads names instructions of another build than $program"`, sum)
	}
	s.Shows += " The small tracer `" + steer.Name + "` gives it what the bug needs."
	s.line(`cp %s "$scratch" && chmod +x "$scratch"/%s || exit 2`, s.add(steer.Name, steer.Program, 0o755), steer.Name)
	return ` "$scratch"/` + steer.Name + " " + s.add(steer.TableName, steered.table, 0o644) + " " + safetext.Shell(steered.words...)
}

// command saves the program and its table with a helper, and returns the words that start it.
func (s *steered) command(c *Crash, helper func(string, []byte) string, options ...string) []string {
	return slices.Concat([]string{helper(steer.Name, steer.Program)}, options, []string{helper(c.ID+"-"+steer.TableName, s.table)}, s.words)
}
