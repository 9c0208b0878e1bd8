// Package solve gets inputs past comparisons that random changes would not pass.
// Solve finds a logged operand in the input and writes the other one in its place,
// as in Aschermann et al., "Redqueen: Fuzzing with Input-to-State Correspondence".
// Invert handles operands that the program computes from the input.
//
// The cmp build logs cmp, sub and test, switch cases, SSE and AVX comparisons, and calls such as
// memcmp and strstr, static ones too. Solve tries both byte orders, widened and off-by-one values,
// varints, numbers as text, wide strings, percent-encoding and the input's length. To tell equal bytes apart, it
// first changes all that the path does not depend on.
//
// Invert takes the newest seeds with a new edge first, and of their comparisons those that chance
// cannot pass. It finds by bisection which bytes move an operand, and then tries these, cheapest
// first:
//
//	slope    a field that is xored, offset, scaled or added to others; also as a varint or text
//	factors  the product of two fields
//	bits     shifts, masks and bit fields, by elimination; products and xors, from the lowest bit up
//	descent  quotients, roots, floating point and ranges
//	bytes    strings and vectors that are xored, shifted or put through a table
//
// It follows a loop that checks a word byte by byte, passes comparisons that share a branch, and
// solves two equations in two fields. Where fields are tied, as by a + b == total, it changes one
// and solves the broken equations again. A comparison that resists is tried less and less often.
package solve

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/abi"
)

const (
	// maxEdits bounds the runs for one seed. What is left out stays due, and gets its turn with the next.
	maxEdits = 1024
	// Colouring takes about maxColorRuns runs, so fewer edits than that are cheaper to try blindly.
	maxColorRuns = 192
	batchSize    = 64
)

// batchOf is how many inputs of this size are run together. Long ones take so long to hand over that batches save nothing.
func batchOf(input []byte) int {
	const batchBytes = 4 << 20
	return max(1, min(batchSize, batchBytes/max(len(input), 1)))
}

// Target is the program as the solver sees it. It changes none of the inputs.
type Target interface {
	// Log returns what an input compares. The next call may reuse the memory.
	Log(input []byte) ([]abi.Compare, []abi.CompareArgs, error)
	// Try runs every input and keeps those that are new. The stage is for their names.
	Try(stage string, inputs [][]byte) ([]exec.Result, error)
	// Mends reports whether the seed's byte at an offset is part of a checksum that Log and Try mend.
	Mends(at int) bool
}

// Solver remembers which comparisons have been tried. One goroutine uses it at a time.
type Solver struct {
	// Requests says that every seed is an HTTP request, however it looks.
	Requests bool

	mutator    *mutate.Mutator
	rng        *rand.Rand
	history    map[key]*history // of Solve
	attempts   map[key]*history // of Invert
	seeds      int              // counts the calls of both
	epoch      int              // counts logs, to number the repeats of a site within one
	sums       map[key]*sumRecord
	provenSums bool

	// These are only memory to reuse.
	batch      [batchSize][]byte
	planned    map[change]bool
	spareGoals []goal
}

// New returns a solver that teaches the mutator the tokens that it sees.
func New(mutator *mutate.Mutator, seed uint64) *Solver {
	return &Solver{
		mutator: mutator, rng: rand.New(rand.NewPCG(seed, 1)),
		history: map[key]*history{}, attempts: map[key]*history{}, sums: map[key]*sumRecord{}, planned: map[change]bool{},
	}
}

// Shed lets go of the memory in which inputs are built.
func (s *Solver) Shed() { clear(s.batch[:]) }

// job is the work on one seed.
type job struct {
	*Solver
	target   Target
	seed     []byte
	goals    []goal
	seedPath uint64 // set by colorize
}

// Solve tries the seed's comparisons that are due.
func (s *Solver) Solve(target Target, seed []byte) error {
	s.seeds++
	j := &job{Solver: s, target: target, seed: seed, goals: s.spareGoals[:0]}
	compares, calls, err := target.Log(seed)
	if err != nil {
		return err
	}
	plain := newView(seed, seed)
	j.findGoals(compares, calls)
	s.spareGoals = j.goals
	j.target, _, err = s.repairing(target, plain, compares, calls)
	if err != nil {
		return err
	}
	escaped := j.planEscaped()
	edits := j.plan(plain, (*planner).all)
	escaped = j.unplanned(escaped)
	if len(edits) > maxColorRuns || slices.ContainsFunc(j.goals, goal.needsColor) {
		edits, err = j.planWithColor()
		if err != nil {
			return err
		}
	}
	return j.try(seed, append(edits, escaped...))
}

// planWithColor tells equal bytes of the seed apart by changing all that the path does not depend on.
func (j *job) planWithColor() ([]edit, error) {
	for _, g := range j.goals {
		if g.needsColor() {
			g.history.tried(j.seeds)
		}
	}
	colored, err := j.colorize()
	if err != nil {
		return nil, err
	}
	if err := j.logTwins(colored); err != nil {
		return nil, err
	}
	edits := j.plan(newView(j.seed, colored), (*planner).all)
	return edits, j.tryNumbers(colored)
}

// tryNumbers handles numbers that the seed lacks. Parsing no digits gives 0, which
// points at no place in the input; so it writes digits wherever it may, and looks again.
func (j *job) tryNumbers(colored []byte) error {
	goals := j.goals
	defer func() { j.goals = goals }()
	j.goals = nil
	for _, g := range goals {
		if g.mayBeUnparsedNumber() {
			j.goals = append(j.goals, g)
		}
	}
	if len(j.goals) == 0 {
		return nil
	}
	digits := j.withDigits(colored)
	if err := j.logTwins(digits); err != nil {
		return err
	}
	j.goals = slices.DeleteFunc(j.goals, func(g goal) bool { return g.twin == g.have })
	for i := range j.goals {
		j.goals[i].have = j.goals[i].twin
	}
	return j.try(digits, j.plan(newView(digits, digits), (*planner).numerals))
}

// plan lists distinct edits for the goals, those of the least tried first.
func (j *job) plan(v *view, edits func(*planner, *goal)) []edit {
	slices.SortStableFunc(j.goals, func(a, b goal) int { return cmp.Compare(a.history.tries, b.history.tries) })
	clear(j.planned)
	p := planner{view: v, rng: j.rng, mutator: j.mutator, known: j.planned}
	for i := 0; i < len(j.goals) && len(p.edits) < maxEdits; i++ {
		p.goal = &j.goals[i]
		edits(&p, p.goal)
	}
	return p.edits
}

func (j *job) try(base []byte, edits []edit) error {
	for part := range slices.Chunk(edits, batchOf(base)) {
		for i, e := range part {
			e.history.tried(j.seeds)
			j.batch[i] = e.apply(j.batch[i], base)
		}
		if _, err := j.target.Try("solve", j.batch[:len(part)]); err != nil {
			return err
		}
	}
	return nil
}
