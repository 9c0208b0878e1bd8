package stages

import (
	"slices"

	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
)

// announcer tells one worker's custom mutators of the queue, in AFL++'s order: each entry
// before any turn on it, a find before the next mutant, and a turn's entry before all else in it.
type announcer struct {
	chain custom.Chain
	queue *finds.Queue
	// current is the entry whose turn it is, as AFL++'s queue_cur.
	current *finds.Seed
}

// beginTurn reports whether the mutators want an entry fuzzed. They first hear of those that
// are not of their making: seeds, imports, and other workers' finds. Those have no parent.
func (a *announcer) beginTurn(s *finds.Seed) bool {
	if len(a.chain) == 0 {
		return true
	}
	a.current = s
	seeds := a.queue.List()
	for _, m := range a.chain {
		m.CatchUp(len(seeds), func(i int) string { return seeds[i].Path })
	}
	return !slices.ContainsFunc(a.chain, func(m *custom.Instance) bool { return !m.Wants(s.Path) })
}

// found tells of a new entry, if it is a mutant of the present turn. AFL++ keeps
// nothing while it trims, so a mutator does not expect that, and is told later.
func (a *announcer) found(s *finds.Seed, from finds.Origin) {
	if a.current == nil || from.Parent != a.current || from.Op == "trim" {
		return
	}
	for _, m := range a.chain {
		m.Tell(s.Index, s.Path, a.current.Path)
	}
}
