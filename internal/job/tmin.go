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
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage"
)

// Tmin shrinks the input in from into the new file to. At Ctrl-C it saves the best so far.
func Tmin(t *prepare.Target, from, to string, edgesOnly bool) error {
	converted, err := t.Converter.One(from)
	if err != nil {
		return err
	}
	defer converted.Remove()
	form := t.Delivery().Form
	in, cut, err := new(corpus.Buffer).Read(form, converted.Paths[0], input.MaxSize)
	if err != nil {
		return fmt.Errorf("cannot read the input: %w", err)
	}
	if cut {
		return fmt.Errorf("%s is over the limit of %d bytes for an input; cut it down first", from, input.MaxSize)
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
	small, kept, err := shrinkInput(ctx, t, form, in, edgesOnly)
	if errors.Is(err, context.Canceled) {
		t.Note("stopped early, so the result could be smaller")
	} else if err != nil {
		return err
	}
	small = t.Delivery().Clean(small)
	if _, err := out.Write(form.Bytes(small)); err != nil {
		return err
	}
	if err := out.CloseAtomicallyReplace(); err != nil {
		return err
	}
	if had := form.CountExtras(in); had > len(form.Files) {
		t.Note("%s has %d of the %d extra parts", to, form.CountExtras(small), had)
	}
	if form.List {
		t.Note("%s has %d of the %d %ss", to, len(form.Main(small).Parts), len(form.Main(in).Parts), form.Kind)
	}
	if size, had := form.Size(small), form.Size(in); size > had {
		t.Note("%s has %d bytes, since it is now well formed, and the same %s", to, size, kept)
	} else {
		t.Note("%s has %d of the %d bytes, and the same %s", to, size, had, kept)
	}
	return nil
}

// shrinkInput also says what it has kept.
func shrinkInput(ctx context.Context, t *prepare.Target, form input.Form, in input.Input, edgesOnly bool) (small input.Input, kept string, err error) {
	if t.Program.HeapCheck {
		if err := t.PrepareChecks(); err != nil {
			return in, "", err
		}
	}
	examiner, err := triage.Options{Unchecked: t.Unchecked, Quick: true}.New(t.Config())
	if err != nil {
		return in, "", err
	}
	defer func() { err = errors.Join(err, examiner.Close()) }()
	want, err := examiner.ExamineFirst(form.Bytes(in))
	if err != nil {
		return in, "", err
	}
	same := func(in input.Input) (bool, error) {
		got, err := examiner.Examine(form.Bytes(in))
		return got.Status == want.Status && (want.Crash == nil || got.Crash != nil && got.Crash.ID == want.Crash.ID), err
	}
	switch {
	case want.Crash != nil:
		kept = "bug: " + want.Crash.Title()
	case want.Status == exec.TimedOut:
		kept = "time-out"
	default:
		executor, err := t.Start()
		if err != nil {
			return in, "", err
		}
		defer func() { _ = executor.Close() }()
		if same, err = shrink.SameCoverage(executor, in, edgesOnly); err != nil {
			return in, "", err
		}
		kept = "coverage"
	}
	if repeats, err := same(in); err != nil {
		return in, "", err
	} else if !repeats {
		return in, "", fmt.Errorf("a second run of the input does not give the same %s; make the program repeatable, or for coverage try --edges-only", kept)
	}
	advance, finish := t.Progress("shrinking")
	defer finish()
	small, err = shrink.Input(form, in, advance, func(in input.Input) (bool, error) {
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		return same(in)
	})
	return small, kept, err
}
