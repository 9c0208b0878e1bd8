package triage

import (
	"encoding/binary"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/triage/steer"
)

// steered is what steer.Program takes to give a run what a crash needs.
type steered struct {
	table []byte
	// words come between the table's path and the command.
	words []string
}

// steeringOf returns nil for a crash that needs nothing, or is a guest's.
func (x *Examiner) steeringOf(c *Crash, checked bool) (*steered, error) {
	var words []string
	for _, f := range c.faults {
		words = append(words, f.Part().Name)
	}
	ordered, err := x.orderWords(c, checked)
	if words = append(words, ordered...); err != nil {
		return nil, err
	}
	if words == nil || x.emulated != nil {
		return nil, nil
	}
	linked, err := x.linkedIn(checked)
	table, _ := binary.Append(nil, binary.LittleEndian, failure.Table(linked)) // cannot fail on a fixed-size type
	return &steered{table, append(words, "--")}, err
}

// exportSteering adds to the words that run a program those that give it what a crash needs.
func (x *Examiner) exportSteering(s *script, c *Crash, how way, runner string, isCalled bool) string {
	steered, err := x.steeringOf(c, how == onCheckedCopy)
	if s.errs = append(s.errs, err); len(c.Needs) == 0 && (steered == nil || isCalled || how == underValgrind) {
		return runner
	}
	if x.emulated != nil && !isCalled && c.ordered == nil {
		if commands := x.emulated.faultCommands(c.faults); commands != "" {
			return x.emulated.exportFaults(s, x.config.Program.Path, runner, commands)
		}
	}
	// A process has one tracer at most, and Valgrind runs a translation.
	if steered == nil || isCalled || how == underValgrind {
		s.Shows = "The script cannot give the program what the bug needs, so it may survive. `spotfuzz replay` shows the error."
		s.line("# %s", s.Shows)
		return runner
	}
	if c.ordered != nil && how != onCheckedCopy { // a breakpoint inside another build's instruction would invent a crash
		sum, err := launch.Sum(x.config.Program.Path)
		s.errs = append(s.errs, err)
		s.line(`is_build %s "$program" || fail "the order of threads names instructions of another build than $program"`, sum)
	}
	s.Shows += " The small tracer `" + steer.Name + "` gives it what the bug needs."
	s.line(`cp %s "$scratch" && chmod +x "$scratch"/%s || exit 2`, s.add(steer.Name, steer.Program, 0o755), steer.Name)
	return runner + ` "$scratch"/` + steer.Name + " " + s.add(steer.TableName, steered.table, 0o644) + " " + safetext.Shell(steered.words...)
}
