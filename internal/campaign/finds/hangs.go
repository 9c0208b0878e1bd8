package finds

import (
	"errors"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

const (
	// maxHangs is AFL's limit too: each costs a second to confirm, and few are distinct bugs.
	maxHangs = 500
	// maxSuspects bounds the time-outs that wait for their second of confirmation.
	maxSuspects = 16
)

// suspects are the time-outs that have yet to be given longer, no two on one path. The lock of faults guards them.
type suspects struct {
	list  []Finding
	paths coverage.Faults
}

// wantsTimeout reports whether a time-out deserves a closer look. A path that was only slow gets
// another when nothing else waits, since inputs part ways after the time-out. The caller holds the lock.
func (f *Faults) wantsTimeout(hits []exec.Hit) bool {
	return len(f.suspects.list) < maxSuspects && f.knownHangs < maxHangs && f.hangs.IsNew(hits) && f.suspects.paths.IsNew(hits) &&
		(len(f.suspects.list) == 0 || f.slow.IsNew(hits)) && f.slow.worthRetrying(hits)
}

// AddSuspect notes a time-out, to be given longer when there is time. One with a new edge goes first.
func (f *Faults) AddSuspect(timeout Finding, hasNewEdge bool) {
	timeout.Input = timeout.Input.Clone()
	f.mu.Lock()
	defer f.mu.Unlock()
	at := len(f.suspects.list)
	// Other settings can only show a late crash or a slow path, and must leave room for hangs.
	if timeout.From.NewSettings && at >= maxSuspects/4 || timeout.Input.Settings() > 0 && !f.excused.IsNew(timeout.Hits) {
		return
	}
	if hasNewEdge && !timeout.From.NewSettings {
		at = 0
	}
	f.suspects.list = slices.Insert(f.suspects.list, at, timeout)
	f.suspects.paths.Add(timeout.Hits)
}

// NextSuspect removes the first time-out that would be a new hang.
func (f *Faults) NextSuspect() (Finding, bool) {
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
	return Finding{}, false
}

// AddSlow notes the path of a time-out that ended when given longer.
func (f *Faults) AddSlow(hits []exec.Hit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.slow.Add(hits)
}

// ExcuseHang notes the path of a hang that is not to be saved.
func (f *Faults) ExcuseHang(hits []exec.Hit) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.excused.Add(hits)
}

func (f *Faults) SaveHang(hang Finding) error {
	isNew := func() bool { return f.IsNew(corpus.Hang, 0, hang.Hits) }
	return f.save(&corpus.Record{Kind: corpus.Hang, Hits: hang.Hits}, 0, hang.From, hang.Input, isNew)
}

// A savedHang waits for more time on the original.
type SavedHang struct {
	Path   string
	From   Origin
	Looked bool // briefly
}

func (f *Faults) addSavedHang(hang SavedHang) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.savedHangs = append(f.savedHangs, hang)
}

// TakeSavedHangs returns those that have been saved since the last call.
func (f *Faults) TakeSavedHangs() (saved []SavedHang) {
	f.mu.Lock()
	defer f.mu.Unlock()
	saved, f.savedHangs = f.savedHangs, nil
	return saved
}

// Promote makes a crash of a saved hang.
func (f *Faults) Promote(hang SavedHang, in input.Input, verdict Verdict) error {
	saved := f.SaveBug(in, hang.From, verdict)
	if saved != nil && !errors.Is(saved, ErrCrashFound) {
		return saved
	}
	if err := f.archive.write(func(store *corpus.Store) error { return store.Remove(workspace.Hangs, hang.Path) }); err != nil {
		return err
	}
	return saved
}
