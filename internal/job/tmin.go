package job

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/messages"
	"spotfuzz/internal/triage"
)

// Tmin shrinks the input in from into the new file to. At Ctrl-C it saves the best so far.
func Tmin(t *prepare.Target, from, to string, edgesOnly bool) error {
	converted, err := t.Converter.One(from)
	if err != nil {
		return err
	}
	defer converted.Remove()
	input, cut, err := corpus.ReadInput(nil, converted.Paths[0], exec.MaxLongInput)
	if err != nil {
		return fmt.Errorf("cannot read the input: %w", err)
	}
	if cut {
		return fmt.Errorf("%s is over the limit of %d bytes for an input; cut it down first", from, exec.MaxLongInput)
	}
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way; name a new file for the result", to)
	}
	// Made now, so that a bad path shows before the work and not after.
	out, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)), renameio.WithPermissions(0o644))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", to, err)
	}
	defer func() { _ = out.Cleanup() }()
	ctx, stop := console.UntilInterrupted()
	defer stop()

	t.Builds.Cover(converted.Paths[:1])
	small, kept, err := shrinkInput(ctx, t, input, edgesOnly)
	if errors.Is(err, context.Canceled) {
		t.Note("stopped early, so the result could be smaller")
	} else if err != nil {
		return err
	}
	if _, err := out.Write(small); err != nil {
		return err
	}
	if err := out.CloseAtomicallyReplace(); err != nil {
		return err
	}
	if t.Program.Socket != "" {
		t.Note("%s has %d of the %d messages", to, len(messages.Parse(nil, small)), len(messages.Parse(nil, input)))
	}
	t.Note("%s has %d of the %d bytes, and the same %s", to, len(small), len(input), kept)
	return nil
}

// shrinkInput also says what it has kept.
func shrinkInput(ctx context.Context, t *prepare.Target, input []byte, edgesOnly bool) (small []byte, kept string, err error) {
	if t.Program.HeapCheck {
		if err := t.PrepareChecks(); err != nil {
			return nil, "", err
		}
	}
	examiner, err := triage.Options{Unchecked: t.Unchecked, Quick: true}.New(t.Config())
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, examiner.Close()) }()
	want, err := examiner.ExamineFirst(input)
	if err != nil {
		return nil, "", err
	}
	same := func(input []byte) (bool, error) {
		got, err := examiner.Examine(input)
		return got.Status == want.Status && (want.Crash == nil || got.Crash != nil && got.Crash.ID == want.Crash.ID), err
	}
	switch {
	case want.Crash != nil:
		kept = "bug: " + want.Crash.Title()
	case want.Status == exec.TimedOut:
		kept = "time-out"
	default:
		if err := t.Prepare(); err != nil {
			return nil, "", err
		}
		executor, err := executors.StartOld(t.Selected.Name(), t.Config())
		if err != nil {
			return nil, "", err
		}
		defer func() { _ = executor.Close() }()
		if same, err = shrink.SameCoverage(executor, input, edgesOnly); err != nil {
			return nil, "", err
		}
		kept = "coverage"
	}
	if repeats, err := same(input); err != nil {
		return nil, "", err
	} else if !repeats {
		return nil, "", fmt.Errorf("a second run of the input does not give the same %s; make the program repeatable, or for coverage try --edges-only", kept)
	}
	advance, finish := t.Progress("shrinking")
	defer finish()
	reduce := shrink.Watched
	if t.Program.Socket != "" {
		reduce = shrink.List
	}
	small, err = reduce(input, advance, func(input []byte) (bool, error) {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		return same(input)
	})
	return small, kept, err
}
