package finds

import (
	"time"

	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// merit is why an input should join the queue.
type merit uint8

const (
	AddsCoverage merit = iota // it joins only if it still does when its turn to be saved comes
	RaisesPeak                // it takes more edges in all than any seed
	Given                     // it is a seed file, or already in the queue's folder
)

// Candidate is a calibrated input that asks to join the queue.
type Candidate struct {
	Finding
	Merit merit
	// Finder is credited with the find. It is nil for a given input.
	Finder *ledger.Account
	// Saved is the input's file, if an earlier session wrote one.
	Saved *workspace.Entry
}

// CanBeSeed rules out the empty input: it has no byte to change, AFL++ skips it,
// and in a queue it looks like a write that failed. It is still run, and may crash.
func (q *Queue) CanBeSeed(in input.Input) bool { return q.Form.Size(in) > 0 || in.Settings() > 0 }

// Admit is the one way into the queue: it saves, logs and schedules an input.
// It returns nil if another worker has meanwhile queued the same coverage.
func (q *Queue) Admit(c Candidate) (admitted *Seed, err error) {
	err = q.Archive.write(func(store *corpus.Store) error {
		novelty := q.Reached.Judge(c.Hits)
		if c.Merit == AddsCoverage && novelty == coverage.Known {
			return nil
		}
		entry, err := q.fileOf(store, c, novelty)
		if err != nil {
			return err
		}
		record := &corpus.Record{Kind: corpus.Calibrated, ID: entry.ID, Depth: c.From.depth(), Hits: c.Hits, Time: c.Duration, Path: c.Path}
		if q.Form.StartsEarly() { // otherwise a run's own command comes of its data, which mutants change
			record.Skipped = c.Duration - c.Cost()
		}
		admitted = q.enter(entry, q.Form.Size(c.Input), record)
		q.credit(c, novelty)
		if c.From.IsUrgent && !IsSlow(entry) && !q.schedule.Exact() {
			q.hurry(admitted)
		}
		return store.Log(record)
	})
	return admitted, err
}

// fileOf saves a candidate, unless it has a file.
func (q *Queue) fileOf(store *corpus.Store, c Candidate, novelty coverage.Novelty) (workspace.Entry, error) {
	if c.Saved != nil {
		return *c.Saved, nil
	}
	description := c.From.describe(q.Accounts.Age())
	switch {
	case c.Merit == RaisesPeak:
		description += ",+max"
	case c.Merit == AddsCoverage && novelty == coverage.NewEdge && c.From.Orig == "":
		description += ",+cov"
	}
	return store.Save(workspace.Queue, description, q.Archive.stored(workspace.Queue, c.Input))
}

func (q *Queue) credit(c Candidate, novelty coverage.Novelty) {
	if c.Finder == nil {
		return
	}
	q.Accounts.CountFind(c.Finder, novelty == coverage.NewEdge)
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.From.Peer != "" {
		q.imported++
	}
	q.lastFind, q.cycleOfLastFind = time.Now(), q.cycles()
}

// enter schedules a saved input. Besides Admit, only the replay of what that logged calls it.
func (q *Queue) enter(entry workspace.Entry, size int, r *corpus.Record) *Seed {
	s := &Seed{ID: entry.ID, Parent: q.byID(entry.Parent), Path: entry.Path, depth: r.Depth, RunTime: r.Time - r.Skipped, WholeTime: r.Time, Trace: r.Path}
	if q.entered != nil {
		defer q.entered(entry, r.Hits)
	}
	if IsSlow(entry) {
		q.Slow.add(s, r.Hits)
		return s
	}
	q.Reached.add(r.Hits)
	s.Pioneer = entry.NewCov || s.Parent == nil
	scheduled := sched.Seed{Size: size, Time: s.RunTime, Depth: r.Depth, Path: r.Path, Hits: r.Hits}
	if s.Parent != nil {
		scheduled.Mutant, scheduled.Parent = true, s.Parent.Index
		scheduled.Random = entry.Op == ledger.HavocName || entry.Op == SpliceName
	}
	q.mu.Lock()
	start := time.Now()
	s.Index = q.schedule.Add(scheduled)
	q.seeds, q.maxDepth = append(q.seeds, s), max(q.maxDepth, r.Depth)
	q.Aim.add(entry.Path, r.Hits)
	q.mu.Unlock()
	q.Accounts.Charge(q.Accounts.Scheduling, time.Since(start)) // so that the model's whole cost shows in one place
	return s
}
