package triage

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// otherFills stand in for abi.CheckFill. The first fails a test for zero, and the
// second differs from it in every bit.
var otherFills = []uint32{0, ^uint32(abi.CheckFill) & 0xff}

// maxSuspects bounds the reads that are tried as the cause. Each costs a run.
const maxSuspects = 16

func (r *checkedRun) sameAs(other *checkedRun) bool {
	return r.Status == other.Status && r.Signal == other.Signal && r.ExitCode == other.ExitCode && bytes.Equal(r.edges, other.edges)
}

// findUninitialised returns a read of memory that was never written, if its value
// decides the path. Runs that differ only in what fresh blocks hold show whether
// one does; replacing what a single site reads then shows which.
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
		case other.sameAs(&base):
			continue
		}
		edges, steady, err := x.steadyDifference(input, &base, &other, refilled)
		if err != nil || !steady {
			return nil, err
		}
		return x.findRead(input, &base, edges, uint64(fill)*0x0101010101010101)
	}
	return x.findByConstant(input, &base, &other)
}

// steadyDifference repeats two runs, since threads and clocks change paths too. It
// returns the edges in which they differ, and in which each always has one count.
func (x *Examiner) steadyDifference(input []byte, a, b *checkedRun, setB func(*abi.CheckControl)) (edges []int, steady bool, err error) {
	for edge := range a.edges {
		if a.edges[edge] != b.edges[edge] {
			edges = append(edges, edge)
		}
	}
	endsDiffer, noisy := a.Status != b.Status, false
	// Among many edges that vary by chance, some would pass a few repeats.
	const quietRepeats, noisyRepeats = 2, 12
	for i := 0; (i < 2*quietRepeats || noisy && i < 2*noisyRepeats) && (len(edges) > 0 || endsDiffer); i++ {
		want, set := a, asUsual
		if i%2 == 1 {
			want, set = b, setB
		}
		again, err := x.runChecked(input, set)
		if err != nil {
			return nil, false, err
		}
		noisy, endsDiffer = noisy || !again.sameAs(want), endsDiffer && again.Status == want.Status
		edges = slices.DeleteFunc(edges, func(edge int) bool { return again.edges[edge] != want.edges[edge] })
	}
	return edges, len(edges) > 0 || endsDiffer, nil
}

// suspects has the latest site first, since those of start-up come in every run.
func (r *checkedRun) suspects() []uint32 {
	sites := slices.Clone(r.fresh[max(0, len(r.fresh)-maxSuspects):])
	slices.Reverse(sites)
	return sites
}

// flipping replaces the fresh bytes that one site reads, and describes its first such read.
func flipping(site uint32, value uint64) func(*abi.CheckControl) {
	return func(c *abi.CheckControl) { c.FlipSite, c.FlipTo, c.StopSite = site, value, site }
}

// findRead returns the read that changes one of the edges, or the run's end, when it gets another value.
func (x *Examiner) findRead(input []byte, base *checkedRun, edges []int, value uint64) (*Crash, error) {
	for _, site := range base.suspects() {
		flipped, err := x.runChecked(input, flipping(site, value))
		if err != nil {
			return nil, err
		}
		differs := flipped.Status != base.Status || slices.ContainsFunc(edges, func(edge int) bool { return flipped.edges[edge] != base.edges[edge] })
		if differs && flipped.report.Event == abi.EventFreshRead {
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
