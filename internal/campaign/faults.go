package campaign

import (
	"fmt"
	"math/bits"
	"slices"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
)

const (
	// minHangTimeout is how long an input must run to be a hang and not merely slow, as in AFL.
	minHangTimeout = time.Second
	// maxHangs is AFL's limit too: each costs a second to confirm, and few are distinct bugs.
	maxHangs    = 500
	maxSuspects = 16
)

// faults is what is known of crashes and hangs.
type faults struct {
	crashes     map[syscall.Signal]*coverage.Faults
	bugs        map[string]int // the id of each one's first crash
	heapChecked int            // how many seeds the heap stage has seen
	unconfirmed letdowns
	hangs       coverage.Faults
	knownHangs  int       // those that are in hangs; the folder may also hold an earlier program's
	slow        letdowns  // time-outs that ended when given longer
	suspects    []finding // time-outs that have yet to be given longer
}

func newFaults() faults {
	return faults{crashes: map[syscall.Signal]*coverage.Faults{}, bugs: map[string]int{}}
}

// letdowns are faults that did not repeat. Another input on the same path might,
// so they are tried again: often at first, and then a few times a second.
type letdowns struct {
	coverage.Faults
	repeats uint64
	retried time.Time
}

func (l *letdowns) worthRetrying(hits []exec.Hit) bool {
	if l.IsNew(hits) {
		return true
	}
	if l.repeats++; bits.OnesCount64(l.repeats) != 1 && time.Since(l.retried) < time.Second/4 {
		return false
	}
	l.retried = time.Now()
	return true
}

func (f *faults) crashesOf(signal syscall.Signal) *coverage.Faults {
	if f.crashes[signal] == nil {
		f.crashes[signal] = new(coverage.Faults)
	}
	return f.crashes[signal]
}

// remember enters a saved fault.
func (f *faults) remember(r *corpus.Record) {
	switch r.Kind {
	case corpus.Crash:
		f.crashesOf(syscall.Signal(r.Signal)).Add(r.Hits)
		if _, known := f.bugs[r.Text]; !known && r.Text != "" {
			f.bugs[r.Text] = r.ID
		}
	case corpus.Hang:
		f.hangs.Add(r.Hits)
		f.knownHangs++
	case corpus.Unconfirmed:
		f.unconfirmed.Add(r.Hits)
	}
}

func (c *Campaign) hangTimeout() time.Duration { return max(minHangTimeout, c.config.Timeout) }

func (c *Campaign) isNewHang(hits []exec.Hit) bool {
	return c.knownHangs < maxHangs && c.hangs.IsNew(hits)
}

func (c *Campaign) isNewCrash(f finding) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.crashesOf(f.Signal).IsNew(f.Hits)
}

// confirmCrash deals with a crash that the executor's Run reported.
func (w *worker) confirmCrash(f finding) error {
	if !w.isNewCrash(f) {
		return nil
	}
	defer w.enter(w.enter(w.confirming))
	if w.shortcuts {
		traced, err := w.trace(f.input)
		if err != nil {
			return err
		}
		if err := w.compare(f.input, f.Result, traced); err != nil {
			return err
		}
	}
	return w.saveCrash(f)
}

// saveCrash saves a new crash among the crashes if unmodified code repeats it, and apart if not.
func (w *worker) saveCrash(f finding) error {
	if !w.isNewCrash(f) {
		return nil
	}
	verdict := w.replayOnOriginal(f.input)
	w.mu.Lock()
	defer w.mu.Unlock()
	record := &corpus.Record{Kind: corpus.Unconfirmed, Signal: int(f.Signal), Hits: f.Hits}
	known, signal := &w.unconfirmed.Faults, f.Signal
	if verdict.Crashed {
		record.Kind, record.Text = corpus.Crash, verdict.Bug
		known, signal = w.crashesOf(f.Signal), verdict.Signal
	}
	if !known.IsNew(f.Hits) {
		return nil
	}
	return w.recordCrash(record, signal, f.from, f.input)
}

// recordCrash saves a crash, confirmed or not. The caller holds the lock.
func (w *worker) recordCrash(r *corpus.Record, signal syscall.Signal, from origin, input []byte) error {
	if err := w.saveFault(r, fmt.Sprintf("sig:%02d,%s", signal, w.describe(from)), input); err != nil || r.Kind != corpus.Crash {
		return err
	}
	w.lastCrash = time.Now()
	if w.config.UntilCrash {
		return ErrCrashFound
	}
	return nil
}

// replayOnOriginal asks the confirmer. If that breaks, the input is still worth keeping, as unconfirmed.
func (w *worker) replayOnOriginal(input []byte) Verdict {
	defer w.enter(w.enter(w.confirming))
	return w.askConfirmer(input)
}

func (w *worker) askConfirmer(input []byte) (verdict Verdict) {
	var err error
	if w.confirmer == nil {
		w.confirmer, err = w.config.Target.StartConfirmer()
	}
	if err == nil {
		verdict, err = w.confirmer.Confirm(input)
	}
	if err != nil {
		w.notef("cannot replay a crash on the original program, so it is kept as unconfirmed: %v", err)
	}
	return verdict
}

func (c *Campaign) saveFault(r *corpus.Record, description string, input []byte) error {
	entry, err := c.store.Save(r.Kind.Folder(), description, input)
	if err != nil {
		return err
	}
	r.ID = entry.ID
	c.remember(r)
	return c.store.Log(r)
}

// suspect notes a time-out, to be given longer when there is time, unless it has had long enough.
func (c *Campaign) suspect(f finding) error {
	if c.config.Timeout >= minHangTimeout {
		return c.saveHang(f)
	}
	f.input = slices.Clone(f.input)
	c.locked(func() { c.suspects = append(c.suspects, f) })
	return nil
}

// checkSuspects tells hangs from slow inputs, and from runs that the machine held up.
func (w *worker) checkSuspects(*turn) error {
	for w.inBudget() && w.ctx.Err() == nil {
		f, ok := w.nextSuspect()
		if !ok {
			break
		}
		traced, err := w.trace(f.input)
		if err != nil {
			return err
		}
		switch {
		case traced.Status == exec.TimedOut:
			err = w.saveHang(f) // with the hits of a short time-out, as later ones will have
		case traced.Status == exec.Exited && traced.Duration > w.timeout:
			w.locked(func() { w.slow.Add(f.Hits) })
		default:
			err = w.keep(w.doing, finding{f.input, f.from, traced})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Campaign) nextSuspect() (finding, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.suspects) > 0 {
		f := c.suspects[0]
		if c.suspects = c.suspects[1:]; c.isNewHang(f.Hits) {
			return f, true
		}
	}
	return finding{}, false
}

func (c *Campaign) saveHang(f finding) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isNewHang(f.Hits) {
		return nil
	}
	c.lastHang = time.Now()
	return c.saveFault(&corpus.Record{Kind: corpus.Hang, Hits: f.Hits}, c.describe(f.from), f.input)
}
