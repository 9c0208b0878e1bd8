package prepare

import (
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// triedInputs is how many inputs the choice of libraries starts from. A traced run costs some tens of plain ones.
const triedInputs = 16

// libraries returns the choice of libraries, which is made once for a command.
func (t *Target) libraries() (*libs.Choice, error) {
	if t.choice != nil {
		return t.choice, nil
	}
	inputs, err := t.sampleInputs()
	if err != nil {
		return nil, err
	}
	r, program := t.Rewrite, t.Program
	options := libs.Options{Extra: r.Libs, NoDefault: r.NoLibs, Found: r.Found, Unfit: r.Unfit, Inputs: inputs, Function: t.function(), Note: t.Note}
	t.choice, err = libs.Choose(program, options)
	if err == nil && t.choice.Ignored() && t.mustDiscoverArgs() {
		t.choice.Close()
		program.Args = append(slices.Clone(program.Args), "@@")
		t.choice, err = libs.Choose(program, options)
	}
	return t.choice, err
}

// sampleInputs reads inputs from all over t.Inputs, and adds two that they are sure to differ from.
func (t *Target) sampleInputs() (inputs [][]byte, err error) {
	if t.Function != "" && t.function() == nil {
		return [][]byte{t.StartInput}, nil // a run shows only the plug-ins, one of which may hold the function
	}
	files := t.Inputs
	if len(files) == 0 {
		files = []string{""}
	}
	for part := range slices.Chunk(files, (len(files)+triedInputs-1)/triedInputs) {
		input, err := ReadSeed(part[0])
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return append(inputs, inputs[0][:len(inputs[0])/2], nil), nil
}

// chosenLibraries returns the paths of the libraries to rewrite, and remembers the evidence for them.
func (t *Target) chosenLibraries() ([]string, error) {
	choice, err := t.libraries()
	if err != nil {
		return nil, err
	}
	chosen, err := choice.Paths()
	if err != nil {
		return nil, err
	}
	t.Rewrite.Found = choice.Remembered(chosen)
	return chosen, nil
}

// rewrittenLibraries returns the paths of the originals.
func rewrittenLibraries(manifest *target.Manifest) (files []string) {
	for _, module := range manifest.Modules[1:] {
		files = append(files, module.Path)
	}
	return files
}

// missingLibraries names the chosen libraries that the target lacks.
func (t *Target) missingLibraries(manifest *target.Manifest) (names []string, err error) {
	chosen, err := t.chosenLibraries()
	have := rewrittenLibraries(manifest)
	for _, path := range chosen {
		if !slices.ContainsFunc(have, func(other string) bool { return paths.Same(path, other) }) {
			names = append(names, filepath.Base(path))
		}
	}
	return names, err
}

// lacksLibraries reports whether a sound target must be made again to cover what the inputs reach, and says why.
func (t *Target) lacksLibraries() (bool, error) {
	manifest, err := target.Open(t.TargetDir())
	if err != nil {
		return false, err
	}
	missing, err := t.missingLibraries(manifest)
	if err != nil || t.usedByOthers() {
		return false, err
	}
	if len(missing) > 0 {
		t.Note("the input also reaches %s", strings.Join(missing, ", "))
		return true, nil
	}
	bypassed := t.bypassed(manifest)
	if len(bypassed) > 0 {
		t.Note("the loader passes over the rewritten %s", strings.Join(bypassed, ", "))
	}
	return len(bypassed) > 0, nil
}

func (t *Target) bypassed(manifest *target.Manifest) []string {
	if manifest.TablesOnly {
		return nil
	}
	return t.choice.Bypassed(manifest.File(abi.Fast, 0), rewrittenLibraries(manifest))
}

// tellCoverage says in one line which modules have probes, and what runs without.
func (t *Target) tellCoverage() {
	manifest, err := target.Open(t.TargetDir())
	if err != nil || t.choice == nil || t.ExecutorName() == executors.Qemu {
		t.Uncovered = nil
		return
	}
	t.Uncovered = append(t.choice.Uncovered(rewrittenLibraries(manifest)), t.bypassed(manifest)...)
	slices.Sort(t.Uncovered)
	t.Uncovered = slices.Compact(t.Uncovered)
	var covered []string
	for _, module := range manifest.Modules {
		if !slices.Contains(t.Uncovered, filepath.Base(module.Path)) {
			covered = append(covered, module.Name)
		}
	}
	if len(covered)+len(t.Uncovered) == 1 {
		return // a static program
	}
	rest := "no other library runs on the input"
	if len(t.Uncovered) > 0 {
		rest = "left uncovered: " + strings.Join(t.Uncovered, ", ") + " (--lib adds one)"
	}
	t.Note("covering %s; %s", strings.Join(covered, ", "), rest)
}

// CheckLoads fails if the program's loader cannot start it. Its exit would
// otherwise pass for the program's answer to an input.
func (t *Target) CheckLoads() error {
	_, err := libs.Find(t.Program, libs.Options{})
	return err
}
