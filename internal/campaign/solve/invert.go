package solve

import (
	"bytes"
	"math"
	"slices"

	"spotfuzz/internal/target/abi"
)

const (
	// maxInverted is how many comparisons are worked on for one seed.
	maxInverted = 32
	// maxInvertLogs bounds the logs for one seed.
	maxInvertLogs = 2500
	// fewGoals can all have the costly methods at once. Among more, each must first have failed the cheap ones.
	fewGoals = 4
	// maxChase is the longest word whose loop is followed: as far as the log goes.
	maxChase = abi.CompareEqualRepeats
)

// inverter passes comparisons whose operands are computed from the input. It finds
// by experiment which bytes move an operand and how, and so needs no model of the
// code (compare Chen and Chen's Angora, and Choi et al.'s Eclipser).
// After an error, or past its limit, it sees no comparison and so does nothing.
type inverter struct {
	*job
	base    []byte // takes the seed's path
	size    int    // of the seed, before padding
	logs    int
	pending [][]byte // logged, and yet to be run for coverage
	err     error
}

// Invert tries those of the seed's comparisons that are due and that Solve cannot handle.
func (s *Solver) Invert(target Target, seed []byte) error { return s.invert(target, seed, math.MaxInt) }

// InvertHardest is Invert for only the comparisons that chance cannot pass and that have
// hardly been tried. Most seeds have none, and then cost one log.
func (s *Solver) InvertHardest(target Target, seed []byte) error {
	return s.invert(target, seed, easyRank-1)
}

func (s *Solver) invert(target Target, seed []byte, worstRank int) error {
	s.seeds++
	compares, calls, err := target.Log(seed)
	if err != nil {
		return err
	}
	watches := slices.DeleteFunc(s.dueWatches(compares, calls), func(w *watch) bool { return w.rank() > worstRank })
	if len(watches) == 0 {
		return nil
	}
	target, _, err = s.repairing(target, newView(seed, seed), compares, calls)
	if err != nil {
		return err
	}
	v := &inverter{job: &job{Solver: s, target: target, seed: seed}, size: len(seed)}
	if err := v.pad(); err != nil {
		return err
	}
	twin, err := v.colorize()
	if err == nil {
		err = v.loosen(twin)
	}
	if err != nil {
		return err
	}
	// Zeros hide a product or a floating-point number, and random bytes hide others. So tries alternate.
	if watches[0].attempts.tries%2 == 1 {
		v.base, twin = twin, v.seed
	}
	watches, unmoved := v.choose(watches, twin)
	for _, w := range watches {
		v.work(w, len(watches) <= fewGoals || w.attempts.tries > 1)
	}
	if len(unmoved) > 0 {
		v.unpin(unmoved)
	}
	v.flush()
	return v.err
}

// pad lengthens the seed with zeros, if its path allows. Trimming may have cut bytes
// that are read only now, and a program that reads past the end mostly finds zeros.
func (v *inverter) pad() error {
	for _, padding := range [...]int{4 << 10, 256} {
		padded := append(bytes.Clone(v.seed), make([]byte, padding)...)
		results, err := v.target.Try("color", [][]byte{v.seed, padded})
		if err != nil {
			return err
		}
		if results[0].Path == results[1].Path {
			v.seed = padded
			break
		}
	}
	v.base = v.seed
	return nil
}

// choose returns the watches that are worth working on, with their sources, and
// those that no seed has passed and whose operands no free byte moves.
func (v *inverter) choose(watches []*watch, twin []byte) (chosen, unmoved []*watch) {
	first, again, moved := v.read(v.base, watches), v.read(v.base, watches), v.read(twin, watches)
	plain, both := newView(v.seed, v.seed), newView(v.base[:v.size], twin[:v.size])
	for i, w := range watches {
		w.base = first[i]
		steady := w.base.seen && w.base == again[i]
		// Solve changes one place at a time. So one that it has failed on may share its branch with another.
		left := w.kind != abi.CompareCall && w.attempts.tries > 0 && w.attempts.reached == 0
		wanted := steady && w.moves(moved[i]) && (left || !moved[i].seen || !w.standsAsIs(both, moved[i]))
		if wanted && len(chosen) < maxInverted {
			chosen = append(chosen, w)
		}
		if steady && !w.moves(moved[i]) && !w.isMemory() && w.attempts.reached == 0 && len(w.directChanges(plain)) > 0 {
			unmoved = append(unmoved, w)
		}
	}
	// A seed with few free bytes, as a compressed one is, says little of what another would allow. So few such tries count.
	const fewFree, oneIn = 8, 4
	counts := differences(twin, v.base)*fewFree >= len(twin) || v.rng.IntN(oneIn) == 0
	for _, w := range watches {
		if counts && len(chosen) < maxInverted || slices.Contains(chosen, w) || !w.base.seen {
			w.attempts.tried(v.seeds)
		}
	}
	v.findSources(sourceSearch{v.base, twin, maxSourceLogs}, 0, len(twin), chosen)
	slices.Reverse(unmoved) // the last in the run are the likeliest to guard new code
	return slices.DeleteFunc(chosen, func(w *watch) bool { return len(w.usableSources()) == 0 }), unmoved
}

// usableSources lists the sources of each operand that has a few, the fewer first.
func (w *watch) usableSources() (lists [][]int) {
	for side, sources := range w.sources {
		if len(sources) > 0 && !w.crowded[side] {
			lists = append(lists, sources)
		}
	}
	slices.SortFunc(lists, func(a, b []int) int { return len(a) - len(b) })
	return lists
}

func (v *inverter) log(input []byte) (compares []abi.Compare, calls []abi.CompareArgs) {
	if v.err == nil && v.logs < maxInvertLogs {
		compares, calls, v.err = v.target.Log(input)
		v.logs++
	}
	return compares, calls
}

func (v *inverter) read(input []byte, watches []*watch) []reading {
	compares, calls := v.log(input)
	return readings(watches, compares, calls)
}

// measure reads one watch, and has the input run for coverage too: a run costs far less than
// a log, and an input on the way to equality may be the one that passes a test of order.
func (v *inverter) measure(w *watch, input []byte) reading {
	r := v.read(input, []*watch{w})[0]
	if r.seen {
		v.pending = append(v.pending, input)
	}
	if len(v.pending) >= batchOf(input) {
		v.flush()
	}
	return r
}

func (v *inverter) flush() {
	if v.err == nil && len(v.pending) > 0 {
		// Of those that pass a test of order, the first to run is kept, and the last measured passes it by the least.
		slices.Reverse(v.pending)
		_, v.err = v.target.Try("invert", v.pending)
	}
	clear(v.pending)
	v.pending = v.pending[:0]
}

// work tries to make a watch's operands equal.
func (v *inverter) work(w *watch, costly bool) {
	for _, sources := range w.usableSources() {
		p := problem{watch: w, base: v.base, sources: sources, measure: func(input []byte) reading { return v.measure(w, input) }}
		solved := p.solve(costly)
		if solved == nil {
			continue
		}
		v.flush()
		v.chase(p, solved)
		// If that opened no branch, the branch may need the next comparison to hold as well.
		if v.err == nil && len(solved) == len(v.base) {
			var path uint64
			path, v.err = v.path(solved)
			if path == v.seedPath {
				v.base = solved
			}
		}
		return
	}
}
