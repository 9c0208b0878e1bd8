package finds

import (
	"os"
	"time"

	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// Past is what a resumed campaign goes on from.
type Past struct {
	Time                          time.Duration
	Runs                          uint64
	cycles, dryCycles, imported   int
	lastFind, lastCrash, lastHang time.Time
}

// LoadPast reads an instance's statistics, if it has any.
func LoadPast(in workspace.Instance, store *corpus.Store) Past {
	saved, _ := in.Stats()
	p := Past{
		Time:      time.Duration(saved.Number("run_time")) * time.Second,
		Runs:      uint64(saved.Number("execs_done")),
		cycles:    int(saved.Number("cycles_done")),
		dryCycles: int(saved.Number("cycles_wo_finds")),
		imported:  int(saved.Number("corpus_imported")),
		lastFind:  saved.Time("last_find"), lastCrash: saved.Time("last_crash"), lastHang: saved.Time("last_hang"),
	}
	// After a kill the names are newer than the statistics, and time must not run backwards.
	for _, e := range store.Found(workspace.Queue) {
		p.Time, p.Runs = max(p.Time, e.Time), max(p.Runs, e.Execs)
	}
	return p
}

// ReplayJournal restores what the journal knows of the program with this identity. It returns the seeds and the crashes, by id.
func ReplayJournal(identity string, q *Queue, f *Faults) (seeds map[int]*Seed, crashKnown map[int]bool, err error) {
	seeds, crashKnown = map[int]*Seed{}, map[int]bool{}
	restore := func(r *corpus.Record, entry workspace.Entry) {
		switch r.Kind {
		case corpus.Calibrated:
			info, err := os.Stat(entry.Path)
			if err == nil && seeds[r.ID] == nil {
				seeds[r.ID] = q.enter(entry, int(info.Size()), r)
			}
		case corpus.Profiled:
			if s := seeds[r.ID]; s != nil && !s.profiled {
				q.setProfile(s, r.Profile)
			}
		case corpus.Unstable:
			for _, hit := range r.Hits {
				q.Reached.addUnstable(hit.Edge)
			}
		case corpus.Crash:
			crashKnown[r.ID] = true
			f.Remember(r)
		case corpus.Hang, corpus.Unconfirmed:
			f.Remember(r)
		}
	}
	err = q.Archive.write(func(store *corpus.Store) error { return store.Replay(identity, restore) })
	return seeds, crashKnown, err
}
