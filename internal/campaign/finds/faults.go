package finds

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"sync"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/symptom"
)

// Verdict is what unmodified code did with an input.
type Verdict struct {
	Crashed  bool
	Signal   syscall.Signal
	Bug      string // equal for crashes of one bug; empty if unknown
	Symptom  symptom.Symptom
	ExitCode int
	// IsAtFault is set if the bug is named by the very instruction or call that failed.
	IsAtFault bool
	// Concurrent is set if the run had several threads or processes.
	Concurrent bool
	// Spared has the ignored bad reads that the checked build is to live through.
	Spared []uint32
	// Wary is set if the program notices a tracer, and Excused if more of its children died by design than usually do.
	Wary, Excused bool
	// GaveUp is set if it is excused for ending itself after a failed call.
	GaveUp bool
	// TimedOut is set if the original ran out of time, and CutShort if any run of the examination did.
	TimedOut, CutShort bool
	Duration           time.Duration
	// Instead, if set, is a simpler input with the same bug.
	Instead *input.Input
}

// ErrCrashFound ends a campaign that was to run until a crash.
var ErrCrashFound = errors.New("found a crash")

// Faults knows and saves the crashes and hangs. Any goroutine may use it.
type Faults struct {
	aim        *aim
	archive    *Archive
	accounts   *ledger.Accounts
	untilCrash bool
	Ignored    []string

	mu          sync.Mutex // guards all below
	crashes     map[syscall.Signal]*coverage.Faults
	bugs        map[string]int // the id of each one's first crash
	lookAlikes  lookAlikes
	repeats     repeats
	firsts      []*FirstCrash
	unconfirmed unrepeated
	hangs       coverage.Faults
	knownHangs  int        // those that are in hangs; the folder may also hold an earlier program's
	slow        unrepeated // time-outs that ended when given longer
	suspects    suspects
	excused     coverage.Faults // hangs that options or variables asked for
	savedHangs  []SavedHang     // until they are taken for a longer run

	crashRuns, timeoutRuns uint64
	timeoutTime            time.Duration
	lastCrash, lastHang    time.Time
}

// NewFaults keeps faults beside a queue. With untilCrash, saving a crash whose bug is not ignored gives ErrCrashFound.
func NewFaults(q *Queue, untilCrash bool, ignored []string, past Past) *Faults {
	return &Faults{
		aim: q.Aim, archive: q.Archive, accounts: q.Accounts, untilCrash: untilCrash, Ignored: ignored,
		crashes: map[syscall.Signal]*coverage.Faults{}, bugs: map[string]int{}, lookAlikes: lookAlikes{instructions: map[uint64]bool{}},
		repeats: repeats{paths: map[syscall.Signal]*coverage.Faults{}, places: map[place]*history{}}, lastCrash: past.lastCrash, lastHang: past.lastHang,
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
func (f *Faults) known(kind corpus.Kind, signal syscall.Signal) *coverage.Faults {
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

// IsNew reports whether a fault differs from the saved ones of its kind, and there is room for it.
func (f *Faults) IsNew(kind corpus.Kind, signal syscall.Signal, hits []exec.Hit) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return (kind != corpus.Hang || f.knownHangs < maxHangs) && f.known(kind, signal).IsNew(hits)
}

// Screen counts a run that crashed or timed out, and reports whether it deserves a closer look.
func (f *Faults) Screen(r *exec.Result) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.Status == exec.Crashed {
		f.crashRuns++
		return f.known(corpus.Crash, r.Signal).IsNew(r.Hits) && f.unconfirmed.worthRetrying(r.Hits)
	}
	f.timeoutRuns++
	f.timeoutTime += r.Duration
	return f.wantsTimeout(r.Hits)
}

// Remember enters a saved fault.
func (f *Faults) Remember(r *corpus.Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.known(r.Kind, syscall.Signal(r.Signal)).Add(r.Hits)
	switch _, seen := f.bugs[r.Text]; {
	case r.Kind == corpus.Hang:
		f.knownHangs++
	case r.Kind == corpus.Crash && r.Text != "" && !seen:
		f.bugs[r.Text] = r.ID
		f.lookAlikes.sampling = f.lookAlikes.sampling || f.Ignores(r.Text)
	}
}

// SaveCrash saves a crash on a new path: among the crashes if unmodified code repeated it, and apart if not.
func (f *Faults) SaveCrash(crash Finding, verdict Verdict) error {
	r, signal := &corpus.Record{Kind: corpus.Unconfirmed, Signal: int(crash.Signal), Hits: crash.Hits}, crash.Signal
	if verdict.Crashed {
		r.Kind, r.Text, signal = corpus.Crash, verdict.Bug, verdict.Signal
	}
	return f.save(r, signal, crash.From, *cmp.Or(verdict.Instead, &crash.Input), func() bool { return f.IsNew(r.Kind, crash.Signal, crash.Hits) })
}

// NoteUnconfirmed takes the time that was spent on a crash which the original did not repeat.
func (f *Faults) NoteUnconfirmed(cost time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unconfirmed.retried, f.unconfirmed.cost = time.Now(), cost
}

// Dismiss keeps a crash that is no bug, and others on its path, from being examined again and again.
func (f *Faults) Dismiss(crash Finding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unconfirmed.Add(crash.Hits)
}

// SaveBug saves one input for each bug that only the confirmer sees. The executor
// reports no crash on its path, so coverage cannot tell whether it is new.
func (f *Faults) SaveBug(in input.Input, from Origin, verdict Verdict) error {
	isNew := func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		_, seen := f.bugs[verdict.Bug]
		return !seen
	}
	return f.save(&corpus.Record{Kind: corpus.Crash, Signal: int(verdict.Signal), Text: verdict.Bug}, verdict.Signal, from, *cmp.Or(verdict.Instead, &in), isNew)
}

