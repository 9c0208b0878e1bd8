package campaign

import (
	"slices"

	"spotfuzz/internal/campaign/custom"
)

// announcer tells one worker's custom mutators of the queue, in AFL++'s order: each entry
// before any turn on it, a find before the next mutant, and a turn's entry before all else in it.
type announcer struct {
	chain custom.Chain
	queue *queue
	// current is the entry whose turn it is, as AFL++'s queue_cur.
	current *seed
}

// beginTurn reports whether the mutators want an entry fuzzed. They first hear of those that
// are not of their making: seeds, imports, and other workers' finds. Those have no parent.
func (a *announcer) beginTurn(s *seed) bool {
	if len(a.chain) == 0 {
		return true
	}
	a.current = s
	seeds := a.queue.list()
	for _, m := range a.chain {
		m.CatchUp(len(seeds), func(i int) string { return seeds[i].path })
	}
	return !slices.ContainsFunc(a.chain, func(m *custom.Instance) bool { return !m.Wants(s.path) })
}

// found tells of a new entry, if it is a mutant of the present turn. AFL++ keeps
// nothing while it trims, so a mutator does not expect that, and is told later.
func (a *announcer) found(s *seed, from origin) {
	if s == nil || a.current == nil || from.parent != a.current || from.op == "trim" {
		return
	}
	for _, m := range a.chain {
		m.Tell(s.index, s.path, a.current.path)
	}
}
