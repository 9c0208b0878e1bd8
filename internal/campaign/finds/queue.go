// Package finds holds what a campaign has found: the Queue of seeds with its coverage and
// schedule, and the Faults. All workers share them. Each has its own lock, and calls no other
// part and writes nothing while it holds that; writes go through the Archive. Nothing here runs the program.
package finds

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// Queue holds the seeds, their coverage and their schedule. Any goroutine may use it.
type Queue struct {
	Archive  *Archive
	Accounts *ledger.Accounts
	Reached  *Reached
	Aim      *aim
	Form     input.Form
	MaxLen   int
	entered  func(workspace.Entry, []exec.Hit)
	Slow     slowSeeds
	held     held

	mu       sync.Mutex // guards all below
	schedule *sched.Queue
	seeds    []*Seed
	returns  returns
	urgent   []int // seeds that wait for a turn out of order
	profiles

	current    int     // id of the seed whose turn began last
	multiplier float64 // of that turn

	imported, maxDepth             int
	earlierCycles, cycleOfLastFind int
	lastFind                       time.Time
}

// QueueConfig says how a queue is kept and gone through.
type QueueConfig struct {
	MaxLen   int // of an input
	Schedule *sched.Queue
	Cells    []abi.Span // ids that count no edges
	// Goal and Entered may be nil. Any goroutine may call Entered, with each entry.
	Goal    *Goal
	Entered func(workspace.Entry, []exec.Hit)
	Notef   stats.Notifier
}

// NewQueue makes an empty queue, which is kept in an archive.
func NewQueue(c QueueConfig, ar *Archive, as *ledger.Accounts, past Past) *Queue {
	return &Queue{
		Archive: ar, Accounts: as, Reached: &Reached{m: coverage.NewMap(0), cells: c.Cells}, Aim: newAim(c.Goal, c.Notef),
		Form: ar.form, MaxLen: c.MaxLen, entered: c.Entered, schedule: c.Schedule, held: held{files: map[*Seed][]byte{}}, returns: returns{off: ablation.SwitchedOff("returns")},
		imported: past.imported, earlierCycles: past.cycles, cycleOfLastFind: past.cycles - past.dryCycles, lastFind: past.lastFind,
	}
}

// List returns the seeds so far, in order. The caller must not change the list.
func (q *Queue) List() []*Seed {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clip(q.seeds)
}

// TypicalTime is that of a seed's run.
func (q *Queue) TypicalTime() time.Duration {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.schedule.TypicalTime()
}

// byID returns nil if no seed has that id.
func (q *Queue) byID(id int) *Seed {
	seeds := q.List()
	at, found := slices.BinarySearchFunc(seeds, id, func(s *Seed, id int) int { return s.ID - id })
	if !found {
		return nil
	}
	return seeds[at]
}

// Read reads a seed, cut to the longest input, into a buffer.
func (q *Queue) Read(b *corpus.Buffer, s *Seed) (input.Input, error) {
	in, _, err := q.readUpTo(b, s, q.MaxLen)
	return in, err
}

// readUpTo gives at least one main part, so that there is always one to work on.
func (q *Queue) readUpTo(b *corpus.Buffer, s *Seed, limit int) (in input.Input, cut bool, err error) {
	b.Data, cut, err = q.held.read(b.Data, s, q.Form.StoredLimit(limit))
	in, over := b.Parse(q.Form, limit)
	if len(q.Form.Main(in).Parts) == 0 {
		in.Parts = append(in.Parts, q.Form.Of(nil).Parts...)
	}
	return in, cut || over, err
}

// ReadRandom is read for a seed picked at random. That only lends pieces, so the head of a long one will do.
func (q *Queue) ReadRandom(b *corpus.Buffer, rng *rand.Rand) (*Seed, input.Input, error) {
	const head = 1 << 20
	seeds := q.List()
	s := seeds[rng.IntN(len(seeds))]
	in, _, err := q.readUpTo(b, s, min(q.MaxLen, head))
	return s, in, err
}

// Replace overwrites a seed with a shorter input that has the same coverage.
func (q *Queue) Replace(s *Seed, in input.Input) error {
	if err := q.Archive.write(func(store *corpus.Store) error { return store.Replace(s.Path, q.Archive.stored(workspace.Queue, in)) }); err != nil {
		return err
	}
	q.held.drop(s)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.schedule.Resize(s.Index, q.Form.Size(in))
	return nil
}

// MarkUnstable records edges whose counts vary between runs of one input.
func (q *Queue) MarkUnstable(edges []uint32) error {
	if len(edges) == 0 {
		return nil
	}
	q.Reached.addUnstable(edges...)
	record := corpus.Record{Kind: corpus.Unstable}
	for _, edge := range edges {
		record.Hits = append(record.Hits, exec.Hit{Edge: edge})
	}
	return q.Archive.Log(&record)
}

// Effort returns, by id, the work that has gone into each seed that has had any.
func (q *Queue) Effort() map[int]corpus.Effort {
	q.mu.Lock()
	defer q.mu.Unlock()
	effort := map[int]corpus.Effort{}
	for _, s := range q.seeds {
		s.Favored = q.schedule.Favored(s.Index)
		if s.Effort != (corpus.Effort{}) {
			effort[s.ID] = s.Effort
		}
	}
	return effort
}

// RestoreEffort takes what effort returned in an earlier session.
func (q *Queue) RestoreEffort(effort map[int]corpus.Effort) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, s := range q.seeds {
		s.Effort = effort[s.ID]
		if s.Runs > 0 {
			q.schedule.MarkFuzzed(s.Index, max(s.Turns, 1))
		}
	}
}

// cycles counts the passes over the queue in all sessions. The caller holds the lock.
func (q *Queue) cycles() int { return q.earlierCycles + q.schedule.Stats().Cycles }

// Report fills in the queue's part of a status.
func (q *Queue) Report(s *stats.Status) {
	s.Edges, s.Stability = q.Reached.Edges()
	q.mu.Lock()
	defer q.mu.Unlock()
	s.Stats = q.schedule.Stats()
	s.Cycles, s.DryCycles = q.cycles(), max(q.cycles()-q.cycleOfLastFind-1, 0)
	s.Imported, s.Current, s.MaxDepth, s.LastFind = q.imported, q.current, q.maxDepth, q.lastFind
	s.Profiled, s.Multiplier = q.profiled, q.multiplier
}
