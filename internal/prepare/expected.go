package prepare

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/messages"
	"spotfuzz/internal/triage"
)

// expectFaults finds out which faults the program makes by design, from the seeds that the user has given now or earlier.
func (t *Target) expectFaults(seeds []string) error {
	if len(seeds) == 0 {
		queue, err := t.Instance(t.instance).Entries(workspace.Queue)
		if err != nil {
			return err
		}
		for _, entry := range queue {
			if entry.Orig != "" {
				seeds = append(seeds, entry.Path)
			}
		}
	}
	const slowStart = 3 * time.Second
	config := t.Config()
	config.Timeout = max(config.Timeout, slowStart)
	config.Program.HeapCheck = false
	t.Expected = nil
	examiner, err := triage.Options{Unchecked: true}.New(config)
	if err != nil {
		return nil //nolint:nilerr // what starts the program next will say why
	}
	defer examiner.Close()
	blanks := []string{corpus.DefaultSeed, string(messages.Blank.Append(nil, 1<<10))}
	t.Expected, _ = examiner.Expect(func(yield func([]byte) bool) { // where ptrace is forbidden, fuzzing still works
		for _, path := range seeds {
			// A seed that we have made up says nothing of the program's design.
			if seed, err := ReadSeed(path); err == nil && !slices.Contains(blanks, string(seed)) && !yield(seed) {
				return
			}
		}
	})
	return nil
}

func (t *Target) tellExpected() {
	for _, f := range t.Expected {
		if f.Handled {
			t.Note("the program catches %s by design, so a fault that its handler at %s jumps out of is no crash", unix.SignalName(f.Signal), f.Place)
		} else {
			t.Note("a child dies of %s at %s whatever the input, and its parent goes on, so that is no crash", unix.SignalName(f.Signal), f.Place)
		}
	}
}
