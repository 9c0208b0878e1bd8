package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/campaign/dict"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/marks"
)

// Target is a program to compare fuzzers on.
type Target struct {
	Name    string
	Command []string
	// Dir is where the command runs, and where relative paths start.
	Dir string
	// Seeds is a folder of inputs. Without one, they are those that `fuzz` would start from, or one space if OneSpace is set.
	Seeds    string
	OneSpace bool
	Dict     string
	// Libs are as for `rewrite --lib`.
	Libs []string
	// Copy runs a copy of the program, away from the plug-ins beside it.
	Copy bool
	// Builds holds instrumented builds of the program, by label.
	Builds map[string]string
	// CmpLog is the CmpLog build that goes with the one labelled source.
	CmpLog string
	// Function is as for --function. The builds then take no arguments, as a persistent harness does not.
	Function string
	// Entry is where tuned QEMU forks, and Persistent is where its persistent loop
	// starts. Each is a function or an address in the file.
	Entry, Persistent string
	// Port is as for --port. Protocol is AFLNet's name for what a server speaks.
	Port, Protocol string

	// Where a suite set each key.
	file  string
	lines map[string]int

	// What check and prepare find out.
	ending    string   // that generated seeds need on the input's name
	program   string   // absolute path of the file that runs
	fork      uint64   // where QEMU has Entry, or 0
	loop      uint64   // where QEMU has Persistent, or 0
	libraries []string // real paths of the libraries that spotfuzz covers
	delivery  delivery.Delivery
	hasParts  bool // inputs have several, or may gain them
	measure   measure
	workspace string // holds the rewritten program, for trials to copy
	digest    string // of all in the target that bears on a trial
}

var buildLabel = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// check makes the target's paths absolute, and finds what would stop a trial.
func (t *Target) check() error {
	for _, step := range []struct {
		key   string
		check func() error
	}{
		{"command", t.checkProgram}, {"seeds", t.checkSeeds}, {"dict", t.checkDict},
		{"builds", t.checkBuilds}, {"cmplog", t.checkCmpLog}, {"entry", t.checkEntry}, {"persistent", t.checkPersistent},
	} {
		if err := step.check(); err != nil {
			return t.blame(step.key, err)
		}
	}
	return nil
}

// blame adds to an error the line that set key, if a suite did.
func (t *Target) blame(key string, err error) error {
	if line := t.lines[key]; line != 0 {
		return fmt.Errorf("%s: line %d: %w", t.file, line, err)
	}
	return fmt.Errorf("%s: %w", t.Name, err)
}

func (t *Target) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.Dir, name)
}

func (t *Target) checkProgram() (err error) {
	name := t.Command[0]
	if strings.Contains(name, "/") {
		name = t.path(name)
	}
	t.program, err = exec.LookPath(name)
	if t.Function != "" && errors.Is(err, fs.ErrPermission) { // a library need not be executable
		t.program, err = name, nil
	}
	if err != nil {
		return fmt.Errorf("%w; install or build the program, or choose other targets with --target", err)
	}
	file, err := openProgram(t.program)
	if err != nil {
		return err
	}
	return file.Close()
}

func (t *Target) checkSeeds() error {
	if t.Seeds == "" {
		return nil
	}
	t.Seeds = t.path(t.Seeds)
	if _, err := os.ReadDir(t.Seeds); err != nil {
		return fmt.Errorf("the seeds must be a folder: %w", err)
	}
	seeds, err := corpus.ListSeeds(t.Seeds)
	if err == nil && len(seeds) == 0 {
		return fmt.Errorf("%s holds no seed; add one, or name no folder to start from generated files", t.Seeds)
	}
	return err
}

func (t *Target) checkDict() error {
	if t.Dict == "" {
		return nil
	}
	t.Dict = t.path(t.Dict)
	_, _, err := dict.Load(t.Dict)
	return err
}

func (t *Target) checkBuilds() (err error) {
	for _, label := range slices.Sorted(maps.Keys(t.Builds)) {
		if !buildLabel.MatchString(label) || slices.Contains(qemuKinds, aflPrefix+label) {
			return fmt.Errorf("%q cannot label a build; use a word such as source or e9afl", label)
		}
		if t.Builds[label], err = exec.LookPath(t.path(t.Builds[label])); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) checkCmpLog() (err error) {
	if t.CmpLog == "" {
		return nil
	}
	if t.Builds[measureSource] == "" {
		return errors.New("a CmpLog build goes with a build labelled source, and there is none")
	}
	t.CmpLog, err = exec.LookPath(t.path(t.CmpLog))
	return err
}

func (t *Target) checkEntry() (err error) {
	t.fork, err = underQemu(t.program, cmp.Or(t.Entry, "main"))
	if t.Entry == "" && errors.Is(err, errNoPlace) {
		return nil
	}
	return err
}

func (t *Target) checkPersistent() (err error) {
	if t.Persistent != "" {
		t.loop, err = underQemu(t.program, t.Persistent)
	}
	return err
}

// hasOwnMarks reports whether the command has a mark that no peer knows.
func (t *Target) hasOwnMarks() bool {
	return slices.ContainsFunc(t.Command[1:], func(arg string) bool { return marks.EscapeNames(arg) != arg })
}

// commandWith returns the target's command line with another program in front.
func (t *Target) commandWith(program string) []string {
	if t.Function != "" && program != t.program {
		return []string{"--", program}
	}
	return append([]string{"--", program}, t.Command[1:]...)
}

// ownFlags are spotfuzz's flags for the target.
func (t *Target) ownFlags() []string {
	return flags("-i", t.Seeds, "-e", t.ending, "-x", t.Dict, "--port", t.Port, "--function", t.Function)
}

// flags takes pairs of a flag and its value, and leaves out those whose value is empty.
func flags(pairs ...string) (words []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			words = append(words, pair...)
		}
	}
	return words
}
