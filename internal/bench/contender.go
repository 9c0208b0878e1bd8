package bench

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/shlex"
)

// The kinds of contender. Besides these, "afl-LABEL" is afl-fuzz on the build with that label.
const (
	Spotfuzz       = "spotfuzz"
	qemuPlain      = "afl-qemu"
	qemuTuned      = "afl-qemu-tuned"
	qemuPersistent = "afl-qemu-persistent"
	aflnet         = "aflnet"
	qemuQASan      = "afl-qemu-qasan"

	aflPrefix = "afl-"
	aflSource = aflPrefix + measureSource
)

var qemuKinds = []string{qemuPlain, qemuTuned, qemuPersistent, qemuQASan}

// Contender is a fuzzer and its settings.
type Contender struct {
	Name string // as typed
	Kind string
	// Binary is another spotfuzz than this one, if it is set.
	Binary string
	// Flags are added to the fuzzer's own command line.
	Flags []string
}

// ParseContenders reads texts such as "spotfuzz -p afl" and "afl-qemu-tuned".
// With none, it returns every contender that the targets provide for.
func ParseContenders(texts []string, targets []*Target) ([]Contender, error) {
	kinds := []string{Spotfuzz, qemuPlain, qemuTuned}
	if slices.ContainsFunc(targets, func(t *Target) bool { return t.Persistent != "" }) {
		kinds = append(kinds, qemuPersistent)
	}
	if slices.ContainsFunc(targets, func(t *Target) bool { return t.Protocol != "" }) {
		kinds = append(kinds, aflnet)
	}
	for _, t := range targets {
		for _, label := range slices.Sorted(maps.Keys(t.Builds)) {
			if !slices.Contains(kinds, aflPrefix+label) {
				kinds = append(kinds, aflPrefix+label)
			}
		}
	}
	if len(texts) == 0 {
		texts = kinds
	}
	kinds = append(kinds, qemuQASan)
	var contenders []Contender
	for i, text := range texts {
		words, err := shlex.Split(text)
		var binary string
		if err == nil && len(words) > 0 && strings.HasPrefix(words[0], Spotfuzz+"=") {
			if binary, err = FindBinary(strings.TrimPrefix(words[0], Spotfuzz+"=")); err != nil {
				return nil, fmt.Errorf("the contender %q: %w", text, err)
			}
			words[0] = Spotfuzz
		}
		if err != nil || len(words) == 0 || !slices.Contains(kinds, words[0]) {
			return nil, fmt.Errorf("%q is not a contender for these targets; start it with one of %s, or add one with --build, --persistent or --protocol", text, strings.Join(kinds, ", "))
		}
		if slices.Contains(texts[:i], text) {
			return nil, fmt.Errorf("the contender %q is named twice", text)
		}
		contenders = append(contenders, Contender{Name: text, Kind: words[0], Binary: binary, Flags: words[1:]})
	}
	return contenders, nil
}

// FindBinary finds a program as a shell does, and returns its absolute path.
func FindBinary(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// checksMemory reports whether the contender finds errors that do not crash.
func (c Contender) checksMemory() bool {
	return c.Kind == qemuQASan || slices.Contains(c.Flags, "--heap-check")
}

func (c Contender) underQemu() bool { return slices.Contains(qemuKinds, c.Kind) }

// program returns the file that the contender fuzzes. It is empty if the target
// does not provide for the contender.
func (c Contender) program(t *Target) string {
	switch {
	case c.Kind == aflnet && t.takesAFLNet():
		return t.program
	case c.Kind != Spotfuzz && (c.Kind == aflnet || t.delivery.Serves), c.Kind == qemuPersistent && t.loop == 0:
		return ""
	case c.underQemu() && t.Function != "", c.Kind != Spotfuzz && t.hasOwnMarks():
		return ""
	case c.Kind == Spotfuzz || c.underQemu():
		return t.program
	}
	return t.Builds[strings.TrimPrefix(c.Kind, aflPrefix)]
}

// needs lists the peers without which the contender cannot run.
func (c Contender) needs() []string {
	switch {
	case c.Kind == Spotfuzz:
		return nil
	case c.Kind == aflnet:
		return []string{aflnet}
	case c.underQemu():
		return []string{aflFuzz, aflQemu}
	}
	return []string{aflFuzz}
}

// fuzzCommand is the command of one trial, whose results go to dir.
func (b *bench) fuzzCommand(c Contender, t *Target, dir string) command {
	if c.Kind == aflnet {
		return b.aflnetCommand(c, t, dir)
	}
	cmd := command{dir: t.Dir, contains: c.Kind == Spotfuzz, args: []string{cmp.Or(c.Binary, b.Self), "fuzz"}}
	inputs := t.ownFlags()
	if c.Kind != Spotfuzz {
		cmd.args, inputs = []string{b.peers[aflFuzz]}, flags("-i", t.Seeds, "-e", t.ending, "-x", t.Dict)
		cmd.env = aflEnv()
	}
	if c.underQemu() {
		cmd.args = append(cmd.args, "-Q")
		cmd.env = append(cmd.env, b.peers.qemuEnv(t)...)
	}
	switch c.Kind {
	case aflSource:
		cmd.args = append(cmd.args, flags("-c", t.CmpLog)...)
	case qemuQASan:
		cmd.args, cmd.env = append(cmd.args, "-c", "0"), append(cmd.env, "AFL_USE_QASAN=1")
		if t.fork < qemuBase { // its shadow lies there, so a position-independent program goes to a random place
			cmd.env = append(cmd.env, entryEnv(t)...)
		}
	case qemuTuned:
		cmd.args = append(cmd.args, "-c", "0")
		cmd.env = append(cmd.env, entryEnv(t)...)
	case qemuPersistent:
		// This restores registers and memory, and turns exit into a return to
		// the loop, which a function not written for looping needs.
		cmd.env = append(cmd.env, fmt.Sprintf("AFL_QEMU_SNAPSHOT=%#x", t.loop), fmt.Sprintf("AFL_ENTRYPOINT=%#x", t.loop))
	}
	cmd.args = slices.Concat(cmd.args, []string{"-o", dir, "-V", strconv.Itoa(b.Seconds)},
		inputs, c.Flags, t.commandWith(c.program(t)))
	return cmd
}
