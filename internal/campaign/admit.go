package campaign

import (
	"time"

	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/sched"
)

// merit is why an input should join the queue.
type merit uint8

const (
	addsCoverage merit = iota // it joins only if it still does when its turn to be saved comes
	raisesPeak                // it takes some edge more often than any seed
	given                     // it is a seed file, or already in the queue's folder
)

// candidate is a calibrated input that asks to join the queue.
type candidate struct {
	input  []byte
	from   origin
	record *corpus.Record
	merit  merit
	// finder is credited with the find. It is nil for a given input.
	finder *account
	// saved is the input's file, if an earlier session wrote one.
	saved *workspace.Entry
}

// canBeSeed rules out the empty input: it has no byte to change, AFL++ skips it,
// and in a queue it looks like a write that failed. It is still run, and may crash.
func canBeSeed(input []byte) bool { return len(input) > 0 }

// admit is the one way into the queue: it saves, logs and schedules an input.
// It returns nil if another worker has meanwhile queued the same coverage.
func (q *queue) admit(c candidate) (admitted *seed, err error) {
	err = q.archive.write(func(store *corpus.Store) error {
		novelty := q.reached.judge(c.record.Hits)
		if c.merit == addsCoverage && novelty == coverage.Known {
			return nil
		}
		entry, err := q.fileOf(store, c, novelty)
		if err != nil {
			return err
		}
		c.record.ID = entry.ID
		admitted = q.enter(entry, len(c.input), c.record)
		q.credit(c, novelty)
		return store.Log(c.record)
	})
	return admitted, err
}

// fileOf saves a candidate, unless it has a file.
func (q *queue) fileOf(store *corpus.Store, c candidate, novelty coverage.Novelty) (workspace.Entry, error) {
	if c.saved != nil {
		return *c.saved, nil
	}
	description := c.from.describe(q.accounts.age())
	switch {
	case c.merit == raisesPeak:
		description += ",+max"
	case c.merit == addsCoverage && novelty == coverage.NewEdge && c.from.orig == "":
		description += ",+cov"
	}
	return store.Save(workspace.Queue, description, c.input)
}

func (q *queue) credit(c candidate, novelty coverage.Novelty) {
	if c.finder == nil {
		return
	}
	q.accounts.countFind(c.finder, novelty == coverage.NewEdge)
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.from.peer != "" {
		q.imported++
	}
	q.lastFind, q.cycleOfLastFind = time.Now(), q.cycles()
}

// enter schedules a saved input. Besides admit, only the replay of what admit logged calls it.
func (q *queue) enter(entry workspace.Entry, size int, r *corpus.Record) *seed {
	s := &seed{id: entry.ID, parent: q.byID(entry.Parent), path: entry.Path, depth: r.Depth, runTime: r.Time, trace: r.Path}
	if q.entered != nil {
		defer q.entered(entry, r.Hits)
	}
	if isSlow(entry) {
		q.slow.add(s, r.Hits)
		return s
	}
	q.reached.add(r.Hits)
	s.pioneer = entry.NewCov || s.parent == nil
	scheduled := sched.Seed{Size: size, Time: r.Time, Depth: r.Depth, Path: r.Path, Hits: r.Hits}
	if s.parent != nil {
		scheduled.Mutant, scheduled.Parent = true, s.parent.index
	}
	q.mu.Lock()
	start := time.Now()
	s.index = q.schedule.Add(scheduled)
	q.seeds, q.maxDepth = append(q.seeds, s), max(q.maxDepth, r.Depth)
	q.aim.add(entry.Path, r.Hits)
	q.mu.Unlock()
	q.accounts.charge(q.accounts.scheduling, time.Since(start)) // so that the model's whole cost shows in one place
	return s
}
