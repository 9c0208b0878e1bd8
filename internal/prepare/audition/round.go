package audition

import (
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

const (
	// leastGain is how many edges a file must add to those of junk. Fewer come of where a wrong file happens to be refused.
	leastGain = 10
	// A file must also add this share of what the best one does, or it would only thin out that one's time.
	// A higher share is asked of one that the program refuses, where it passes others.
	leastShare, leastRefusedShare = 0.05, 0.25
	// mostTimeouts in a row show a program that waits whatever it is given.
	mostTimeouts = 2
)

// round is the runs of one start of the program.
type round struct {
	*Audition
	executor exec.Executor // nil if it is broken
	deadline time.Time

	blank, junk, files []run
	timeouts, untried  int
}

type run struct {
	Seed
	status exec.Status
	code   int
	edges  []uint32
}

func (a Audition) begin(deadline time.Time) *round {
	r := &round{Audition: &a, deadline: deadline}
	if executor, err := a.Start(a.Config); err == nil {
		r.executor = executor
	}
	return r
}

func (r *round) end() {
	if r.executor != nil {
		_ = r.executor.Close() // its results stand
		r.executor = nil
	}
}

func (r *round) stuck() bool { return r.timeouts >= mostTimeouts }

// try runs an input, if it still can, and adds the run to a list.
func (r *round) try(list *[]run, s Seed) {
	if r.executor == nil || r.stuck() || delivery.For(r.Config.Program).Form.Size(s.Input) > r.MaxLen {
		return
	}
	if time.Now().After(r.deadline) {
		if list == &r.files {
			r.untried++
		}
		return
	}
	response, err := r.executor.Run(exec.Request{Inputs: []input.Input{s.Input}, Want: exec.Hits})
	if err != nil {
		r.end()
		return
	}
	result := response.Last()
	if r.timeouts++; result.Status != exec.TimedOut {
		r.timeouts = 0
	}
	done := run{Seed: s, status: result.Status, code: result.ExitCode}
	for _, hit := range result.Hits {
		if !slices.ContainsFunc(r.Cells, func(cells abi.Span) bool { return hit.Edge-cells.Offset < cells.Size }) {
			done.edges = append(done.edges, hit.Edge)
		}
	}
	*list = append(*list, done)
}

type edgeSet map[uint32]bool

func edgesOf(lists ...[]run) edgeSet {
	set := edgeSet{}
	for _, r := range slices.Concat(lists...) {
		set.add(r)
	}
	return set
}

func (s edgeSet) add(r run) {
	for _, edge := range r.edges {
		s[edge] = true
	}
}

func (r run) gain(over edgeSet) (n int) {
	for _, edge := range r.edges {
		if !over[edge] {
			n++
		}
	}
	return n
}

func (r run) failed() bool   { return r.status != exec.Exited }
func (r run) succeeds() bool { return !r.failed() && r.code == 0 }

func (r *round) baseline() edgeSet { return edgesOf(r.blank, r.junk) }

// passes reports whether a run ended in a success that junk does not get.
func (r *round) passes(file run) bool {
	return file.succeeds() && !slices.ContainsFunc(r.junk, run.succeeds)
}

// best returns the first of the runs that add most edges and neither crash nor hang.
func (r *round) best(runs []run, over edgeSet) (best run, most int) {
	for _, candidate := range runs {
		if gain := candidate.gain(over); gain > most && !candidate.failed() {
			best, most = candidate, gain
		}
	}
	return best, most
}

// accepted takes the file that adds most, again and again, while any adds enough.
func (r *round) accepted() (seeds []Seed) {
	covered, someDoPass := r.baseline(), slices.ContainsFunc(r.files, r.passes)
	_, most := r.best(r.files, covered)
	needless := func(file run) bool {
		gain, share := file.gain(covered), leastShare
		switch {
		case r.passes(file):
			return gain == 0
		case someDoPass:
			share = leastRefusedShare
		}
		return gain < leastGain || float64(gain) < share*float64(most)
	}
	for left := slices.Clone(r.files); ; {
		left = slices.DeleteFunc(left, needless)
		best, gain := r.best(left, covered)
		if gain == 0 {
			break
		}
		seeds = append(seeds, best.Seed)
		covered.add(best)
	}
	if seeds == nil && someDoPass { // the work is done in a library that has no probes yet
		seeds = append(seeds, r.files[slices.IndexFunc(r.files, r.passes)].Seed)
	}
	return seeds
}

// faults returns the files that crash or hang on a path of their own. The blank input is the campaign's anyway.
func (r *round) faults() (seeds []Seed) {
	known := edgesOf(slices.DeleteFunc(slices.Clone(r.blank), func(blank run) bool { return !blank.failed() }))
	for _, file := range r.files {
		if file.failed() && file.gain(known) > 0 {
			seeds = append(seeds, file.Seed)
			known.add(file)
		}
	}
	return seeds
}
