package campaign

import (
	"cmp"
	"slices"
	"time"

	"spotfuzz/internal/store/workspace"
	"spotfuzz/sched"
)

// Status is a campaign at one moment. Counts include its earlier sessions, except where noted.
type Status struct {
	Target, Instance, Schedule string
	Workers                    int

	Executor string
	// Fallbacks counts this session's runs that the executor handed to a slower one, and Note says why.
	Fallbacks uint64
	Note      string
	Timeout   time.Duration

	Now                           time.Time
	Elapsed, Session              time.Duration
	LastFind, LastCrash, LastHang time.Time // zero for never
	Execs, SessionExecs           uint64
	Rate, MinuteRate              float64 // runs a second, over the last few seconds and the last minute

	Edges, TotalEdges int
	EdgeHistory       []int // evenly spaced over this session
	Stability         float64

	sched.Stats
	Corpus, Imported, Current, MaxDepth, DryCycles int

	Bugs, Crashes, Unconfirmed, Hangs int
	CrashRuns, TimeoutRuns            uint64 // in this session

	Stages []StageStatus // in this session

	Profiled   int     // seeds
	Multiplier float64 // of the current seed's energy
	Hot        []HotEdge
}

// StageStatus is what one kind of work has cost and found.
type StageStatus struct {
	Name        string
	Runs, Finds uint64
	Share       float64 // of the workers' time
}

// HotEdge is one of the edges in which the profiled seeds spend most cycles.
type HotEdge struct {
	Name  string
	Share float64
}

// totals are the counts that the status shows, and that a resumed campaign goes on from.
type totals struct {
	started      time.Time
	earlier      time.Duration
	earlierExecs uint64
	earlierCycle int

	execs, crashRuns, timeoutRuns uint64
	imported, maxDepth            int
	cycleOfLastFind               int
	lastFind, lastCrash, lastHang time.Time

	samples     []sample // one a second, for the last minute
	edgeHistory []int
	historyStep int // seconds between its points
	hot         []HotEdge
}

type sample struct {
	at    time.Time
	execs uint64
}

func (t *totals) elapsed() time.Duration { return t.earlier + time.Since(t.started) }
func (t *totals) allExecs() uint64       { return t.earlierExecs + t.execs }
func (c *Campaign) cycles() int          { return c.earlierCycle + c.queue.Stats().Cycles }

// rate is runs a second over about the last so many seconds.
func (t *totals) rate(now time.Time, seconds int) float64 {
	from := sample{at: t.started}
	if len(t.samples) > seconds {
		from = t.samples[len(t.samples)-1-seconds]
	}
	return float64(t.execs-from.execs) / max(now.Sub(from.at).Seconds(), 1e-3)
}

// Status may be called from any goroutine, also after Run.
func (c *Campaign) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, first := time.Now(), c.workers[0]
	s := Status{
		Target: c.config.Target.Name, Instance: c.config.Instance.Name, Schedule: c.config.Schedule.String(),
		Workers:  len(c.workers),
		Executor: first.Name, Note: c.demotion, Timeout: c.timeout,
		Now: now, Elapsed: c.elapsed(), Session: now.Sub(c.started),
		LastFind: c.lastFind, LastCrash: c.lastCrash, LastHang: c.lastHang,
		Execs: c.allExecs(), SessionExecs: c.execs, Rate: c.rate(now, 3), MinuteRate: c.rate(now, 60),
		TotalEdges: cmp.Or(c.config.Target.Edges, first.Edges), EdgeHistory: slices.Clone(c.edgeHistory), Stability: 1,
		Stats: c.queue.Stats(), Corpus: c.store.Count(workspace.Queue), Imported: c.imported,
		Current: c.current, MaxDepth: c.maxDepth, DryCycles: max(c.cycles()-c.cycleOfLastFind-1, 0),
		Bugs: len(c.bugs), Crashes: c.store.Count(workspace.Crashes),
		Unconfirmed: c.store.Count(workspace.Unconfirmed), Hangs: c.store.Count(workspace.Hangs),
		CrashRuns: c.crashRuns, TimeoutRuns: c.timeoutRuns,
		Profiled: c.profiled, Multiplier: c.multiplier, Hot: c.hot,
	}
	s.Cycles = c.cycles()
	if c.coverage != nil {
		s.Edges, s.Stability = c.coverage.Edges(), c.coverage.Stability()
	}
	for _, w := range c.workers {
		s.Fallbacks += w.Fallbacks
		s.Note = cmp.Or(s.Note, w.Note)
	}
	var spent time.Duration
	for _, a := range c.accounts {
		spent += a.spent
	}
	for _, a := range c.accounts {
		s.Stages = append(s.Stages, StageStatus{a.name, a.runs, a.finds, float64(a.spent) / float64(max(spent, 1))})
	}
	return s
}

// takeSample notes the numbers of the session's nth second.
func (c *Campaign) takeSample(second int) {
	const historyPoints = 128
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.samples = append(c.samples, sample{time.Now(), c.execs}); len(c.samples) > 61 {
		c.samples = c.samples[1:]
	}
	if second%c.historyStep != 0 {
		return
	}
	if len(c.edgeHistory) == historyPoints {
		for i := range historyPoints / 2 {
			c.edgeHistory[i] = c.edgeHistory[2*i]
		}
		c.edgeHistory, c.historyStep = c.edgeHistory[:historyPoints/2], 2*c.historyStep
	}
	c.edgeHistory = append(c.edgeHistory, c.coverage.Edges())
}

// findHotEdges updates the few places that the screen names.
func (c *Campaign) findHotEdges() {
	const shown, candidates = 5, 32 // several edges may lead to one place
	type use struct{ edge, cycles uint64 }
	var top []use
	var total uint64
	c.locked(func() {
		for edge, cycles := range c.edgeCycles {
			if total += cycles; cycles > 0 && (len(top) < candidates || cycles > top[candidates-1].cycles) {
				at, _ := slices.BinarySearchFunc(top, cycles, func(u use, cycles uint64) int { return cmp.Compare(cycles, u.cycles) })
				top = slices.Insert(top, at, use{uint64(edge), cycles})[:min(len(top)+1, candidates)]
			}
		}
	})
	var hot []HotEdge
	for _, u := range top {
		name := c.config.Target.NameEdge(uint32(u.edge))
		i := slices.IndexFunc(hot, func(h HotEdge) bool { return h.Name == name })
		if i < 0 {
			i, hot = len(hot), append(hot, HotEdge{Name: name})
		}
		hot[i].Share += float64(u.cycles) / float64(total)
	}
	slices.SortStableFunc(hot, func(a, b HotEdge) int { return cmp.Compare(b.Share, a.Share) })
	c.locked(func() { c.hot = hot[:min(len(hot), shown)] })
}
