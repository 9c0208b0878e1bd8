package finds

import (
	"os"

	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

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
