package campaign

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// resume restores what the journal knows, and measures again the saved inputs that it does not.
func (in *intake) resume() error {
	seeds, crashKnown, err := finds.ReplayJournal(in.config.Target.Identity, in.queue, in.faults)
	if err != nil {
		return err
	}
	unknown := slices.DeleteFunc(slices.Clone(in.queue.Archive.Found(workspace.Queue)), func(e workspace.Entry) bool { return seeds[e.ID] != nil })
	in.progress.total.Add(int64(len(unknown)))
	for _, entry := range unknown {
		if seeds[entry.ID], err = in.remeasureSeed(entry, seeds[entry.Parent]); err != nil {
			return err
		}
		in.progress.done.Add(1)
	}
	in.queue.RestoreEffort(corpus.LoadEffort(in.config.Instance))
	for _, entry := range in.queue.Archive.Found(workspace.Crashes) {
		if !crashKnown[entry.ID] || in.config.UntilCrash {
			if err := in.remeasureCrash(entry, crashKnown[entry.ID]); err != nil {
				return err
			}
		}
	}
	return nil
}

// remeasureSeed queues a saved input again. It returns nil for one that now crashes or hangs.
func (in *intake) remeasureSeed(entry workspace.Entry, parent *finds.Seed) (*finds.Seed, error) {
	data, err := in.readSeed(entry.Path)
	if err != nil {
		return nil, err
	}
	from := finds.Origin{Orig: entry.Name}
	if parent != nil {
		from = finds.Origin{Op: "resume", Parent: parent}
	}
	f := finds.Finding{Input: data, From: from}
	if finds.IsSlow(entry) { // its time must not decide the time-out
		if f.Result, err = in.judge.Runner.Trace(data); err != nil {
			return nil, err
		}
		return in.queue.Admit(finds.Candidate{Finding: f, Merit: finds.Given, Saved: &entry})
	}
	// Past calibration's budget, a find is queued as a snapshot sees it.
	quick := parent != nil && !in.clock.InBudget()
	if quick {
		f.Result, err = in.judge.Runner.Survey(data)
	}
	if err == nil && (!quick || f.Status != exec.Exited) {
		f, err = in.traceSeed(data, from)
	}
	if err != nil {
		return nil, err
	}
	if f.Status != exec.Exited {
		return nil, in.judge.Keep(f)
	}
	return in.judge.Admit(finds.Candidate{Finding: f, Merit: finds.Given, Saved: &entry})
}

// remeasureCrash keeps a saved crash from being saved again. One that still
// repeats also ends a campaign that was to run until a crash.
func (in *intake) remeasureCrash(entry workspace.Entry, known bool) error {
	data, _, err := in.read(entry.Path, input.MaxSize) // one that exhausts the stack may be longer than any seed
	if err != nil {
		return err
	}
	verdict, err := in.judge.RecheckCrash(entry.ID, data, known)
	if err == nil && verdict.Crashed && in.config.UntilCrash && !in.faults.Ignores(verdict.Bug) {
		in.config.notef("a crash that was saved earlier still repeats: %s", entry.Path)
		return finds.ErrCrashFound
	}
	return err
}
