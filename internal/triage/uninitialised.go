package triage

import (
	"bytes"
	"maps"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// otherFills stand in for abi.CheckFill. The first fails a test for zero, and the
// second differs from it in every bit.
var otherFills = []uint32{0, ^uint32(abi.CheckFill) & 0xff}

func (r *checkedRun) endsAs(other *checkedRun) bool {
	return r.Status == other.Status && r.Signal == other.Signal && r.ExitCode == other.ExitCode
}

func (r *checkedRun) sameAs(other *checkedRun) bool {
	return r.endsAs(other) && bytes.Equal(r.edges, other.edges)
}

// findUninitialised returns a read of memory that was never written, if its value
// decides what the program does. Runs that differ only in what fresh blocks hold show
// whether one does; replacing what a single site reads then shows which.
func (x *Examiner) findUninitialised(input []byte, base checkedRun) (*Crash, error) {
	var other checkedRun
	var err error
	for _, fill := range otherFills {
		refilled := func(c *abi.CheckControl) { c.Fill = fill }
		other, err = x.runChecked(input, refilled)
		switch {
		case err != nil || other.Status == exec.TimedOut:
			return nil, err
		case base.crash != nil && other.crash != nil:
			return nil, nil // that error does not hang on the fill, and is the worse one
		}
		d, err := x.steadyDifference(input, &base, &other, refilled)
		if err != nil {
			return nil, err
		}
		if d.matters() {
			return x.findRead(input, &base, &d, uint64(fill)*0x0101010101010101)
		}
	}
	return x.findByConstant(input, &base, &other)
}

// difference is what sets a run apart from the first, again and again.
type difference struct {
	edges   []int
	effects effects
	end     bool
	// output is looked at only if nothing else matters.
	output bool
}

func (d *difference) matters() bool {
	return d.end || len(d.edges) > 0 && (len(d.effects) > 0 || d.output)
}

// steadyDifference compares two runs, and repeats them, since threads and clocks change paths too.
func (x *Examiner) steadyDifference(input []byte, a, b *checkedRun, setB func(*abi.CheckControl)) (d difference, err error) {
	if a.sameAs(b) || b.Status == exec.TimedOut {
		return d, nil
	}
	for edge := range a.edges {
		if a.edges[edge] != b.edges[edge] {
			d.edges = append(d.edges, edge)
		}
	}
	d.end = !a.endsAs(b)
	if d.effects, err = x.checked.effectsBetween(a.edges, b.edges); err == nil && !d.matters() {
		d.output, err = x.outputDiffers(input, setB)
	}
	// Among many edges that vary by chance, some would pass a few repeats.
	const quietRepeats, noisyRepeats = 2, 12
	for i, noisy := 0, false; err == nil && d.matters() && (i < 2*quietRepeats || noisy && i < 2*noisyRepeats); i++ {
		want, set := a, asUsual
		if i%2 == 1 {
			want, set = b, setB
		}
		again, err := x.runChecked(input, set)
		if err != nil {
			return d, err
		}
		varied, err := x.checked.effectsBetween(want.edges, again.edges)
		if err != nil {
			return d, err
		}
		noisy, d.end = noisy || !again.sameAs(want), d.end && again.endsAs(want)
		d.edges = slices.DeleteFunc(d.edges, func(edge int) bool { return again.edges[edge] != want.edges[edge] })
		maps.DeleteFunc(d.effects, func(e effect, _ uint8) bool { return varied[e] != 0 })
	}
	return d, err
}

// shows reports whether a run with other settings has a part of the difference.
func (x *Examiner) shows(d *difference, input []byte, base, run *checkedRun, set func(*abi.CheckControl)) (bool, error) {
	if d.end && !run.endsAs(base) {
		return true, nil
	}
	if !slices.ContainsFunc(d.edges, func(edge int) bool { return run.edges[edge] != base.edges[edge] }) {
		return false, nil
	}
	if d.output {
		return x.outputDiffers(input, set)
	}
	own, err := x.checked.effectsBetween(base.edges, run.edges)
	maps.DeleteFunc(own, func(e effect, _ uint8) bool { return d.effects[e] == 0 })
	return len(own) > 0, err
}

// suspects has the latest site first, since those of start-up come in every run.
func (r *checkedRun) suspects() []uint32 {
	sites := slices.Clone(r.fresh)
	slices.Reverse(sites)
	return sites
}

// flipping replaces the fresh bytes that one site reads, and describes its first such read.
func flipping(site uint32, value uint64) func(*abi.CheckControl) {
	return func(c *abi.CheckControl) { c.FlipSite, c.FlipTo, c.StopSite = site, value, site }
}

// findRead returns the read that makes the difference when it gets another value.
func (x *Examiner) findRead(input []byte, base *checkedRun, d *difference, value uint64) (*Crash, error) {
	for _, site := range base.suspects() {
		flip := flipping(site, value)
		flipped, err := x.runChecked(input, flip)
		if err != nil {
			return nil, err
		}
		shows, err := x.shows(d, input, base, &flipped, flip)
		if err != nil {
			return nil, err
		}
		if shows && flipped.report.Event == abi.EventFreshRead {
			return x.describeRead(input, site, &flipped)
		}
	}
	return nil, nil
}

// describeRead runs once more, for the stack that allocated the block.
func (x *Examiner) describeRead(input []byte, site uint32, flipped *checkedRun) (*Crash, error) {
	watched, err := x.runChecked(input, func(c *abi.CheckControl) {
		watching(&flipped.report)(c)
		c.StopSite = site
	})
	crash := flipped.crash
	if watched.crash != nil && watched.crash.ID == crash.ID {
		crash = watched.crash
	}
	crash.Confirmed = byFills
	return crash, err
}
