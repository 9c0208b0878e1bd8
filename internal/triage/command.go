package triage

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/marks"
)

// Invocation is how the program is started to show a bug.
type Invocation struct {
	// Command is for a shell, but for the marks that stand for the input.
	Command string `json:"command"`
	// Options and Variables are what the input has added to it.
	Options   []string `json:"options,omitempty"`
	Variables []string `json:"variables,omitempty"`
}

func (x *Examiner) invocation(stored []byte) Invocation {
	p, in := x.config.Program, x.launcher.Delivery.Parse(stored)
	if p.Library != "" { // which cannot be run by itself
		return Invocation{Command: safetext.Shell("spotfuzz", "replay", "--call", delivery.Calls(p, in).WithoutIdleTests().String(), marks.Main, "--", p.Args[0])}
	}
	v := Invocation{Options: delivery.Options(in), Variables: delivery.Variables(in)}
	words := slices.Insert(slices.Clone(p.Args), delivery.OptionsAt(p), v.Options...)
	if len(v.Variables) > 0 {
		words = slices.Concat([]string{"env"}, v.Variables, words)
	}
	v.Command = safetext.Shell(words...)
	return v
}

// splitSettings separates an input's options and variables from its other parts.
func splitSettings(in input.Input) (varied, rest []input.Part) {
	n := in.Commands()
	return in.Parts[:n], in.Parts[n:]
}

// shortenFor is the time for one bug's command. Whole options go first, and a long value loses most of its bytes in a few runs.
const shortenFor = 3 * time.Second

// shortenCommand drops the options and variables that a bug does not need, and shrinks the values of the others.
// It returns the input, and a file that holds it.
func (x *Examiner) shortenCommand(bug *Bug, stored []byte, shrink Shrinker) (short []byte, file string, err error) {
	form := x.launcher.Delivery.Form
	varied, rest := splitSettings(form.Parse(nil, stored))
	if len(varied) == 0 || form.Takes(input.Call) || shrink == nil || !bug.Reproduces {
		return stored, bug.Input, nil
	}
	// The shrinker is given no data, so that it leaves that alone.
	withData := func(bare []byte) []byte {
		varied, _ := splitSettings(form.Parse(nil, bare))
		return form.Bytes(input.Input{Parts: slices.Concat(varied, rest)})
	}
	bare := form.Bytes(input.Input{Parts: slices.Concat(varied, form.Of(nil).Parts)})
	_, short, err = x.minimise(*bug, stored, shortenFor, func(_ []byte, same func([]byte) (bool, error)) ([]byte, error) {
		small, err := shrink(bare, func(variant []byte) (bool, error) { return same(withData(variant)) })
		return withData(small), err
	})
	if err != nil || bytes.Equal(short, stored) {
		return stored, bug.Input, err
	}
	dir, err := x.debugDir()
	file = filepath.Join(dir, bug.ID+"-shortened")
	return short, file, errors.Join(err, os.WriteFile(file, short, 0o644))
}

// strictFor is the option of contain.sh for an input, after a space. Options and variables can name any file or host.
func strictFor(in input.Input) string { return strings.Repeat(" --strict", min(in.Commands(), 1)) }
