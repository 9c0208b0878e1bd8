package triage

import (
	"bytes"
	"maps"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// otherFills are tried in place of abi.CheckFill. The first turns a test for zero, and the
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
func (q *inquiry) findUninitialised() *Crash {
	var other *checkedRun
	for _, fill := range otherFills {
		refilled := func(c *abi.CheckControl) { c.Fill = fill }
		// An error that comes with either fill is the worse one.
		if other = q.runChecked(refilled); other.Status == exec.TimedOut || q.first().crash != nil && other.crash != nil {
			return nil
		}
		if d := q.steadyDifference(other, refilled); d.matters() {
			return q.findRead(&d, uint64(fill)*0x0101010101010101)
		}
	}
	return q.findByConstant(other)
}

// difference is how a run differs from the first in every repeat.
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

// steadyDifference compares a run with the first, and repeats both, since threads and clocks change paths too.
func (q *inquiry) steadyDifference(other *checkedRun, set settings) (d difference) {
	first := q.first()
	if first.sameAs(other) || other.Status == exec.TimedOut {
		return d
	}
	for edge := range first.edges {
		if first.edges[edge] != other.edges[edge] {
			d.edges = append(d.edges, edge)
		}
	}
	d.end, d.effects = !first.endsAs(other), q.checked.effectsBetween(first.edges, other.edges)
	d.output = !d.matters() && q.outputDiffers(set)
	// Among many edges that vary by chance, some would pass a few repeats.
	const quietRepeats, noisyRepeats = 2, 12
	for i, noisy := 0, false; d.matters() && (i < 2*quietRepeats || noisy && i < 2*noisyRepeats); i++ {
		want, again := []*checkedRun{first, other}[i%2], q.runChecked([]settings{asUsual, set}[i%2])
		varied := q.checked.effectsBetween(want.edges, again.edges)
		noisy, d.end = noisy || !again.sameAs(want), d.end && again.endsAs(want)
		d.edges = slices.DeleteFunc(d.edges, func(edge int) bool { return again.edges[edge] != want.edges[edge] })
		maps.DeleteFunc(d.effects, func(e effect, _ uint8) bool { return varied[e] != 0 })
	}
	return d
}

// shows reports whether a run with other settings has a part of the difference.
func (q *inquiry) shows(d *difference, run *checkedRun, set settings) bool {
	first := q.first()
	switch {
	case d.end && !run.endsAs(first):
		return true
	case !slices.ContainsFunc(d.edges, func(edge int) bool { return run.edges[edge] != first.edges[edge] }):
		return false
	case d.output:
		return q.outputDiffers(set)
	}
	own := q.checked.effectsBetween(first.edges, run.edges)
	maps.DeleteFunc(own, func(e effect, _ uint8) bool { return d.effects[e] == 0 })
	return len(own) > 0
}

// flipping replaces the fresh bytes that one site reads, and describes its first such read.
func flipping(site uint32, value uint64) settings {
	return func(c *abi.CheckControl) { c.FlipSite, c.FlipTo, c.StopSite = site, value, site }
}

// findRead returns the read that makes the difference when it gets another value.
// It tries the latest site first, since those of start-up come in every run.
func (q *inquiry) findRead(d *difference, value uint64) *Crash {
	for _, site := range slices.Backward(q.first().fresh) {
		flip := flipping(site, value)
		if flipped := q.runChecked(flip); flipped.report.Event == abi.EventFreshRead && q.shows(d, flipped, flip) {
			return q.describeRead(site, flipped)
		}
	}
	return nil
}

// describeRead runs once more, for the stack that allocated the block.
func (q *inquiry) describeRead(site uint32, flipped *checkedRun) *Crash {
	watched := q.runChecked(func(c *abi.CheckControl) {
		watching(&flipped.report)(c)
		c.StopSite = site
	})
	crash := flipped.crash
	if watched.crash != nil && watched.crash.ID == crash.ID {
		crash = watched.crash
	}
	crash.Confirmed = byFills
	return crash
}
