package campaign

import (
	"slices"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/panicking"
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
	restUntil       time.Time
}

// A parser that panics for its errors does so on thousands of paths. After each the original rests for
// restFactor times what that took, unless a run has wayOut edges that none of them had. A run that
// is passed over still joins the queue if it reaches anything new, and is compared with the original there.
const (
	restFactor = 20
	wayOut     = 16
)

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

// review makes a crash of a run whose panic is a bug. Rust's exit status tells where the runtime
// has no edges: in a helper, in a shared libstd, under --only or under QEMU.
func (p *panics) review(input []byte, r *exec.Result, original *confirmer) {
	if r.Hits == nil || r.Status == exec.Crashed || r.ExitCode != panicking.RustStatus && !p.isAmong(r.Hits) {
		return
	}
	p.mu.Lock()
	// The way out of a fatal panic has edges of its own, which no expected one takes.
	unseen, fatal := p.expected.Unseen(r.Hits), !p.fatal.IsNew(r.Hits)
	waits := unseen < wayOut && time.Now().Before(p.restUntil)
	p.mu.Unlock()
	if unseen == 0 || waits && !fatal {
		return
	}
	if !fatal {
		began := time.Now()
		fatal = isFatal(input, r, original)
		p.note(r.Hits, fatal, time.Since(began))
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

func isFatal(input []byte, r *exec.Result, original *confirmer) bool {
	stage := original.clock.enter(original.clock.accounts.confirming)
	defer original.clock.enter(stage)
	if r.Status == exec.TimedOut { // others may wait for the thread that has panicked, or it may be a plain hang
		verdict, _ := original.probe(input)
		return verdict.Crashed
	}
	return original.ask(input).Crashed
}

func (p *panics) note(hits []exec.Hit, fatal bool, took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if fatal {
		p.fatal.Add(hits)
	} else {
		p.expected.Add(hits)
		p.restUntil = time.Now().Add(restFactor * took)
	}
}
