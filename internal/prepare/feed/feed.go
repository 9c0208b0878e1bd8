// Package feed finds out whether, and how, a program takes its input.
package feed

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/launch"
)

// Starter starts the executor that the campaign will use.
type Starter func(exec.Config) (exec.Executor, error)

// evidence is how sure we are that a program reads its input.
type evidence uint8

const (
	ignores evidence = iota
	unclear          // it crashed or hung first, or could not be watched
	reads
)

// trial is what one command line did.
type trial struct {
	evidence
	edges   int
	printed string
}

// Discover returns the command line with which config's program reads its input:
// as it is, for stdin, or with a file argument added.
func Discover(config exec.Config, start Starter) ([]string, error) {
	onStdin, err := try(config, start)
	if err != nil || onStdin.evidence == reads {
		return config.Program.Args, err
	}
	withFile := config
	withFile.Program.Args = append(slices.Clone(config.Program.Args), "@@")
	asFile, err := try(withFile, start)
	switch {
	case err != nil:
		return nil, err
	case asFile.evidence == ignores && onStdin.evidence == ignores:
		return nil, fmt.Errorf("%s ignores its input, on stdin and as a file argument%s\n"+
			"Give its whole command line, with @@ for the input's path: spotfuzz fuzz -- %s OPTIONS @@",
			config.Program.Args[0], asFile.printed, safetext.Shell(config.Program.Args[0]))
	case asFile.evidence > onStdin.evidence || asFile.evidence == onStdin.evidence && asFile.edges > onStdin.edges:
		return withFile.Program.Args, nil
	}
	return config.Program.Args, nil
}

// Check fails if config's program plainly ignores its input.
func Check(config exec.Config, start Starter) error {
	if config.Program.InputArg {
		return nil // nothing shows whether an argument is read
	}
	t, err := try(config, start)
	if err != nil || t.evidence != ignores {
		return err
	}
	cause, fix := "never opens the input file", "Check its options; if it reads stdin, leave out @@ and -f, and if it wants a file name ending, give -e"
	if launch.OnStdin(config.Program) {
		cause, fix = "never reads stdin", "If it takes a file, put @@ where the file's path goes, or give the fixed path with -f; if it is a server or a client, --port names its socket"
	}
	return fmt.Errorf("`%s` ignores its input: it %s%s\n%s", safetext.Shell(config.Program.Args...), cause, t.printed, fix)
}

// probes differ in all that a program is likely to look at first.
var probes = [][]byte{
	[]byte("name = 1\n"), {}, {0}, bytes.Repeat([]byte{0xff}, 70), bytes.Repeat([]byte("<a b=\"1\">\n"), 500),
}

func try(config exec.Config, start Starter) (trial, error) {
	t := watch(config)
	if t.evidence == reads {
		return t, nil
	}
	// Mapping stdin leaves no event, and another architecture's program does not run by itself.
	executor, err := start(config)
	if err != nil {
		return t, err
	}
	var first exec.Result
	for i, probe := range probes {
		r, err := executor.Trace(probe)
		if err != nil {
			return t, errors.Join(err, executor.Close())
		}
		if t.edges = max(t.edges, len(r.Hits)); i == 0 {
			first = r
		}
		if r.Status == exec.TimedOut {
			t.evidence = unclear
			break
		}
		if r.Path != first.Path || r.ExitCode != first.ExitCode {
			t.evidence = reads
			break
		}
	}
	return t, executor.Close()
}

// watch runs the original and asks the kernel whether it touched the input.
func watch(config exec.Config) trial {
	l, err := launch.New(config.Program)
	if err != nil {
		return trial{evidence: unclear}
	}
	defer func() { _ = l.Close() }()
	events, err := l.WatchInput(unix.IN_OPEN | unix.IN_ACCESS)
	if err != nil {
		return trial{evidence: unclear}
	}
	// Closing waits some 10 ms for the kernel's readers.
	defer func() { go events.Close() }()
	outcome, err := l.Run(launch.Options{}, probes[0], config.Timeout)
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(events.Fd()), Events: unix.POLLIN}}, 0); n > 0 {
		return trial{evidence: reads}
	}
	if err != nil || outcome.Status != exec.Exited {
		return trial{evidence: unclear}
	}
	return trial{printed: Quote(append(outcome.Stderr, outcome.Stdout...))}
}

// Quote shows the start of what a program printed, which is often its usage.
func Quote(output []byte) string {
	const lines, width = 3, 200
	text := strings.TrimSpace(string(output))
	if text == "" {
		return "."
	}
	quoted := ". It printed:"
	all := strings.SplitN(text, "\n", lines+1)
	for _, line := range all[:min(len(all), lines)] {
		quoted += "\n  " + line[:min(len(line), width)]
	}
	return quoted
}
