package campaign

import (
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/sched"
)

// finding is a run that deserves a closer look. Its Hits are its own.
type finding struct {
	input []byte
	from  origin
	exec.Result
}

// examine deals with w.results[first:end], which the executor has just filled.
func (w *worker) examine(from origin, inputs [][]byte, first, end int) error {
	var found []finding
	for i := first; i < end; i++ {
		r := &w.results[i]
		if (r.New || r.Status != exec.Exited) && w.worthLooking(r) {
			f := finding{inputs[i], from.at(i), *r}
			f.Hits = slices.Clone(r.Hits) // looking takes more runs
			found = append(found, f)
		}
		r.Hits = nil
	}
	for _, f := range found {
		var err error
		switch f.Status {
		case exec.Exited:
			err = w.confirmFind(f)
		case exec.Crashed:
			err = w.confirmCrash(f)
		case exec.TimedOut:
			err = w.suspect(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Campaign) worthLooking(r *exec.Result) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch r.Status {
	case exec.Crashed:
		c.crashRuns++
		return c.crashesOf(r.Signal).IsNew(r.Hits) && c.unconfirmed.worthRetrying(r.Hits)
	case exec.TimedOut:
		c.timeoutRuns++
		return len(c.suspects) < maxSuspects && c.isNewHang(r.Hits) && c.slow.worthRetrying(r.Hits)
	}
	return c.coverage.Judge(r.Hits) != coverage.Known
}

// canBeSeed rules out the empty input: it has no byte to change, AFL++ skips it,
// and in a queue it looks like a write that failed. It is still run, and may crash.
func canBeSeed(input []byte) bool { return len(input) > 0 }

func (c *Campaign) worthQueueing(f finding) bool { return canBeSeed(f.input) && c.isNovel(f.Hits) }

func (c *Campaign) isNovel(hits []exec.Hit) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.coverage.Judge(hits) != coverage.Known
}

// confirmFind queues an input that seemed to reach something new, if a trace bears that out.
func (w *worker) confirmFind(f finding) error {
	if !w.worthQueueing(f) { // an earlier input of the batch may have got there first
		return nil
	}
	stage := w.enter(w.calibrating)
	defer w.enter(stage)
	traced, err := w.trace(f.input)
	if err != nil {
		return err
	}
	if err := w.compare(f.input, f.Result, traced); err != nil {
		return err
	}
	if err := w.keep(stage, finding{f.input, f.from, traced}); err != nil {
		return err
	}
	// What the trace did not bear out, another input may. But it must not be reported for ever.
	const chances = 8
	if w.worthQueueing(f) && w.rng.IntN(chances) == 0 {
		w.executor.Ignore(f.Hits)
	}
	return nil
}

// keep saves a traced run if it is new in any way, and credits a new seed to stage.
func (w *worker) keep(stage *account, f finding) error {
	switch {
	case f.Status == exec.Crashed:
		return w.saveCrash(f)
	case f.Status == exec.TimedOut:
		return w.saveHang(f)
	case !w.worthQueueing(f):
		return nil
	}
	record, err := w.calibrate(f)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	novelty := w.coverage.Judge(f.Hits)
	if novelty == coverage.Known { // another worker was quicker
		return nil
	}
	description := w.describe(f.from)
	if novelty == coverage.NewEdge && f.from.orig == "" {
		description += ",+cov"
	}
	entry, err := w.store.Save(workspace.Queue, description, f.input)
	if err != nil {
		return err
	}
	stage.finds++
	stage.recentFinds++
	if f.from.peer != "" {
		w.imported++
	}
	w.lastFind, w.cycleOfLastFind = time.Now(), w.cycles()
	return w.enqueue(entry, len(f.input), record)
}

// calibrate times a traced input under the executor's Run, and finds out which of its edges vary.
func (w *worker) calibrate(f finding) (*corpus.Record, error) {
	// The fastest of a few runs is the one that nothing disturbed. A slow run drowns
	// such noise, and without short cuts the trace was already one of the few.
	const runs, slowRun = 3, 10 * time.Millisecond
	var results [runs]exec.Result
	inputs := [][]byte{f.input, f.input, f.input}
	if f.Duration > slowRun || !w.shortcuts {
		inputs = inputs[:1]
	}
	w.executor.Ignore(f.Hits) // a run that is New can be slower than its mutants will be
	n, err := w.run(inputs, results[:len(inputs)])
	if err != nil {
		return nil, err
	}
	record := &corpus.Record{Kind: corpus.Calibrated, Depth: f.from.depth(), Hits: f.Hits, Time: f.Duration, Path: f.Path}
	varies := false
	for _, r := range results[:n] {
		if r.Status == exec.Exited {
			record.Time, record.Path = min(record.Time, r.Duration), r.Path
			varies = varies || r.Path != results[0].Path
		}
	}
	w.locked(func() { varies = varies && w.coverage.Steady(f.Hits) && len(w.disputed) == 0 })
	if varies {
		err = w.findUnstable(f.input, f.Result)
	}
	return record, err
}

// findUnstable traces an input again and again, and marks the edges that vary.
func (w *worker) findUnstable(input []byte, first exec.Result) error {
	const repeats = 7 // AFL calibrates with 8 runs in all
	for range repeats {
		if w.ctx.Err() != nil {
			break
		}
		again, err := w.trace(input)
		if err != nil {
			return err
		}
		if again.Status != exec.Exited {
			continue
		}
		w.locked(func() { err = w.markUnstable(w.coverage.Differences(first.Hits, again.Hits)) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Campaign) markUnstable(edges []uint32) error {
	if len(edges) == 0 {
		return nil
	}
	c.coverage.AddUnstable(edges)
	record := corpus.Record{Kind: corpus.Unstable}
	for _, edge := range edges {
		record.Hits = append(record.Hits, exec.Hit{Edge: edge})
	}
	return c.store.Log(&record)
}

// enqueue logs a saved input's calibration and schedules it. The caller holds the lock.
func (c *Campaign) enqueue(entry workspace.Entry, size int, r *corpus.Record) error {
	r.ID = entry.ID
	c.schedule(entry, size, r)
	return c.store.Log(r)
}

func (c *Campaign) schedule(entry workspace.Entry, size int, r *corpus.Record) {
	c.coverage.Add(r.Hits)
	var parent *seed
	from, known := slices.BinarySearchFunc(c.seeds, entry.Parent, func(s *seed, id int) int { return s.id - id })
	if known {
		parent = c.seeds[from]
	}
	c.seeds = append(c.seeds, &seed{id: entry.ID, parent: parent, path: entry.Path, depth: r.Depth, runTime: r.Time, trace: r.Path})
	c.maxDepth = max(c.maxDepth, r.Depth)
	start := time.Now()
	c.queue.Add(sched.Seed{Size: size, Time: r.Time, Mutant: known, Parent: from, Depth: r.Depth, Path: r.Path, Hits: r.Hits})
	c.scheduling.spent += time.Since(start) // so that the model's whole cost shows in one place
}
