package prepare

import (
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"

	"spotfuzz/internal/prepare/host"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/inject"
	"spotfuzz/rewrite"
)

// RewriteAs rewrites the program with new choices, and remembers them.
func (t *Target) RewriteAs(choices workspace.Rewrite) (*rewrite.Summary, error) {
	t.Rewrite, t.Fallback, t.FallbackReason = choices, "", ""
	summary, err := t.rewrite(false)
	if err != nil {
		return nil, err
	}
	return summary, t.Save()
}

// SetChoices changes what is rewritten. The target is made again if that calls for it.
func (t *Target) SetChoices(choices workspace.Rewrite) error {
	old := t.Rewrite
	t.Rewrite = choices
	t.Rewrite.Allocator, t.Rewrite.Found, t.Rewrite.Unfit = old.Allocator, old.Found, old.Unfit
	err := host.Adopt(t.Workspace) // a library whose function is fuzzed stays chosen
	t.outdated = !reflect.DeepEqual(t.Rewrite, old)
	return err
}

// rewrite rewrites the workspace's program and its libraries. It goes on without
// a library that the rewriter refuses, unless the user named it or it is the program's own.
func (t *Target) rewrite(tablesOnly bool) (*rewrite.Summary, error) {
	if err := t.CheckTargetUnused(); err != nil {
		return nil, err
	}
	for {
		chosen, err := t.chosenLibraries()
		if err != nil {
			return nil, err
		}
		progress, finish := t.Progress("rewriting")
		summary, err := rewrite.Program(t.Program.Path, rewrite.Options{
			Dir: t.TargetDir(), Libs: chosen, LibraryPath: t.libraryPath(), Skip: t.Rewrite.Skip, Only: t.Rewrite.Only, Allocator: t.Rewrite.Allocator,
			TablesOnly: tablesOnly, Progress: progress,
		})
		finish()
		refusal, ok := errors.AsType[*target.ModuleError](err)
		if !ok || errors.As(err, new(*fs.PathError)) || !t.choice.GiveUp(refusal.Path) {
			t.outdated = t.outdated && err != nil
			return summary, err
		}
		t.Note("%v; it runs uncovered", err)
		t.Rewrite.Unfit = t.choice.Unfit
	}
}

// rewriteIsDue reports whether the target must be made. A sound one gains
// libraries only for a command that brings inputs, and owns the workspace.
func (t *Target) rewriteIsDue() (bool, error) {
	switch {
	case t.ExecutorName() == executors.Qemu:
		return false, nil
	case t.outdated || t.isStale():
		return true, nil
	case t.Borrowed || t.instance == "" && len(t.Inputs) == 0:
		return false, nil
	}
	return t.lacksLibraries()
}

// usedByOthers reports whether other campaigns are running, or about to run, the target.
func (t *Target) usedByOthers() bool {
	instances, _ := t.Instances() // the workspace has just been locked, so it can be listed
	return slices.ContainsFunc(instances, func(in workspace.Instance) bool { return in.Name != t.instance && in.Running() })
}

func (t *Target) libraryPath() string { return launch.Setting(t.Program, "LD_LIBRARY_PATH") }

// isStale reports whether the target must be made, and says why if there was one.
func (t *Target) isStale() bool {
	manifest, err := target.Open(t.TargetDir())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true
	case err != nil || manifest.Runtime != inject.ID():
		t.Note("the rewritten program is damaged or from another release; rewriting it")
		return true
	case manifest.Damaged() != "":
		t.Note("%s is missing or damaged; rewriting, and keeping the queue", manifest.Damaged())
		return true
	case manifest.Modules[0].Path != t.Program.Path:
		t.Note("the workspace was for %s; rewriting %s, and keeping the queue", manifest.Modules[0].Path, t.Program.Path)
		return true
	case !manifest.TablesOnly && manifest.Allocator != t.Rewrite.Allocator:
		return true
	case manifest.TablesOnly && t.ExecutorName() != executors.Ptrace:
		return true
	}
	for _, module := range manifest.Modules {
		if sum, _ := hashFile(module.Path); sum != module.SHA256 {
			t.Note("%s has changed; rewriting, and keeping the queue", module.Path)
			return true
		}
	}
	return false
}

// rewriteOrFallBack makes the target. Under auto, a program that cannot be
// rewritten goes to an executor that runs it as it is.
func (t *Target) rewriteOrFallBack() error {
	tablesOnly := t.ExecutorName() == executors.Ptrace
	t.Note("rewriting %s", filepath.Base(t.Program.Path))
	_, err := t.rewrite(tablesOnly)
	switch {
	case err == nil || t.Executor != "":
		return err
	case errors.Is(err, rewrite.ErrCannotRewrite):
		t.Fallback, t.FallbackReason = executors.Qemu, err.Error()
		return nil
	case tablesOnly || errors.As(err, new(*fs.PathError)): // a full disk is no fault of the program
		return err
	}
	if _, again := t.rewrite(true); again != nil {
		return err
	}
	t.Fallback, t.FallbackReason = executors.Ptrace, err.Error()
	return nil
}
