package solve

// Memory is what a solver has learned of a program, in a form that can be stored.
type Memory struct {
	Solved, Inverted []Comparison
	Sums             []Checksum
}

// Comparison is the history of one comparison.
type Comparison struct {
	Site, Module   uint32
	Constant       uint64
	Reached        uint8
	Tries, Skipped int
}

// Checksum is the evidence that a site checks a checksum.
type Checksum struct {
	Site, Module uint32
	Probes       int
	Computed     []string
}

// Memory returns a copy of what the solver knows.
func (s *Solver) Memory() Memory {
	list := func(histories map[key]*history) (all []Comparison) {
		for k, h := range histories {
			all = append(all, Comparison{k.site, k.module, k.constant, uint8(h.reached), h.tries, h.skipped})
		}
		return all
	}
	m := Memory{Solved: list(s.history), Inverted: list(s.attempts)}
	for k, r := range s.sums {
		m.Sums = append(m.Sums, Checksum{k.site, k.module, r.probes, r.computed})
	}
	return m
}

// Recall adds what a solver knew in an earlier session.
func (s *Solver) Recall(m Memory) {
	restore := func(histories map[key]*history, all []Comparison) {
		for _, c := range all {
			histories[key{c.Site, c.Module, c.Constant}] = &history{reached: outcomes(c.Reached), tries: max(c.Tries, 0), skipped: c.Skipped}
		}
	}
	restore(s.history, m.Solved)
	restore(s.attempts, m.Inverted)
	for _, c := range m.Sums {
		r := &sumRecord{c.Probes, c.Computed}
		s.sums[key{site: c.Site, module: c.Module}], s.provenSums = r, s.provenSums || r.proven()
	}
}
