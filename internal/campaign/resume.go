package campaign

import (
	"os"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// resume restores what the journal knows, and measures again the saved inputs that it does not.
func (w *worker) resume(in *intake) error {
	indexOf, crashKnown, err := w.replayJournal()
	if err != nil {
		return err
	}
	for _, entry := range w.store.Found(workspace.Queue) {
		if _, known := indexOf[entry.ID]; !known {
			if err := w.remeasureSeed(in, entry, indexOf); err != nil {
				return err
			}
		}
	}
	effort := corpus.LoadEffort(w.config.Instance)
	w.locked(func() {
		for index, s := range w.seeds {
			if s.Effort = effort[s.id]; s.Runs > 0 {
				w.queue.MarkFuzzed(index, max(s.Turns, 1))
			}
		}
	})
	for _, entry := range w.store.Found(workspace.Crashes) {
		if !crashKnown[entry.ID] || w.config.UntilCrash {
			if err := w.remeasureCrash(entry, crashKnown[entry.ID]); err != nil {
				return err
			}
		}
	}
	return nil
}

// replayJournal returns the queue's index of each entry that it restored, and the crashes that it did.
func (c *Campaign) replayJournal() (indexOf map[int]int, crashKnown map[int]bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	indexOf, crashKnown = map[int]int{}, map[int]bool{}
	err = c.store.Replay(c.config.Target.Identity, func(r *corpus.Record, entry workspace.Entry) {
		index, queued := indexOf[r.ID]
		switch r.Kind {
		case corpus.Calibrated:
			if info, err := os.Stat(entry.Path); err == nil && !queued {
				indexOf[r.ID] = len(c.seeds)
				c.schedule(entry, int(info.Size()), r)
			}
		case corpus.Profiled:
			if queued && !c.seeds[index].profiled {
				c.setProfile(index, r.Profile)
			}
		case corpus.Unstable:
			for _, hit := range r.Hits {
				c.coverage.AddUnstable([]uint32{hit.Edge})
			}
		case corpus.Crash:
			crashKnown[r.ID] = true
			c.remember(r)
		default:
			c.remember(r)
		}
	})
	return indexOf, crashKnown, err
}

func (w *worker) remeasureSeed(in *intake, entry workspace.Entry, indexOf map[int]int) error {
	data, err := w.readSeed(in, entry.Path)
	if err != nil {
		return err
	}
	from := origin{orig: entry.Name}
	if parent, ok := indexOf[entry.Parent]; ok {
		from = origin{op: "resume", parent: w.seeds[parent]}
	}
	f, err := w.traceSeed(in, data, from)
	if err != nil {
		return err
	}
	if f.Status != exec.Exited {
		return w.keep(w.doing, f)
	}
	record, err := w.calibrate(f)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	indexOf[entry.ID] = len(w.seeds)
	return w.enqueue(entry, len(data), record)
}

// remeasureCrash keeps a saved crash from being saved again. One that still
// repeats also ends a campaign that was to run until a crash.
func (w *worker) remeasureCrash(entry workspace.Entry, known bool) error {
	data, err := w.readSeed(new(intake), entry.Path)
	if err != nil {
		return err
	}
	traced, err := w.trace(data)
	if err != nil || traced.Status != exec.Crashed {
		return err
	}
	verdict := w.replayOnOriginal(data)
	if !verdict.Crashed {
		return nil
	}
	if !known {
		record := &corpus.Record{Kind: corpus.Crash, ID: entry.ID, Signal: int(traced.Signal), Hits: traced.Hits, Text: verdict.Bug}
		w.locked(func() { w.remember(record); err = w.store.Log(record) })
	}
	if err == nil && w.config.UntilCrash {
		w.notef("a crash that was saved earlier still repeats: %s", entry.Path)
		return ErrCrashFound
	}
	return err
}
