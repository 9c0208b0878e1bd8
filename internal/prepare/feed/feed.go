// Package feed finds out whether, and how, a program takes its input.
package feed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
)

// Starter starts the executor that the campaign will use.
type Starter func(exec.Config) (exec.Executor, error)

// reading is how sure we are that a program reads its input.
type reading uint8

const (
	ignores reading = iota
	unclear         // it crashed or hung first, or could not be watched
	reads
)

// trial is what one command line did.
type trial struct {
	reading
	edges   int
	printed string
	// failure is set if it gave up before it read anything.
	failure *failure
}

// Discover returns the command line with which config's program reads its input:
// as it is, for stdin, or with a file argument added.
func Discover(config exec.Config, start Starter) ([]string, error) {
	onStdin, err := try(config, start, nil)
	if err != nil || onStdin.reading == reads {
		return config.Program.Args, err
	}
	withFile := config
	withFile.Program.Args = append(slices.Clone(config.Program.Args), "@@")
	asFile, err := try(withFile, start, nil)
	switch {
	case err != nil:
		return nil, err
	case asFile.reading == ignores && onStdin.reading == ignores && asFile.failure != nil && asFile.failure.hasCause():
		return nil, errors.New(asFile.failure.describe(""))
	case asFile.reading == ignores && onStdin.reading == ignores:
		return nil, fmt.Errorf("%s ignores its input, on stdin and as a file argument%s\n"+
			"Give its whole command line, with @@ for the input's path: spotfuzz fuzz -- %s OPTIONS @@",
			config.Program.Args[0], asFile.printed, safetext.Shell(config.Program.Args[0]))
	case asFile.reading > onStdin.reading || asFile.reading == onStdin.reading && asFile.edges > onStdin.edges:
		return withFile.Program.Args, nil
	}
	return config.Program.Args, nil
}

// Check fails if config's program plainly ignores its input, or gives up before
// it has read any. It warns if the program may have refused the seed for its size.
func Check(config exec.Config, start Starter, seed []byte) (warning string, _ error) {
	unread := delivery.For(config.Program).Unread
	if unread.Cause == "" {
		return "", nil // there is no file to watch
	}
	t, err := try(config, start, seed)
	if err != nil || t.reading == reads || t.reading == unclear && t.failure == nil {
		return "", err
	}
	switch {
	case t.reading == unclear:
		return t.failure.describe(unread.Fix), nil
	case t.failure != nil:
		return "", errors.New(t.failure.describe("It " + unread.Cause + ". " + unread.Fix))
	}
	return "", fmt.Errorf("`%s` ignores its input: it %s%s\n%s", safetext.Shell(config.Program.Args...), unread.Cause, t.printed, unread.Fix)
}

// probes differ in all that a program is likely to look at first.
var probes = [][]byte{
	[]byte("name = 1\n"), {}, {0}, bytes.Repeat([]byte{0xff}, 70), bytes.Repeat([]byte("<a b=\"1\">\n"), 500),
}

func try(config exec.Config, start Starter, seed []byte) (trial, error) {
	t, inputs := watch(config, probes[0]), probes
	if t.reading != reads && len(seed) > 0 {
		t, inputs = watch(config, seed), append([][]byte{seed}, probes...)
	}
	if t.reading == reads {
		return t, nil
	}
	// Compare coverage instead: inotify does not report mmap, and another architecture's program runs only under the executor.
	var first *exec.Result
	err := traceEach(config, start, inputs, func(r exec.Result) bool {
		t.edges, first = max(t.edges, len(r.Hits)), cmp.Or(first, &r)
		switch {
		case r.Status == exec.TimedOut:
			t.reading = unclear
		case r.Path != first.Path || r.ExitCode != first.ExitCode || t.failure != nil && r.Status == exec.Exited && r.ExitCode == 0:
			t.reading = reads
		default:
			return true
		}
		return false
	})
	return t, err
}

// traceEach runs each input in a fresh process, for as long as use returns true.
func traceEach(config exec.Config, start Starter, inputs [][]byte, use func(exec.Result) bool) error {
	executor, err := start(config)
	if err != nil {
		return err
	}
	form := delivery.For(config.Program).Form
	for _, stored := range inputs {
		response, err := executor.Run(exec.Trace(form.Parse(nil, stored)))
		if err != nil || !use(response.Last()) {
			return errors.Join(err, executor.Close())
		}
	}
	return executor.Close()
}

// VaryingEdges counts the edges that some of the inputs, or of a few others, take and some do not.
func VaryingEdges(config exec.Config, start Starter, inputs [][]byte) (int, error) {
	const enough = 3 // of the inputs; each run may be slow
	return EdgesBetween(config, start, slices.Concat(inputs[:min(len(inputs), enough)], probes))
}

// EdgesBetween counts the edges that some of the inputs take and some do not.
func EdgesBetween(config exec.Config, start Starter, inputs [][]byte) (varying int, err error) {
	takers := map[uint32]int{}
	err = traceEach(config, start, inputs, func(r exec.Result) bool {
		for _, hit := range r.Hits {
			takers[hit.Edge]++
		}
		return true
	})
	for _, n := range takers {
		if n < len(inputs) {
			varying++
		}
	}
	return varying, err
}

// watch runs the original and asks the kernel whether it touched the input.
func watch(config exec.Config, input []byte) trial {
	var options launch.Options
	l, _, err := emulator.Launch(config.Program, &options)
	if err != nil {
		return trial{reading: unclear}
	}
	defer func() { _ = l.Close() }()
	events, err := l.WatchInput(unix.IN_OPEN | unix.IN_ACCESS)
	if err != nil {
		return trial{reading: unclear}
	}
	// Closing waits some 10 ms for the kernel's readers.
	defer func() { go events.Close() }()
	outcome, err := l.Run(options, l.Delivery.Parse(input), config.Timeout)
	seen := happened(events)
	switch ended := err == nil && outcome.Status != exec.TimedOut; {
	case seen&unix.IN_ACCESS != 0, seen != 0 && (!ended || outcome.Status == exec.Exited && outcome.ExitCode == 0):
		return trial{reading: reads}
	case !ended:
		return trial{reading: unclear}
	}
	t := trial{printed: Quote(append(outcome.Stderr, outcome.Stdout...))}
	if outcome.Status == exec.Exited && outcome.ExitCode == 0 {
		return t
	}
	// Only a tracer sees the input mapped or measured, and what else went wrong. Some programs refuse to be traced.
	outset, err := evidence.Watch(config.Program, input)
	switch {
	case outset.Reads, seen != 0 && !outset.Opens:
		t.reading = reads
	case err != nil && outcome.Status == exec.Crashed:
		t.reading = unclear
	case err == nil:
		if t.failure = (&failure{config.Program, outcome, outset}); !t.failure.certain() {
			t.reading = unclear
		}
	}
	return t
}

// happened merges the masks of the events that are waiting.
func happened(events *os.File) (mask uint32) {
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(events.Fd()), Events: unix.POLLIN}}, 0); n <= 0 {
		return 0
	}
	// Events on one file have no name, and equal ones in a row are merged.
	const size, maskAt = unix.SizeofInotifyEvent, 4
	buffer := make([]byte, 256*size)
	n, _ := events.Read(buffer)
	for event := range slices.Chunk(buffer[:n], size) {
		mask |= binary.NativeEndian.Uint32(event[maskAt:])
	}
	return mask & (unix.IN_OPEN | unix.IN_ACCESS)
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
