package prepare

import (
	"cmp"

	"spotfuzz/exec"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/workspace"
)

// Selection is the choice of executor: the user's, or else the fastest that can run the program.
type Selection struct {
	w    *workspace.Workspace
	user *User
}

// Name is the executor's name, to show, store or start it by.
func (s Selection) Name() string { return cmp.Or(s.w.Executor, s.w.Fallback, executors.Names()[0]) }

// Can returns the executor's abilities.
func (s Selection) Can() exec.Abilities { return executors.Can(s.Name()) }

// isAuto reports whether the user has left the choice to us.
func (s Selection) isAuto() bool { return s.w.Executor == "" }

// runsOriginal fits the executors that need no rewritten program.
func runsOriginal(can exec.Abilities) bool { return !can.Rewritten }

// fallBack selects the first executor that fits.
func (s Selection) fallBack(fits func(exec.Abilities) bool, reason string) {
	s.w.Fallback, s.w.FallbackReason = executors.First(fits), reason
}

// reset gives the fastest executor another chance.
func (s Selection) reset() { s.w.Fallback, s.w.FallbackReason = "", "" }

// mayEmulate reports whether the choice is ours, and QEMU is installed.
func (s Selection) mayEmulate() bool {
	if !s.isAuto() {
		return false
	}
	_, err := emulator.Find(s.w.Program)
	return err == nil
}

// announce tells of a fallback. It fails if that needs a QEMU which is missing.
func (s Selection) announce() error {
	if s.isAuto() && s.w.Fallback != "" {
		s.user.Note("using the %s executor: %s", s.w.Fallback, s.w.FallbackReason)
	}
	if !s.Can().Emulated {
		return nil
	}
	_, err := emulator.Find(s.w.Program)
	return err
}

// fallBackForMadeCode selects QEMU for a program that unpacks itself.
func (s Selection) fallBackForMadeCode() error {
	const reason = "the program makes code as it runs, which rewriting cannot see"
	if !s.isAuto() || s.w.Fallback != "" {
		return nil
	}
	if _, err := emulator.Find(s.w.Program); err != nil {
		s.user.Note("warning: %s; %v", reason, err)
		return nil
	}
	s.fallBack(executors.Emulates, reason)
	return s.announce()
}

// fallBackForDifference selects an executor that runs the original. A program that reads
// its own code sees breakpoints too, so QEMU is preferred although it is slower.
func (s Selection) fallBackForDifference(difference error) {
	fits := runsOriginal
	if s.mayEmulate() {
		fits = executors.Emulates
	}
	s.fallBack(fits, difference.Error())
	s.user.Note("using the %s executor, which runs the original: %v", s.w.Fallback, difference)
}
