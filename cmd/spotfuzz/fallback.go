package main

import (
	"cmp"
	"os"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/triage"
)

// untouchedExecutor is what auto takes when a rewritten program behaves
// differently. One that looks at its own code sees breakpoints too, so QEMU
// comes first although it is slower.
func untouchedExecutor(w *workspace.Workspace) string {
	if _, err := emulator.Find(w.Program); err != nil {
		return executors.Ptrace
	}
	return executors.Qemu
}

// largestStub is the size above which a program that makes code, such as a
// script engine, is taken to have its own logic in its file all the same.
const largestStub = 2 << 20

// surveyProgram watches the original run on the first seed. It says what the sandbox
// refused, and under auto sends a program that unpacks itself to QEMU.
func surveyProgram(w *workspace.Workspace, seeds []string) error {
	input, err := readSeed(cmp.Or(seeds...))
	if err != nil {
		return err
	}
	survey, err := survey(w.Config(), input)
	if err != nil {
		return nil // where ptrace is forbidden, fuzzing still works
	}
	info, err := os.Stat(w.Program.Path)
	if err != nil || !survey.MakesCode || w.Executor != "" || w.Fallback != "" || w.Function != "" || info.Size() > largestStub {
		return err
	}
	const reason = "the program makes code as it runs, which rewriting cannot see"
	if _, err := emulator.Find(w.Program); err != nil {
		notef("warning: %s; %v", reason, err)
		return nil
	}
	w.Fallback, w.FallbackReason = executors.Qemu, reason
	notef("using the %s executor: %s", w.Fallback, reason)
	return nil
}

// survey also prints the sandbox's hint.
func survey(config exec.Config, input []byte) (triage.Survey, error) {
	examiner, err := triage.New(config)
	if err != nil {
		return triage.Survey{}, err
	}
	defer examiner.Close()
	s, err := examiner.Survey(input)
	if s.Hint != "" {
		notef("%s", s.Hint)
	}
	return s, err
}

// checksItself reports whether the original reads the code of a function, given
// as for --skip. Leaving that function alone would hide just what is guarded.
func checksItself(w *workspace.Workspace, function string, input []byte) bool {
	if w.Executor != "" || untouchedExecutor(w) != executors.Qemu {
		return false
	}
	examiner, err := triage.New(w.Config())
	if err != nil {
		return false
	}
	defer examiner.Close()
	reads, err := examiner.ReadsCode(input, function[:strings.LastIndexByte(function, '-')])
	return err == nil && reads
}
