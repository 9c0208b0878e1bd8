package prepare

import (
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// libraries chooses which libraries are rewritten, and compares that with what a target has.
type libraries struct {
	w      *workspace.Workspace
	user   *User
	files  []string     // the inputs that show which libraries matter
	choice *libs.Choice // nil until choose has run
}

// choose makes the choice, once for a command.
func (l *libraries) choose() error {
	if l.choice != nil {
		return nil
	}
	inputs, err := sampleInputs(l.w, l.files)
	if err != nil {
		return err
	}
	r, program := l.w.Rewrite, l.w.Program
	options := libs.Options{Extra: r.Libs, NoDefault: r.NoLibs, Found: r.Found, Unfit: r.Unfit, Inputs: inputs, Function: locateFunction(l.w), Note: l.user.Note}
	l.choice, err = libs.Choose(program, options)
	if err == nil && l.choice.Ignored() && argsUnknown(l.w) {
		program.Args = append(slices.Clone(program.Args), "@@")
		l.choice, err = libs.Choose(program, options)
	}
	return err
}

// dropIfPremature drops a choice that was made before a rewrite showed where --function is, and reports whether it did.
func (l *libraries) dropIfPremature() bool {
	if l.choice == nil || l.choice.Function != nil || locateFunction(l.w) == nil {
		return false
	}
	l.choice = nil
	return true
}

// paths returns the libraries to rewrite, and stores in the settings those that inputs have led to.
func (l *libraries) paths() ([]string, error) {
	if err := l.choose(); err != nil {
		return nil, err
	}
	chosen, err := l.choice.Paths()
	if err == nil {
		l.w.Rewrite.Found = l.choice.Remembered(chosen)
	}
	return chosen, err
}

// giveUp leaves a library uncovered from now on. It reports false for one that cannot be left out.
func (l *libraries) giveUp(path, why string) bool {
	if !l.choice.GiveUp(path) {
		return false
	}
	l.user.Note("%s; it runs uncovered", why)
	l.w.Rewrite.Unfit = l.choice.Unfit
	return true
}

// rewrittenLibraries returns the paths of the originals.
func rewrittenLibraries(manifest *target.Manifest) (files []string) {
	for _, module := range manifest.Modules[1:] {
		files = append(files, module.Path)
	}
	return files
}

// missing names the chosen libraries that the target lacks.
func (l *libraries) missing(manifest *target.Manifest) (names []string, err error) {
	chosen, err := l.paths()
	have := rewrittenLibraries(manifest)
	for _, path := range chosen {
		if !slices.ContainsFunc(have, func(other string) bool { return paths.Same(path, other) }) {
			names = append(names, filepath.Base(path))
		}
	}
	return names, err
}

// bypassed names the rewritten libraries whose originals the loader takes all the same.
func (l *libraries) bypassed(manifest *target.Manifest) []string {
	if manifest.TablesOnly {
		return nil
	}
	return l.choice.Bypassed(manifest.File(abi.Fast, 0), rewrittenLibraries(manifest))
}

// lacking says why the target does not cover what the inputs reach, or is "" if it does.
func (l *libraries) lacking() (string, error) {
	manifest, err := target.Open(l.w.TargetDir())
	if err != nil {
		return "", err
	}
	if missing, err := l.missing(manifest); err != nil || len(missing) > 0 {
		return "the input also reaches " + strings.Join(missing, ", "), err
	}
	if bypassed := l.bypassed(manifest); len(bypassed) > 0 {
		return "the loader passes over the rewritten " + strings.Join(bypassed, ", "), nil
	}
	return "", nil
}

// tellCoverage says in one line which modules have probes and which run without, and stores the latter.
func (l *libraries) tellCoverage(manifest *target.Manifest) {
	l.w.Uncovered = nil
	if manifest == nil || l.choice == nil {
		return
	}
	uncovered := append(l.choice.Uncovered(rewrittenLibraries(manifest)), l.bypassed(manifest)...)
	slices.Sort(uncovered)
	uncovered = slices.Compact(uncovered)
	l.w.Uncovered = uncovered
	var covered []string
	for _, module := range manifest.Modules {
		if !slices.Contains(uncovered, filepath.Base(module.Path)) && !module.Driver {
			covered = append(covered, module.Name)
		}
	}
	if len(covered)+len(uncovered) == 1 {
		return // a static program
	}
	rest := "no other library runs on the input"
	if len(uncovered) > 0 {
		rest = "left uncovered: " + strings.Join(uncovered, ", ") + " (--lib adds one)"
	}
	l.user.Note("covering %s; %s", strings.Join(covered, ", "), rest)
}
