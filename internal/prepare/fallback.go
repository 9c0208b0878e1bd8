package prepare

import (
	"cmp"
	"os"
	"strings"

	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/triage"
)

// untouchedExecutor is what auto takes when a rewritten program behaves
// differently. One that looks at its own code sees breakpoints too, so QEMU
// comes first although it is slower.
func (t *Target) untouchedExecutor() string {
	if _, err := emulator.Find(t.Program); err != nil {
		return executors.Ptrace
	}
	return executors.Qemu
}

// largestStub is the size above which a program that makes code, such as a
// script engine, is taken to have its own logic in its file all the same.
const largestStub = 2 << 20

// survey watches the original run on the first seed. It says what the sandbox
// refused, and under auto sends a program that unpacks itself to QEMU.
func (t *Target) survey(seeds []string) error {
	input, err := ReadSeed(cmp.Or(seeds...))
	if err != nil {
		return err
	}
	survey, err := t.Watch(input)
	if err != nil {
		return nil // where ptrace is forbidden, fuzzing still works
	}
	info, err := os.Stat(t.Program.Path)
	if err != nil || !survey.MakesCode || t.Executor != "" || t.Fallback != "" || t.Function != "" || info.Size() > largestStub {
		return err
	}
	const reason = "the program makes code as it runs, which rewriting cannot see"
	if _, err := emulator.Find(t.Program); err != nil {
		t.Note("warning: %s; %v", reason, err)
		return nil
	}
	t.Fallback, t.FallbackReason = executors.Qemu, reason
	t.Note("using the %s executor: %s", t.Fallback, reason)
	return t.checkEmulator()
}

// Watch runs the original on one input, and tells the user what the sandbox refused it.
func (t *Target) Watch(input []byte) (triage.Survey, error) {
	examiner, err := triage.New(t.Config())
	if err != nil {
		return triage.Survey{}, err
	}
	defer examiner.Close()
	s, err := examiner.Survey(input)
	if s.Hint != "" {
		t.Note("%s", s.Hint)
	}
	return s, err
}

// checksItself reports whether the original reads the code of a function, given
// as for --skip. Leaving that function alone would hide just what is guarded.
func (t *Target) checksItself(function string, input []byte) bool {
	if t.Executor != "" || t.untouchedExecutor() != executors.Qemu {
		return false
	}
	examiner, err := triage.New(t.Config())
	if err != nil {
		return false
	}
	defer examiner.Close()
	reads, err := examiner.ReadsCode(input, function[:strings.LastIndexByte(function, '-')])
	return err == nil && reads
}

// checkEmulator fails if the program is to run under QEMU and cannot be loaded there.
func (t *Target) checkEmulator() error {
	if t.ExecutorName() != executors.Qemu {
		return nil
	}
	e, err := emulator.Find(t.Program)
	if err != nil {
		return nil // the executor says so, unless it has AFL++'s QEMU
	}
	if slow := e.Slow(); slow != "" {
		t.Note("warning: %s", slow)
	}
	return e.CheckLoads(t.Program)
}
