// Package verify compares a rewritten program with its original, and finds the
// function that makes them differ.
package verify

import (
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

const (
	// rounds is how often both programs run before a difference is believed. A
	// program that tosses a coin is then blamed wrongly once in 2^15 inputs.
	rounds = 8
	// slowdown is how many times the original's time the rewritten program may
	// take on top of the time-out, so that being slower is no difference.
	slowdown = 20
)

// Compare runs input on the original and on the fast build in config.TargetDir.
// It says how they differ, as a clause, or returns "" if they agree. An input
// that the original does not finish within config.Timeout proves nothing.
func Compare(config exec.Config, input []byte) (difference string, err error) {
	m, err := target.Open(config.TargetDir)
	if err != nil {
		return "", err
	}
	unmove, err := unmover(m)
	if err != nil {
		return "", err
	}
	l, err := launch.New(config.Program)
	if err != nil {
		return "", err
	}
	defer l.Close()
	return comparer{l, m, unmove, config.Timeout}.compare(input)
}

type comparer struct {
	launcher *launch.Launcher
	manifest *target.Manifest
	unmove   *strings.Replacer
	timeout  time.Duration
}

// compare alternates the two programs. It reports a difference only if every run of the rewritten
// one has it, in a place where the original's runs all agree. Most inputs need one round.
func (c comparer) compare(input []byte) (what string, err error) {
	var want *pattern
	var got []launch.Outcome
	var crashes []launch.Outcome // of the rewritten program, while the original has had none
	sound := true
	for range rounds {
		original, err := c.run("", input, c.timeout)
		if err != nil || original.Status == exec.TimedOut {
			return "", err
		}
		if want == nil {
			want = newPattern(original)
		} else {
			want.widen(original)
		}
		// A hang costs the whole time-out, so two are evidence enough.
		if len(got) < 2 || got[0].Status != exec.TimedOut {
			rewritten, err := c.run(c.manifest.File(abi.Fast, 0), input, c.timeout+slowdown*original.Duration)
			if err != nil {
				return "", err
			}
			if got = append(got, rewritten); rewritten.Status == exec.Crashed {
				crashes = append(crashes, rewritten)
			}
		}
		if sound = sound && original.Status == exec.Exited; !sound {
			crashes = nil
		}
		if what = want.mismatch(got...); what == "" && crashes == nil {
			return "", nil
		}
	}
	if len(crashes) > 1 { // a good run now and then does not make up for them
		return want.mismatch(crashes[0]), nil
	}
	return what, nil
}

// staleWord matches an argument in a Go traceback that the runtime marks as unreliable. It may be anything
// that was on the stack before, such as an address in the rewritten code.
var staleWord = regexp.MustCompile(`0x[0-9a-f]+\?`)

// run hides the differences that are meant: where the program's file lies, and what its stack held earlier.
func (c comparer) run(file string, input []byte, timeout time.Duration) (launch.Outcome, error) {
	o, err := c.launcher.Run(launch.Options{File: file}, c.launcher.Delivery.Parse(input), timeout)
	o.Stdout = []byte(c.unmove.Replace(string(o.Stdout)))
	o.Stderr = []byte(c.unmove.Replace(string(o.Stderr)))
	o.Stdout, o.Stderr = staleWord.ReplaceAll(o.Stdout, []byte("?")), staleWord.ReplaceAll(o.Stderr, []byte("?"))
	return o, err
}

// unmover turns the rewritten program's path and folder into the original's, as
// the kernel would name them.
func unmover(m *target.Manifest) (*strings.Replacer, error) {
	moved, err := filepath.EvalSymlinks(m.File(abi.Fast, 0))
	if err != nil {
		return nil, err
	}
	original, err := filepath.EvalSymlinks(m.Modules[0].Path)
	return strings.NewReplacer(moved, original, filepath.Dir(moved), filepath.Dir(original)), err
}
