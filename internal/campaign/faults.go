package campaign

import (
	"fmt"
	"maps"
	"math/bits"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
)

// faults knows and saves the crashes and hangs. Any goroutine may use it.
type faults struct {
	aim        *aim
	archive    *archive
	accounts   *accounts
	untilCrash bool
	ignored    []string
	// These count the seeds that the heap and the checked stages have taken.
	guardedSeeds, checkedSeeds atomic.Int64

	mu          sync.Mutex // guards all below
	crashes     map[syscall.Signal]*coverage.Faults
	bugs        map[string]int // the id of each one's first crash
	lookAlikes  lookAlikes
	unconfirmed unrepeated
	hangs       coverage.Faults
	knownHangs  int        // those that are in hangs; the folder may also hold an earlier program's
	slow        unrepeated // time-outs that ended when given longer
	suspects    suspects
	savedHangs  []savedHang // until the lateJudge takes them

	crashRuns, timeoutRuns uint64
	lastCrash, lastHang    time.Time
}

func newFaults(config *Config, ar *archive, as *accounts, past past) *faults {
	return &faults{
		archive: ar, accounts: as, untilCrash: config.UntilCrash, ignored: config.Ignore,
		crashes: map[syscall.Signal]*coverage.Faults{}, bugs: map[string]int{}, lookAlikes: lookAlikes{instructions: map[uint64]bool{}},
		lastCrash: past.lastCrash, lastHang: past.lastHang,
	}
}

// unrepeated holds faults that did not repeat. Another input on the same path might,
// so such inputs are still tried: often at first, and then a few times a second.
type unrepeated struct {
	coverage.Faults
	repeats uint64
	retried time.Time
	cost    time.Duration // of the last try, if it was measured
}

func (u *unrepeated) worthRetrying(hits []exec.Hit) bool {
	if u.IsNew(hits) {
		return true
	}
	u.repeats++
	// Tries that are costly take a third of the time at first, and then a twentieth.
	rest := max(time.Second/4, 20*u.cost)
	if bits.OnesCount64(u.repeats) == 1 {
		rest = 2 * u.cost
	}
	if time.Since(u.retried) < rest {
		return false
	}
	u.retried = time.Now()
	return true
}

// known returns the saved faults of a record's kind. The caller holds the lock.
func (f *faults) known(kind corpus.Kind, signal syscall.Signal) *coverage.Faults {
	switch kind {
	case corpus.Hang:
		return &f.hangs
	case corpus.Unconfirmed:
		return &f.unconfirmed.Faults
	}
	if f.crashes[signal] == nil {
		f.crashes[signal] = new(coverage.Faults)
	}
	return f.crashes[signal]
}

// isNew reports whether a fault differs from the saved ones of its kind, and there is room for it.
func (f *faults) isNew(kind corpus.Kind, signal syscall.Signal, hits []exec.Hit) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return (kind != corpus.Hang || f.knownHangs < maxHangs) && f.known(kind, signal).IsNew(hits)
}

// screen counts a run that crashed or timed out, and reports whether it deserves a closer look.
func (f *faults) screen(r *exec.Result) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Status == exec.Crashed {
		f.crashRuns++
		return f.known(corpus.Crash, r.Signal).IsNew(r.Hits) && f.unconfirmed.worthRetrying(r.Hits)
	}
	f.timeoutRuns++
	return f.wantsTimeout(r.Hits)
}

// remember enters a saved fault.
func (f *faults) remember(r *corpus.Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.known(r.Kind, syscall.Signal(r.Signal)).Add(r.Hits)
	switch _, seen := f.bugs[r.Text]; {
	case r.Kind == corpus.Hang:
		f.knownHangs++
	case r.Kind == corpus.Crash && r.Text != "" && !seen:
		f.bugs[r.Text] = r.ID
		f.lookAlikes.sampling = f.lookAlikes.sampling || f.ignores(r.Text)
	}
}

// saveCrash saves a crash on a new path: among the crashes if unmodified code repeated it, and apart if not.
func (f *faults) saveCrash(crash finding, verdict Verdict) error {
	r, signal := &corpus.Record{Kind: corpus.Unconfirmed, Signal: int(crash.Signal), Hits: crash.Hits}, crash.Signal
	if verdict.Crashed {
		r.Kind, r.Text, signal = corpus.Crash, verdict.Bug, verdict.Signal
	}
	return f.save(r, signal, crash.from, crash.input, func() bool { return f.isNew(r.Kind, crash.Signal, crash.Hits) })
}

// noteUnconfirmed takes the time that was spent on a crash which the original did not repeat.
func (f *faults) noteUnconfirmed(cost time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unconfirmed.retried, f.unconfirmed.cost = time.Now(), cost
}

// dismiss keeps a crash that is no bug, and others on its path, from being examined again and again.
func (f *faults) dismiss(crash finding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unconfirmed.Add(crash.Hits)
}

// saveBug saves one input for each bug that only the confirmer sees. The executor
// reports no crash on its path, so coverage cannot tell whether it is new.
func (f *faults) saveBug(input []byte, from origin, verdict Verdict) error {
	isNew := func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		_, seen := f.bugs[verdict.Bug]
		return !seen
	}
	return f.save(&corpus.Record{Kind: corpus.Crash, Signal: int(verdict.Signal), Text: verdict.Bug}, verdict.Signal, from, input, isNew)
}

// save writes and logs a fault, if isNew still holds when its turn to be written comes.
// It returns ErrCrashFound for a crash that ends the campaign.
func (f *faults) save(r *corpus.Record, signal syscall.Signal, from origin, input []byte, isNew func() bool) error {
	return f.archive.write(func(store *corpus.Store) error {
		if !isNew() || f.isKnownAndIgnored(r) {
			return nil
		}
		description := from.describe(f.accounts.age())
		if r.Kind != corpus.Hang {
			description = fmt.Sprintf("sig:%02d,%s", signal, description)
		}
		entry, err := store.Save(r.Kind.Folder(), description, input)
		if err != nil {
			return err
		}
		r.ID = entry.ID
		f.aim.watch(entry.Path, r.Hits)
		f.remember(r)
		f.stamp(r.Kind)
		if r.Kind == corpus.Hang {
			f.addSavedHang(savedHang{path: entry.Path, from: from})
		}
		err = store.Log(r)
		if err == nil && r.Kind == corpus.Crash && f.untilCrash && !f.ignores(r.Text) {
			return ErrCrashFound
		}
		return err
	})
}

// stamp notes when the last fault of a kind was saved.
func (f *faults) stamp(kind corpus.Kind) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch kind {
	case corpus.Crash:
		f.lastCrash = time.Now()
	case corpus.Hang:
		f.lastHang = time.Now()
	}
}

// firstCrashes returns the id of each bug's first crash, but for the ignored.
func (f *faults) firstCrashes() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	bugs := maps.Clone(f.bugs)
	maps.DeleteFunc(bugs, func(bug string, _ int) bool { return f.ignores(bug) })
	return bugs
}

// report fills in the faults' part of a status.
func (f *faults) report(s *Status) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for bug := range f.bugs {
		if f.ignores(bug) {
			s.Ignored++
		}
	}
	s.Bugs, s.CrashRuns, s.TimeoutRuns = len(f.bugs)-s.Ignored, f.crashRuns, f.timeoutRuns
	s.LastCrash, s.LastHang = f.lastCrash, f.lastHang
}
