package campaign

import (
	"slices"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
)

// panics finds the runs in which a Go or Rust panic is a bug though no signal came of it. The executor
// is never told that the edges which raise a panic are known, so it gives the hits of each run that
// takes one. The original then judges one run of each path. Any goroutine may use it.
type panics struct {
	edges []uint32 // in order

	mu sync.Mutex
	// fatal has the runs whose panic was a bug, and expected the others.
	fatal, expected coverage.Faults
}

// rustPanicked is the exit status of a Rust program whose main has panicked. It tells
// where the runtime has no edges: in a helper, in a shared libstd, under --only or under QEMU.
const rustPanicked = 101

func (p *panics) raises(hit exec.Hit) bool {
	_, found := slices.BinarySearch(p.edges, hit.Edge)
	return found
}

// without returns the hits that an executor may take for known.
func (p *panics) without(hits []exec.Hit) []exec.Hit {
	if len(p.edges) == 0 {
		return hits
	}
	return slices.DeleteFunc(slices.Clone(hits), p.raises)
}

// review makes a crash of a run whose panic is a bug.
func (p *panics) review(input []byte, r *exec.Result, original *confirmer) {
	if r.Hits == nil || r.Status == exec.Crashed || r.ExitCode != rustPanicked && !p.isAmong(r.Hits) {
		return
	}
	p.mu.Lock()
	// The way out of a fatal panic has edges of its own, which no expected one takes.
	expected, fatal := !p.expected.IsNew(r.Hits), !p.fatal.IsNew(r.Hits)
	p.mu.Unlock()
	if expected {
		return
	}
	if !fatal {
		fatal = original.askOnce(input, r.Status == exec.TimedOut).Crashed
		p.note(r.Hits, fatal)
	}
	if fatal {
		r.Status, r.Signal = exec.Crashed, 0
	}
}

func (p *panics) isAmong(hits []exec.Hit) bool {
	return slices.ContainsFunc(p.edges, func(edge uint32) bool {
		_, found := slices.BinarySearchFunc(hits, edge, func(hit exec.Hit, edge uint32) int { return int(hit.Edge) - int(edge) })
		return found
	})
}

func (p *panics) note(hits []exec.Hit, fatal bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fatal {
		p.fatal.Add(hits)
	} else {
		p.expected.Add(hits)
	}
}
