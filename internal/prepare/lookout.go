package prepare

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
)

const (
	// restFactor keeps the traced runs to about 3% of one core.
	restFactor = 32
	// headStart is how long they go without rest at first, when finds come fastest.
	headStart = time.Second / 2
	// queuePoll is how often a queue that has been tried whole is looked at again.
	queuePoll = 200 * time.Millisecond
)

// AwaitLibraries tries a running campaign's inputs on the original. It returns the
// path of one that reaches a library that the target lacks, or "" once there is
// nothing to wait for. Queued gives the paths of the queue's entries from the n-th on.
func (t *Target) AwaitLibraries(ctx context.Context, queued func(n int) []string) string {
	manifest, err := target.Open(t.TargetDir())
	// With -f, our runs would overwrite the campaign's input.
	if err != nil || t.choice == nil || !t.choice.CanGrow() || t.Program.InputPath != "" || t.ExecutorName() == executors.Qemu {
		return ""
	}
	var waiting backlog
	for credit, rest := headStart, time.Duration(0); sleep(ctx, rest); {
		waiting.add(queued(waiting.seen))
		path, ok := waiting.next()
		if !ok {
			rest = queuePoll
			continue
		}
		began := time.Now()
		due, err := t.leadsToLibraries(path, manifest)
		if err != nil {
			t.Note("no longer looking for libraries that new inputs reach: %v", err)
			return ""
		}
		if due {
			return path
		}
		credit -= time.Since(began)
		rest, credit = max(0, -credit)*restFactor, max(0, credit)
	}
	return ""
}

// leadsToLibraries reports whether, with this input tried, there are libraries that can be taken in now.
func (t *Target) leadsToLibraries(path string, manifest *target.Manifest) (bool, error) {
	input, err := ReadSeed(path)
	if err != nil {
		return false, nil // the user has deleted it
	}
	if err := t.choice.Try(input); err != nil {
		return false, err
	}
	missing, err := t.missingLibraries(manifest)
	if err != nil || len(missing) == 0 {
		return false, err
	}
	if !t.usedByOthers() {
		return true, nil
	}
	t.Note("%s runs uncovered, since other campaigns share the rewritten program; stop them all and resume, to take it in", strings.Join(missing, ", "))
	return false, t.Save()
}

// TakeIn rewrites the program with the libraries that AwaitLibraries has found
// through the input at path. No campaign may be using the target.
func (t *Target) TakeIn(path string, compare bool) error {
	if err := t.Prepare(); err != nil {
		return err
	}
	if compare {
		if err := t.verify([]string{path}); err != nil {
			return err
		}
	}
	t.tellCoverage()
	return t.Save()
}

// sleep reports false if ctx is done first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// backlog holds the queue's entries that have not been tried.
type backlog struct {
	seen int
	// An entry that took a new edge is the likelier to have led somewhere new.
	pioneers, others []string
}

func (b *backlog) add(paths []string) {
	b.seen += len(paths)
	for _, path := range paths {
		if entry, _ := workspace.ParseName(filepath.Base(path)); entry.NewCov || entry.Orig != "" {
			b.pioneers = append(b.pioneers, path)
		} else {
			b.others = append(b.others, path)
		}
	}
}

// next takes the newest, which inherits what its ancestors reach.
func (b *backlog) next() (path string, ok bool) {
	for _, list := range []*[]string{&b.pioneers, &b.others} {
		if last := len(*list) - 1; last >= 0 {
			path, *list = (*list)[last], (*list)[:last]
			return path, true
		}
	}
	return "", false
}
