package campaign

import (
	"os"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// resume restores what the journal knows, and measures again the saved inputs that it does not.
func (in *intake) resume() error {
	seeds, crashKnown, err := in.replayJournal()
	if err != nil {
		return err
	}
	unknown := slices.DeleteFunc(slices.Clone(in.queue.archive.found(workspace.Queue)), func(e workspace.Entry) bool { return seeds[e.ID] != nil })
	in.queue.intake.add(0, len(unknown))
	for _, entry := range unknown {
		if seeds[entry.ID], err = in.remeasureSeed(entry, seeds[entry.Parent]); err != nil {
			return err
		}
		in.queue.intake.add(1, 0)
	}
	in.queue.restoreEffort(corpus.LoadEffort(in.config.Instance))
	for _, entry := range in.queue.archive.found(workspace.Crashes) {
		if !crashKnown[entry.ID] || in.config.UntilCrash {
			if err := in.remeasureCrash(entry, crashKnown[entry.ID]); err != nil {
				return err
			}
		}
	}
	return nil
}

// replayJournal returns the seeds and the crashes that it restored, by id.
func (in *intake) replayJournal() (seeds map[int]*seed, crashKnown map[int]bool, err error) {
	seeds, crashKnown = map[int]*seed{}, map[int]bool{}
	restore := func(r *corpus.Record, entry workspace.Entry) {
		switch r.Kind {
		case corpus.Calibrated:
			info, err := os.Stat(entry.Path)
			if err == nil && seeds[r.ID] == nil {
				seeds[r.ID] = in.queue.enter(entry, int(info.Size()), r)
			}
		case corpus.Profiled:
			if s := seeds[r.ID]; s != nil && !s.profiled {
				in.queue.setProfile(s, r.Profile)
			}
		case corpus.Unstable:
			for _, hit := range r.Hits {
				in.queue.reached.addUnstable(hit.Edge)
			}
		case corpus.Crash:
			crashKnown[r.ID] = true
			in.faults.remember(r)
		case corpus.Hang, corpus.Unconfirmed:
			in.faults.remember(r)
		}
	}
	err = in.queue.archive.write(func(store *corpus.Store) error { return store.Replay(in.config.Target.Identity, restore) })
	return seeds, crashKnown, err
}

// remeasureSeed queues a saved input again. It returns nil for one that now crashes or hangs.
func (in *intake) remeasureSeed(entry workspace.Entry, parent *seed) (*seed, error) {
	data, err := in.readSeed(entry.Path)
	if err != nil {
		return nil, err
	}
	from := origin{orig: entry.Name}
	if parent != nil {
		from = origin{op: "resume", parent: parent}
	}
	f := finding{input: data, from: from}
	if isSlow(entry) { // its time must not decide the time-out
		if f.Result, err = in.runner.trace(data); err != nil {
			return nil, err
		}
		return in.queue.admit(f.asSlow(candidate{merit: given, saved: &entry}))
	}
	// Past calibration's budget, a find is queued as a snapshot sees it.
	quick := parent != nil && !in.clock.inBudget()
	if quick {
		f.Result, err = in.runner.survey(data)
	}
	if err == nil && (!quick || f.Status != exec.Exited) {
		f, err = in.traceSeed(data, from)
	}
	if err != nil {
		return nil, err
	}
	if f.Status != exec.Exited {
		return nil, in.judge.keep(f)
	}
	return in.judge.admit(f, candidate{merit: given, saved: &entry})
}

// remeasureCrash keeps a saved crash from being saved again. One that still
// repeats also ends a campaign that was to run until a crash.
func (in *intake) remeasureCrash(entry workspace.Entry, known bool) error {
	data, _, err := in.read(entry.Path)
	if err != nil {
		return err
	}
	in.runner.post.exempt(data)
	traced, err := in.runner.trace(data)
	if err != nil {
		return err
	}
	if traced.Status != exec.Crashed { // it may come late, or on the original alone
		traced.Hits = nil
	}
	verdict := in.confirmer.confirm(data)
	if !verdict.Crashed {
		return nil
	}
	if !known {
		record := &corpus.Record{Kind: corpus.Crash, ID: entry.ID, Signal: int(traced.Signal), Hits: traced.Hits, Text: verdict.Bug}
		in.faults.remember(record)
		err = in.faults.archive.log(record)
	}
	if err == nil && in.config.UntilCrash && !in.faults.ignores(verdict.Bug) {
		in.config.notef("a crash that was saved earlier still repeats: %s", entry.Path)
		return ErrCrashFound
	}
	return err
}
