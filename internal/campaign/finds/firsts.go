package finds

import (
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// FirstCrash is the input with which this session found a bug. Nobody changes it.
type FirstCrash struct {
	Input  input.Input
	Parent *Seed
	Visits int
}

// noteIfFirst comes before a fault is remembered.
func (f *Faults) noteIfFirst(r *corpus.Record, in input.Input, from Origin) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, seen := f.bugs[r.Text]; r.Kind == corpus.Crash && !seen && from.Parent != nil {
		f.firsts = append(f.firsts, &FirstCrash{Input: in.Clone(), Parent: from.Parent})
	}
}

// NextFirstCrash returns the newest of those with the fewest visits, as it was before this one.
func (f *Faults) NextFirstCrash() (FirstCrash, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return visitNext(f.firsts, func(one *FirstCrash) *int { return &one.Visits })
}