// save writes and logs a fault, if isNew still holds when its turn to be written comes.
// It returns ErrCrashFound for a crash that ends the campaign.
func (f *Faults) save(r *corpus.Record, signal syscall.Signal, from Origin, in input.Input, isNew func() bool) error {
	return f.archive.write(func(store *corpus.Store) error {
		if !isNew() || f.isKnownAndIgnored(r) {
			return nil
		}
		description := from.describe(f.accounts.Age())
		if r.Kind != corpus.Hang {
			description = fmt.Sprintf("sig:%02d,%s", signal, description)
		}
		entry, err := store.Save(r.Kind.Folder(), description, f.archive.stored(r.Kind.Folder(), in))
		if err != nil {
			return err
		}
		r.ID = entry.ID
		f.aim.watch(entry.Path, r.Hits)
		f.noteIfFirst(r, in, from)
		f.Remember(r)
		f.stamp(r.Kind)
		if r.Kind == corpus.Hang {
			f.addSavedHang(SavedHang{Path: entry.Path, From: from})
		}
		err = store.Log(r)
		if err == nil && r.Kind == corpus.Crash && f.untilCrash && !f.Ignores(r.Text) {
			return ErrCrashFound
		}
		return err
	})
}

// stamp notes when the last fault of a kind was saved.
func (f *Faults) stamp(kind corpus.Kind) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch kind {
	case corpus.Crash:
		f.lastCrash = time.Now()
	case corpus.Hang:
		f.lastHang = time.Now()
	}
}

// FirstCrashes returns the id of each bug's first crash, but for the ignored.
func (f *Faults) FirstCrashes() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	bugs := maps.Clone(f.bugs)
	maps.DeleteFunc(bugs, func(bug string, _ int) bool { return f.Ignores(bug) })
	return bugs
}

// Report fills in the faults' part of a status.
func (f *Faults) Report(s *stats.Status) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for bug := range f.bugs {
		if f.Ignores(bug) {
			s.Ignored++
		}
	}
	s.Bugs, s.CrashRuns, s.TimeoutRuns, s.TimeoutTime = len(f.bugs)-s.Ignored, f.crashRuns, f.timeoutRuns, f.timeoutTime
	s.LastCrash, s.LastHang = f.lastCrash, f.lastHang
}
