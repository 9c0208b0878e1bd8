package triage

import (
	"regexp"
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage/failing"
	"spotfuzz/internal/triage/unwind"
)

func (x *Examiner) hasFaults(stored []byte) bool {
	return x.launcher.Delivery.Form.Takes(input.Fault) && x.launcher.Delivery.Parse(stored).Has(input.Fault)
}

// faultsOf prepares those of a traced run. It returns nil if there are none.
func (x *Examiner) faultsOf(t trial) (*failing.Run, error) {
	if !x.hasFaults(t.input) {
		return nil, nil
	}
	parts := x.launcher.Delivery.Parse(t.input).Parts
	if err := failure.Check(parts); err != nil {
		return nil, err
	}
	linked, err := x.linkedIn(t.checked)
	return failing.New(failure.Of(parts), linked, x.modules), err
}

func (x *Examiner) linkedIn(checked bool) (failure.Linked, error) {
	if checked {
		return x.checked.manifest.LinkedIn(abi.Checked)
	}
	return x.linked, nil
}

var (
	// checkMessage and checkFunction show an abort by which a runtime stops a memory error, and not one that the program asked for.
	checkMessage  = regexp.MustCompile(`^\*\*\* .* \*\*\*|^==\d+==ABORTING|runtime error: |^pure virtual method called`)
	checkFunction = regexp.MustCompile(`^__(stack_chk|fortify|chk)_fail`)
	// slipMessage is that of a panic which no code has asked for.
	slipMessage = regexp.MustCompile(`runtime error: |out of (bounds|range)|^attempt to `)
)

func isRuntimesCheck(frames []unwind.Frame, message string) bool {
	return checkMessage.MatchString(message) || slices.ContainsFunc(frames, func(f unwind.Frame) bool { return checkFunction.MatchString(f.Function) })
}

// excusesFaults is for a crash that needs all of an input's faults. Giving up on purpose is a
// way to handle a failure. And a checking allocator can fail a realloc that the program's own could not.
func (x *Examiner) excusesFaults(stored []byte, c *Crash) bool {
	if c.deliberate || c.Class == Panic && !slipMessage.MatchString(c.Message) {
		return true
	}
	if x.emulated != nil {
		if !x.quick {
			c.callers = x.guestCallers(x.launcher.Delivery.Parse(stored))
		}
		return false
	}
	plain, err := x.run(trial{input: stored})
	if err != nil || plain.faults == nil {
		return false
	}
	c.callers = plain.faults.Callers
	return plain.faults.Refused && c.Heap != nil
}

func describeFaults(c *Crash, parts []input.Part) (lines []string) {
	for _, f := range failure.Of(parts) {
		place := f.Site.String()
		if caller, known := c.callers[f]; known && c.processor != nil && caller.PC-caller.Image().Base() != f.Site.Addr { // a guest's calls are counted in the C library
			place += ", for the call at " + placeOf(caller).String() + ","
		} else if known {
			place = placeOf(caller).String()
		}
		lines = append(lines, f.Describe(place))
	}
	return lines
}
