package prepare

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target"
)

// checkFed fails for a program that never gets as far as reading its input.
func (t *Target) checkFed() error {
	if t.Function != "" || t.Program.Socket != "" {
		return nil
	}
	seed, err := ReadSeed(cmp.Or(t.Inputs...))
	if err != nil {
		return err
	}
	warning, err := feed.Check(t.Config(), t.starter(), seed)
	if warning != "" {
		t.Note("warning: %s", warning)
	}
	return err
}

// tellUnseenWork warns if the work on an input is done by code that has no probes. It follows tellCoverage.
func (t *Target) tellUnseenWork() error {
	// A wrapper tells success from failure, and little more.
	const fewEdges = 4
	if t.Function != "" || t.ExecutorName() == executors.Qemu {
		return nil
	}
	inputs, err := t.sampleInputs()
	if err != nil {
		return err
	}
	outset, _ := evidence.Watch(t.Program, inputs[0]) // where ptrace is forbidden, fuzzing still works
	if outset.Generated {
		t.Note("warning: the input is read by code that the program generates as it runs, as on a JVM. That code has no probes, so the edges " +
			"are those of the runtime, and do not show how far an input gets. Crashes in native code are still found; for the rest, use a fuzzer for that language")
		return nil
	}
	if manifest, err := target.Open(t.TargetDir()); err == nil {
		outset.Helpers = slices.DeleteFunc(outset.Helpers, func(path string) bool {
			return slices.ContainsFunc(manifest.Modules, func(m target.Module) bool { return paths.Same(m.Path, path) })
		})
	}
	libraries := libs.WithoutRuntimes(slices.Clone(t.Uncovered))
	if len(libraries)+len(outset.Helpers) == 0 || t.Program.Socket != "" {
		return nil
	}
	varying, err := feed.VaryingEdges(t.Config(), t.starter(), inputs)
	if err != nil || varying > fewEdges {
		return nil // the campaign says if the program cannot run
	}
	where, fix := strings.Join(libraries, ", "), "--lib NAME covers a library"
	if len(outset.Helpers) > 0 {
		where, fix = filepath.Base(outset.Helpers[len(outset.Helpers)-1])+", which it executes", "name that program after -- to cover it"
	}
	t.Note("warning: the input hardly changes the edges, so the work is probably done in code that has no probes: %s; %s", where, fix)
	return nil
}
