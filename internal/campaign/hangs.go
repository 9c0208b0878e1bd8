package campaign

import (
	"errors"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

const (
	// minHangTimeout is how long an input must run to be a hang and not merely slow, as in AFL.
	minHangTimeout = time.Second
	// maxHangs is AFL's limit too: each costs a second to confirm, and few are distinct bugs.
	maxHangs = 500
	// maxSuspects bounds the time-outs that wait for their second of confirmation.
	maxSuspects = 16
)

func (c *Config) hangTimeout() time.Duration { return max(minHangTimeout, c.Timeout) }

// hangStage gives time-outs longer, to tell hangs from slow inputs and from runs that the machine held up.
type hangStage struct {
	clock  *clock
	faults *faults
	runner *runner
	judge  *judge
}

func newHangStage(w *worker) stage { return &hangStage{w.clock, w.faults, w.runner, w.judge} }

func (h *hangStage) run(*turn) error {
	for h.clock.inBudget() && !h.clock.cancelled() {
		suspect, ok := h.faults.nextSuspect()
		if !ok {
			break
		}
		traced, err := h.runner.trace(suspect.input)
		if err != nil {
			return err
		}
		switch f := (finding{suspect.input, suspect.from, traced}); {
		case traced.Status == exec.TimedOut:
			err = h.faults.saveHang(suspect) // with the hits of a short time-out, as later ones will have
		case traced.Status == exec.Exited && traced.Duration > h.runner.timeout():
			h.faults.addSlow(suspect.Hits)
			err = h.keepIfNew(f)
		default:
			err = h.judge.keep(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepIfNew times a slow trace with a new edge once more, since its fork may be what was slow.
func (h *hangStage) keepIfNew(f finding) error {
	if !h.judge.queue.hasNewEdge(f.Hits) {
		return nil
	}
	var again [1]exec.Result
	h.runner.bePatient(patienceFor(f.Duration))
	_, err := h.runner.run([][]byte{f.input}, again[:])
	if h.runner.bePatient(0); err != nil {
		return err
	}
	if again[0].Status == exec.Exited {
		f.Duration = min(f.Duration, again[0].Duration)
	}
	if f.Duration <= h.runner.timeout() {
		return h.judge.keep(f)
	}
	return h.judge.keepSlow(f)
}

// suspects are the time-outs that have yet to be given longer, no two on one path. The lock of faults guards them.
type suspects struct {
	list  []finding
	paths coverage.Faults
}

// wantsTimeout reports whether a time-out deserves a closer look. A path that was only slow gets
// another when nothing else waits, since inputs part ways after the time-out. The caller holds the lock.
func (f *faults) wantsTimeout(hits []exec.Hit) bool {
	return len(f.suspects.list) < maxSuspects && f.knownHangs < maxHangs && f.hangs.IsNew(hits) && f.suspects.paths.IsNew(hits) &&
		(len(f.suspects.list) == 0 || f.slow.IsNew(hits)) && f.slow.worthRetrying(hits)
}

// addSuspect notes a time-out, to be given longer when there is time. One with a new edge goes first.
func (f *faults) addSuspect(timeout finding, hasNewEdge bool) {
	timeout.input = slices.Clone(timeout.input)
	f.mu.Lock()
	defer f.mu.Unlock()
	at := len(f.suspects.list)
	if hasNewEdge {
		at = 0
	}
	f.suspects.list = slices.Insert(f.suspects.list, at, timeout)
	f.suspects.paths.Add(timeout.Hits)
}

// nextSuspect removes the first time-out that would be a new hang.
func (f *faults) nextSuspect() (finding, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.suspects.list) > 0 {
		next := f.suspects.list[0]
		f.suspects = suspects{list: f.suspects.list[1:]}
		for _, other := range f.suspects.list {
			f.suspects.paths.Add(other.Hits)
		}
		if f.knownHangs < maxHangs && f.hangs.IsNew(next.Hits) {
			return next, true
		}
	}
	return finding{}, false
}

// addSlow notes the path of a time-out that ended when given longer.
func (f *faults) addSlow(hits []exec.Hit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.slow.Add(hits)
}

func (f *faults) saveHang(hang finding) error {
	isNew := func() bool { return f.isNew(corpus.Hang, 0, hang.Hits) }
	return f.save(&corpus.Record{Kind: corpus.Hang, Hits: hang.Hits}, 0, hang.from, hang.input, isNew)
}

func (f *faults) addSavedHang(hang savedHang) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.savedHangs = append(f.savedHangs, hang)
}

// takeSavedHangs returns those that have been saved since the last call.
func (f *faults) takeSavedHangs() (saved []savedHang) {
	f.mu.Lock()
	defer f.mu.Unlock()
	saved, f.savedHangs = f.savedHangs, nil
	return saved
}

// promote makes a crash of a saved hang.
func (f *faults) promote(hang savedHang, input []byte, verdict Verdict) error {
	saved := f.saveBug(input, hang.from, verdict)
	if saved != nil && !errors.Is(saved, ErrCrashFound) {
		return saved
	}
	if err := f.archive.write(func(store *corpus.Store) error { return store.Remove(workspace.Hangs, hang.path) }); err != nil {
		return err
	}
	return saved
}
