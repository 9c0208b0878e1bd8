package prepare

import (
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"spotfuzz/internal/prepare/host"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/inject"
	"spotfuzz/rewrite"
)

// Builds keeps the workspace's target folder in step with the program and the rewriter's options.
type Builds struct {
	w         *workspace.Workspace
	user      *User
	selected  Selection
	libraries *libraries
	instance  string // the campaign's name, if this is for one
	outdated  bool   // the options have changed since the last rewrite
}

// Cover names the files that the command will run. The libraries that they reach are rewritten too.
func (b *Builds) Cover(files []string) { b.libraries.files = files }

// RewriteAs rewrites the program with new choices, and remembers them.
func (b *Builds) RewriteAs(choices workspace.Rewrite) (*rewrite.Summary, error) {
	b.w.Rewrite = choices
	b.selected.reset()
	summary, err := b.rewrite(false)
	if err != nil {
		return nil, err
	}
	return summary, b.w.Save()
}

// SetChoices changes what is rewritten, from the next Prepare on.
func (b *Builds) SetChoices(choices workspace.Rewrite) error {
	old := b.w.Rewrite
	choices.Allocator, choices.Found, choices.Unfit = old.Allocator, old.Found, old.Unfit
	b.w.Rewrite = choices
	err := host.Adopt(b.w) // a library whose function is fuzzed stays chosen
	b.outdated = !reflect.DeepEqual(b.w.Rewrite, old)
	return err
}

// skip leaves a function alone from the next rewrite on, as --skip does.
func (b *Builds) skip(place string) {
	b.w.Rewrite.Skip, b.outdated = append(b.w.Rewrite.Skip, place), true
}

// Pin remembers the files that the target was made from. It fails if one has changed since.
func (b *Builds) Pin() (*launch.Pins, error) {
	sums := map[string]string{b.w.Program.Path: b.w.SHA256}
	if manifest := b.manifest(); manifest != nil {
		for _, module := range manifest.Modules[1:] {
			sums[module.Path] = module.SHA256
		}
	}
	return launch.Pin(sums)
}

// manifest is nil if there is none, or the executor does not use it.
func (b *Builds) manifest() *target.Manifest {
	manifest, err := target.Open(b.w.TargetDir())
	if err != nil || !b.selected.Can().Tables {
		return nil
	}
	return manifest
}

// usedByOthers reports whether other campaigns are running, or about to run, the target.
func (b *Builds) usedByOthers() bool {
	instances, _ := b.w.Instances() // the workspace has just been locked, so it can be listed
	return slices.ContainsFunc(instances, func(in workspace.Instance) bool { return in.Name != b.instance && in.Running() })
}

// update rewrites the program if that is due, and reports whether it was. Under auto,
// a program that cannot be rewritten goes to an executor that runs it as it is.
func (b *Builds) update() (bool, error) {
	if due, err := b.isDue(); !due || err != nil {
		return false, err
	}
	if b.selected.isAuto() && emulator.Foreign(b.w.Program.Path) {
		b.selected.fallBack(executors.Emulates, "the program is for another architecture")
		return true, nil
	}
	tablesOnly := !b.selected.Can().Rewritten
	b.user.Note("rewriting %s", b.w.Program.Name())
	_, err := b.rewrite(tablesOnly)
	switch {
	case err == nil || !b.selected.isAuto():
		return true, err
	case errors.Is(err, rewrite.ErrCannotRewrite):
		b.selected.fallBack(executors.Emulates, err.Error())
		return true, nil
	case tablesOnly || errors.As(err, new(*fs.PathError)): // a full disk is no fault of the program
		return true, err
	}
	if _, again := b.rewrite(true); again != nil {
		return true, err
	}
	b.selected.fallBack(runsOriginal, err.Error())
	return true, nil
}

// isDue reports whether the program must be rewritten, and says why. A target that is
// up to date gains libraries only for a command that brings inputs and owns the workspace.
func (b *Builds) isDue() (bool, error) {
	if !b.selected.Can().Tables {
		return false, nil
	}
	if b.outdated {
		return true, nil
	}
	if stale, why := b.isStale(); stale {
		if why != "" {
			b.user.Note("%s", why)
		}
		return true, nil
	}
	if b.w.Borrowed || b.instance == "" && len(b.libraries.files) == 0 {
		return false, nil
	}
	lacking, err := b.libraries.lacking()
	if err != nil || lacking == "" || b.usedByOthers() {
		return false, err
	}
	b.user.Note("%s", lacking)
	return true, nil
}

// isStale reports whether the target is missing or out of date. It gives a reason if the user needs one.
func (b *Builds) isStale() (stale bool, why string) {
	manifest, err := target.Open(b.w.TargetDir())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, ""
	case err != nil || manifest.Runtime != inject.ID():
		return true, "the rewritten program is damaged or from another release; rewriting it"
	case manifest.Damaged() != "":
		return true, manifest.Damaged() + " is missing or damaged; rewriting, and keeping the queue"
	case manifest.Modules[0].Path != b.w.Program.Path:
		return true, fmt.Sprintf("the workspace was for %s; rewriting %s, and keeping the queue", manifest.Modules[0].Path, b.w.Program.Path)
	case !manifest.TablesOnly && manifest.Allocator != b.w.Rewrite.Allocator, manifest.TablesOnly && b.selected.Can().Rewritten:
		return true, ""
	}
	for _, module := range manifest.Modules {
		if sum, _ := launch.Sum(module.Path); sum != module.SHA256 {
			return true, module.Path + " has changed; rewriting, and keeping the queue"
		}
	}
	return false, ""
}

// rewrite rewrites the program and its libraries. It goes on without a library that
// the rewriter refuses, unless the user named it or it is the program's own.
func (b *Builds) rewrite(tablesOnly bool) (*rewrite.Summary, error) {
	if err := b.w.CheckTargetUnused(); err != nil {
		return nil, err
	}
	for {
		chosen, err := b.libraries.paths()
		if err != nil {
			return nil, err
		}
		choices := b.w.Rewrite
		progress, finish := b.user.Progress("rewriting")
		summary, err := b.rewriteWith(rewrite.Options{
			Dir: b.w.TargetDir(), Libs: chosen, Skip: choices.Skip, Only: choices.Only, Allocator: choices.Allocator,
			TablesOnly: tablesOnly, Progress: progress,
		})
		finish()
		refusal, ok := errors.AsType[*target.ModuleError](err)
		if !ok || errors.As(err, new(*fs.PathError)) || !b.libraries.giveUp(refusal.Path, err.Error()) {
			b.outdated = b.outdated && err != nil
			return summary, err
		}
	}
}

func (b *Builds) rewriteWith(options rewrite.Options) (*rewrite.Summary, error) {
	options.LibraryPath = launch.Setting(b.w.Program, "LD_LIBRARY_PATH")
	return rewrite.Program(b.w.Program.Path, options)
}
