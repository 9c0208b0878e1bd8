package finds

import (
	"cmp"
	"math"
	"slices"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
)

// These keep the waiting inputs to 64 MiB. Beyond them, a repeat that may be a new bug is confirmed at once.
const mostRepeats, longestRepeat = 256, 256 << 10

// repeats are crashes on new paths, at places that have crashed before. Most are known bugs, and confirming
// one costs as much as thousands of runs, so they wait for a stage with a budget. The lock of faults guards them.
type repeats struct {
	waiting []Finding
	// paths has those of all crashes that were confirmed at once, or have waited, by their signals.
	paths  map[syscall.Signal]*coverage.Faults
	places map[place]*history
}

// A place is where a run failed, or 0 if that is not known, as for an abort.
type place struct {
	signal syscall.Signal
	at     uint64
}

type history struct {
	// fruitless counts its repeats since the last that was a new bug.
	fruitless int
	// settled is set if it has named a bug itself. A place in the C library is as many bugs as it has callers.
	settled bool
}

// rank is lower for a place whose repeats are likelier to be new bugs.
func (h *history) rank() int {
	if h.settled {
		return math.MaxInt32 + h.fruitless
	}
	return h.fruitless
}

// historyOf returns nil for a place that has not crashed.
func (r *repeats) historyOf(crash *exec.Result) *history {
	return r.places[place{crash.Signal, crash.FaultAt}]
}

// Postpone keeps a crash for NextRepeat, unless its place is new. One that is not known is taken
// to be new if the crash has an edge that no other crash and no seed has, as a failed assertion does.
func (f *Faults) Postpone(crash Finding, hasNewEdge func([]exec.Hit) bool) bool {
	r := &f.repeats
	f.mu.Lock()
	paths := cmp.Or(r.paths[crash.Signal], new(coverage.Faults))
	isNewPath, unseen := paths.IsNew(crash.Hits), paths.Unseen(crash.Hits)
	paths.Add(crash.Hits)
	r.paths[crash.Signal] = paths
	f.mu.Unlock()
	hasOwnEdge := crash.FaultAt == 0 && hasNewEdge(unseen)

	f.mu.Lock()
	defer f.mu.Unlock()
	if r.historyOf(&crash.Result) == nil || hasOwnEdge {
		r.places[place{crash.Signal, crash.FaultAt}] = new(history)
		return false
	}
	if len(r.waiting) >= mostRepeats || f.archive.form.Size(crash.Input) > longestRepeat {
		return r.historyOf(&crash.Result).settled
	}
	if isNewPath || len(r.waiting) == 0 { // any other waits already, or has not repeated and is due for another try
		crash.Input = crash.Input.Clone()
		r.waiting = append(r.waiting, crash)
	}
	return true
}

// NextRepeat removes the oldest crash of the most promising place.
func (f *Faults) NextRepeat() (next Finding, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r, best := &f.repeats, 0
	if len(r.waiting) == 0 {
		return next, false
	}
	for i := range r.waiting {
		if r.historyOf(&r.waiting[i].Result).rank() < r.historyOf(&r.waiting[best].Result).rank() {
			best = i
		}
	}
	next = r.waiting[best]
	r.waiting = slices.Delete(r.waiting, best, best+1)
	r.historyOf(&next.Result).fruitless++
	return next, true
}

// NoteVerdict learns what a crash's place stands for. It comes before the crash is saved.
func (f *Faults) NoteVerdict(crash *exec.Result, verdict Verdict) {
	f.mu.Lock()
	defer f.mu.Unlock()
	h := f.repeats.historyOf(crash)
	if h == nil || !verdict.Crashed {
		return
	}
	h.settled = verdict.IsAtFault && crash.FaultAt != 0
	if _, seen := f.bugs[verdict.Bug]; !seen {
		h.fruitless = 0
	}
}

// TakeUnsettled ends all waiting, and returns the crashes that may yet be new bugs.
func (f *Faults) TakeUnsettled() (left []Finding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := &f.repeats
	left, r.waiting = r.waiting, nil
	return slices.DeleteFunc(left, func(crash Finding) bool { return r.historyOf(&crash.Result).settled })
}
