package campaign

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/sched"
)

// seed is a queue entry. Its bytes stay on disk, so memory does not grow with them.
type seed struct {
	index   int // in the queue, as the schedule numbers it
	id      int // in its file's name
	path    string
	parent  *seed // nil if unknown
	depth   int
	runTime time.Duration
	trace   uint64 // the Path of its runs
	pioneer bool   // it reached a new edge, or has no parent

	// The queue's lock guards these.
	corpus.Effort
	claimed  bool // a turn owns it
	profiled bool
	// extra is set during a turn that the schedule did not give, and extraLeft is that turn's time.
	extra     bool
	extraLeft time.Duration

	// known is nil until its first turn.
	known atomic.Pointer[knowledge]
	// ranked is set once it waits for the original, and diverges if that ends otherwise than the simulation.
	ranked, diverges atomic.Bool

	// Only the turn that owns the seed uses these.
	walk mutate.Walk
}

// queue holds the seeds, their coverage and their schedule. Any goroutine may use it.
type queue struct {
	archive  *archive
	accounts *accounts
	reached  *reached
	aim      *aim
	maxLen   int
	entered  func(workspace.Entry, []exec.Hit) // as in Config
	slow     slowSeeds
	intake   intakeProgress

	mu       sync.Mutex // guards all below
	schedule *sched.Queue
	seeds    []*seed
	returns  returns
	profiles

	current    int     // id of the seed whose turn began last
	multiplier float64 // of that turn

	imported, maxDepth             int
	earlierCycles, cycleOfLastFind int
	lastFind                       time.Time
}

func newQueue(config *Config, ar *archive, as *accounts, past past) *queue {
	return &queue{
		archive: ar, accounts: as, reached: &reached{m: coverage.NewMap(0), cells: config.Target.Cells}, maxLen: config.MaxLen, entered: config.Entered, aim: newAim(config),
		schedule: sched.NewQueue(config.schedule(), config.RandSeed),
		returns:  returns{off: !config.isCool() || switchedOff("returns")},
		imported: past.imported, earlierCycles: past.cycles, cycleOfLastFind: past.cycles - past.dryCycles, lastFind: past.lastFind,
	}
}

// list returns the seeds so far, in order. The caller must not change the list.
func (q *queue) list() []*seed {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clip(q.seeds)
}

// byID returns nil if no seed has that id.
func (q *queue) byID(id int) *seed {
	seeds := q.list()
	at, found := slices.BinarySearchFunc(seeds, id, func(s *seed, id int) int { return s.id - id })
	if !found {
		return nil
	}
	return seeds[at]
}

// read puts a seed's bytes, cut to the longest input, over dst.
func (q *queue) read(dst []byte, s *seed) ([]byte, error) {
	data, _, err := corpus.ReadInput(dst, s.path, q.maxLen)
	return data, err
}

// readRandom is read for a seed picked at random. That only lends pieces, so the head of a long one will do.
func (q *queue) readRandom(dst []byte, rng *rand.Rand) (*seed, []byte, error) {
	seeds := q.list()
	s := seeds[rng.IntN(len(seeds))]
	data, _, err := corpus.ReadInput(dst, s.path, min(q.maxLen, exec.MaxInput))
	return s, data, err
}

// extraPatience is how many times as long as their seed an extra turn's mutants may take, on average.
const extraPatience = 2

// beginTurn asks the schedule for the next seed, and reads it over buffer. Call endTurn afterwards.
func (q *queue) beginTurn(buffer []byte) (*turn, error) {
	opened := q.accounts.opened()
	q.mu.Lock()
	next, chosen := q.aim.next()
	if !chosen && opened {
		next, chosen = q.returns.next(q.seeds)
	}
	if !chosen {
		next = q.schedule.Next()
	}
	t := &turn{Turn: next}
	t.seed = q.seeds[t.Seed]
	t.earlierRuns, t.trimmed = t.seed.Runs, t.seed.Trimmed
	t.seed.Turns++
	t.seed.extra, t.seed.extraLeft = chosen, extraPatience*time.Duration(t.Runs)*t.seed.runTime
	t.owner, t.seed.claimed = !t.seed.claimed, true
	q.current, q.multiplier = t.seed.id, t.Multiplier
	q.mu.Unlock()

	data, cut, err := corpus.ReadInput(buffer, t.seed.path, q.maxLen)
	t.data, t.owner = data, t.owner && !cut
	return t, err
}

func (q *queue) endTurn(t *turn) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if t.owner {
		t.seed.claimed, t.seed.Trimmed = false, t.trimmed
	}
}

// observe counts runs of a seed's mutants, and reports whether the schedule wants its turn to go on.
func (q *queue) observe(s *seed, results []exec.Result) (goOn bool) {
	var spent time.Duration
	for i := range results {
		spent += results[i].Duration
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	s.Runs += uint64(len(results))
	s.Spent += spent
	s.extraLeft -= spent
	if goOn = q.schedule.Observe(s.index, results); s.extra {
		return s.extraLeft > 0
	}
	return goOn
}

// replace overwrites a seed with a shorter input that has the same coverage.
func (q *queue) replace(s *seed, data []byte) error {
	if err := q.archive.write(func(store *corpus.Store) error { return store.Replace(s.path, data) }); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.schedule.Resize(s.index, len(data))
	return nil
}

// markUnstable records edges whose counts vary between runs of one input.
func (q *queue) markUnstable(edges []uint32) error {
	if len(edges) == 0 {
		return nil
	}
	q.reached.addUnstable(edges...)
	record := corpus.Record{Kind: corpus.Unstable}
	for _, edge := range edges {
		record.Hits = append(record.Hits, exec.Hit{Edge: edge})
	}
	return q.archive.log(&record)
}

// effort returns, by id, the work that has gone into each seed that has had any.
func (q *queue) effort() map[int]corpus.Effort {
	q.mu.Lock()
	defer q.mu.Unlock()
	effort := map[int]corpus.Effort{}
	for _, s := range q.seeds {
		s.Favored = q.schedule.Favored(s.index)
		if s.Effort != (corpus.Effort{}) {
			effort[s.id] = s.Effort
		}
	}
	return effort
}

// restoreEffort takes what effort returned in an earlier session.
func (q *queue) restoreEffort(effort map[int]corpus.Effort) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, s := range q.seeds {
		s.Effort = effort[s.id]
		if s.Runs > 0 {
			q.schedule.MarkFuzzed(s.index, max(s.Turns, 1))
		}
	}
}

// cycles counts the passes over the queue in all sessions. The caller holds the lock.
func (q *queue) cycles() int { return q.earlierCycles + q.schedule.Stats().Cycles }

// report fills in the queue's part of a status.
func (q *queue) report(s *Status) {
	s.Edges, s.Stability = q.reached.edges()
	q.mu.Lock()
	defer q.mu.Unlock()
	s.Stats = q.schedule.Stats()
	s.Cycles, s.DryCycles = q.cycles(), max(q.cycles()-q.cycleOfLastFind-1, 0)
	s.Imported, s.Current, s.MaxDepth, s.LastFind = q.imported, q.current, q.maxDepth, q.lastFind
	s.Profiled, s.Multiplier = q.profiled, q.multiplier
}
