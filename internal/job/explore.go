package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"spotfuzz/internal/campaign/explore"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/triage"
)

// exploreInstance is the folder that gets the variants, unless -S names another.
const exploreInstance = "explore"

// explore makes variants of the crash in f.Explore, and prints what they show.
func (f *Fuzz) explore(r prepare.Request) (err error) {
	t, err := r.Borrow()
	if err != nil {
		return err
	}
	converted, err := t.Converter.One(f.Explore)
	if err != nil {
		return err
	}
	defer converted.Remove()
	form := t.Delivery().Form
	crash, cut, err := new(corpus.Buffer).Read(form, converted.Paths[0], input.MaxSize)
	if err != nil {
		return fmt.Errorf("--explore takes one crash file: %w", err)
	}
	if cut {
		return fmt.Errorf("%s is over the limit of %d bytes for an input; cut it down first", f.Explore, input.MaxSize)
	}
	t.Builds.Cover(converted.Paths)
	if err := errors.Join(f.load(), t.Prepare()); err != nil {
		return err
	}
	examiner, err := triage.Options{Unchecked: t.Unchecked, Quick: true}.New(t.Config())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, examiner.Close()) }()
	found, err := examiner.ExamineFirst(form.Bytes(crash))
	if err != nil {
		return err
	}
	if found.Crash == nil {
		return fmt.Errorf("%s does not crash the program, so there is nothing to explore; `spotfuzz replay` shows how it ends", f.Explore)
	}
	config := t.Config()
	config.Program.HeapCheck = config.Program.HeapCheck || found.Crash.Silent()
	executor, err := executors.Start(t.Selected.Name(), config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, executor.Close()) }()

	editor := mutate.NewEditor(mutate.New(f.Config.RandSeed, f.Config.Tokens), form)
	return f.runExplorer(t, explore.Config{
		Crash: crash, Form: form, Fault: faultOf(found.Crash), Executor: executor, RandSeed: f.Config.RandSeed, MaxRuns: f.Config.MaxExecs,
		Timeout: min(max(10*found.Duration, 50*time.Millisecond), max(config.Timeout, 3*found.Duration)),
		Examine: func(in input.Input) (*explore.Fault, error) {
			found, err := examiner.Examine(form.Bytes(in))
			return faultOf(found.Crash), err
		},
		Mutate: func(in, other input.Input) input.Input {
			mutant, _ := editor.Havoc(new(input.Arena), in, other)
			return form.Cut(mutant, f.Config.MaxLen)
		},
		Tell: func(all *explore.Findings) { t.Note("%s", all.Progress()) },
	})
}

// runExplorer keeps the variants as AFL's -C does: in the queue, and among the crashes.
func (f *Fuzz) runExplorer(t *prepare.Target, config explore.Config) (err error) {
	instance := t.Instance(exploreInstance)
	if f.Typed("name") {
		instance = t.Instance(f.Name)
	}
	lock, err := instance.Lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	store, err := corpus.Open(instance)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	config.Keep = func(in input.Input, op string) error {
		_, queueErr := store.Save(workspace.Queue, "op:"+op, config.Form.Bytes(in))
		_, crashErr := store.Save(workspace.Crashes, "op:"+op, config.Form.Bytes(in))
		return errors.Join(queueErr, crashErr)
	}

	ctx, stop := console.UntilInterrupted()
	defer stop()
	if f.Config.MaxTime > 0 {
		ctx, stop = context.WithTimeout(ctx, f.Config.MaxTime)
		defer stop()
	} else if config.MaxRuns == 0 {
		t.Note("exploring until Ctrl-C; -V sets a time")
	}
	findings, err := explore.Run(ctx, config)
	if err != nil {
		return err
	}
	fmt.Print(findings.Text())
	t.Note("the variants are in %s; `spotfuzz triage` explains them", instance.Path(workspace.Crashes))
	return os.WriteFile(filepath.Join(instance.Dir, "findings.txt"), []byte(findings.Text()), 0o644)
}

// faultOf returns nil for nil.
func faultOf(c *triage.Crash) *explore.Fault {
	if c == nil {
		return nil
	}
	f := &explore.Fault{Bug: c.ID, Title: c.Title(), Severity: string(c.Severity), Site: c.Site.String(), Measures: map[explore.Measure]int64{}}
	switch {
	case c.Heap != nil && c.Heap.Size > 0:
		f.Measures[explore.Offset] = c.Heap.Offset
	case c.Address != nil:
		f.Measures[explore.Address] = int64(*c.Address)
	}
	if c.Size != 0 {
		f.Measures[explore.Size] = int64(c.Size)
	}
	if c.Value != nil {
		f.Measures[explore.Value] = int64(*c.Value)
	}
	return f
}
