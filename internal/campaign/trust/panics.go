package trust

import (
	"context"
	"slices"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/panicking"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// panics finds the runs in which a Go or Rust panic is a bug though no signal came of it. The executor
// is never told that the edges which raise a panic are known, so it gives the hits of each run that
// takes one. The original then judges one run of each path. Any goroutine may use it.
type panics struct {
	edges []uint32 // in order

	mu sync.Mutex
	// fatal has the runs whose panic was a bug, and expected the others.
	fatal, expected coverage.Faults
	// wasted is the time that the original has spent on expected ones.
	wasted time.Duration
	// waiting has the runs that are left to the panic stage, and noted all that ever were.
	waiting []finds.Finding
	noted   coverage.Faults
}

// A parser that panics for its errors does so on thousands of paths. Once the original has wasted
// this long on them, it judges runs only within the panic stage's share of the time.
const mostWasted = 300 * time.Millisecond

// mostPanicsWaiting bounds their memory. A path that finds no room is noted the next time.
const mostPanicsWaiting = 1024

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
func (p *panics) review(in input.Input, r *exec.Result, original *confirmer) {
	if r.Hits == nil || r.Status == exec.Crashed || r.ExitCode != panicking.RustStatus && !p.isAmong(r.Hits) {
		return
	}
	fatal, urgent := p.sort(in, r)
	if urgent {
		stage := original.clock.Enter(original.clock.Accounts.Confirming)
		fatal = p.judge(in, r, original).Crashed
		original.clock.Enter(stage)
	}
	if fatal {
		r.Status, r.Signal = exec.Crashed, 0
	}
}

// sort reports whether a run's panic is known to be fatal, or else is to be judged at once.
// The way out of a fatal panic has edges of its own, which no expected one takes.
func (p *panics) sort(in input.Input, r *exec.Result) (fatal, urgent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case len(p.expected.Unseen(r.Hits)) == 0:
	case !p.fatal.IsNew(r.Hits):
		return true, false
	case p.wasted < mostWasted:
		return false, true
	case len(p.waiting) < mostPanicsWaiting && len(p.noted.Unseen(r.Hits)) > 0:
		p.noted.Add(r.Hits)
		p.waiting = append(p.waiting, finds.Finding{Input: in.Clone(), Result: exec.Result{Status: r.Status, Hits: slices.Clone(r.Hits)}})
	}
	return false, false
}

func (p *panics) isAmong(hits []exec.Hit) bool {
	return slices.ContainsFunc(p.edges, func(edge uint32) bool {
		_, found := slices.BinarySearchFunc(hits, edge, func(hit exec.Hit, edge uint32) int { return int(hit.Edge) - int(edge) })
		return found
	})
}

func (p *panics) judge(in input.Input, r *exec.Result, original *confirmer) (verdict finds.Verdict) {
	began := time.Now()
	if r.Status == exec.TimedOut { // others may wait for the thread that has panicked, or it may be a plain hang
		verdict, _ = original.probe(context.Background(), in)
	} else {
		verdict = original.ask(in)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if verdict.Crashed {
		p.fatal.Add(r.Hits)
	} else {
		p.expected.Add(r.Hits)
		p.wasted += time.Since(began)
	}
	return verdict
}

// next takes the waiting run that is least like the expected ones.
func (p *panics) next() (_ finds.Finding, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = slices.DeleteFunc(p.waiting, func(f finds.Finding) bool { return len(p.expected.Unseen(f.Hits)) == 0 })
	best, most := 0, 0
	for i, f := range p.waiting {
		if unseen := len(p.expected.Unseen(f.Hits)); unseen > most {
			best, most = i, unseen
		}
	}
	if most == 0 {
		return finds.Finding{}, false
	}
	f := p.waiting[best]
	p.waiting = slices.Delete(p.waiting, best, best+1)
	return f, true
}

// JudgePanics has the original judge the runs that wait, in the turn of a seed.
func (j *Judge) JudgePanics(s *finds.Seed) error {
	for j.Clock.GoesOn() {
		f, found := j.panics.next()
		if !found {
			break
		}
		if verdict := j.panics.judge(f.Input, &f.Result, j.confirmer); verdict.Crashed {
			if err := j.faults.SaveBug(f.Input, finds.Origin{Op: "panics", Parent: s}, verdict); err != nil {
				return err
			}
		}
	}
	return nil
}
