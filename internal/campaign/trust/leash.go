package trust

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

const (
	// A mutant is slow if it takes slowFactor times as long as its seed, and leastLeash, below which a timer costs more than it saves.
	slowFactor, leastLeash = 4, time.Millisecond
	// Slow mutants have slowShare of the time, since huge sizes also cause overflows and hangs. They may save up slowBank.
	slowShare, slowBank = 0.12, 200 * time.Millisecond
)

// leash keeps one worker's slow mutants to their share. In an image decoder, the one mutant in
// fifty that asks for a large picture would otherwise take nine tenths of the time.
type leash struct {
	// slackAt is when the slow runs so far will have been paid for.
	slackAt time.Time
	// followed has the edges of the runs that had a new one, and so were seen to their end.
	followed coverage.Faults
	// These count the recent ones of those runs.
	finds, slowFinds float64
	// counts has the hits of the runs that were cut short and then followed, and places how many were cut at each instruction.
	counts *coverage.Map
	places map[uint64]int
}

// follows reports whether a run is the first with some new edge, and counts it as a find if so.
func (l *leash) follows(r *exec.Result, slow time.Duration, q *finds.Queue) bool {
	const kept = 1 - 1.0/32 // so about as many finds are recent
	if !q.HasNewEdge(l.followed.Unseen(r.Hits)) {
		return false
	}
	l.followed.Add(r.Hits)
	if l.finds, l.slowFinds = kept*l.finds+1, kept*l.slowFinds; r.Duration > slow && !r.Leashed {
		l.slowFinds++
	}
	return true
}

// claims reports whether a run that was cut short is to be followed. The fewer that have been from its instruction, the
// more it may overdraw the share, so a rare loop comes before one that is often slow. New hit counts are as good as a new instruction.
func (l *leash) claims(r *exec.Result, edges int) bool {
	if l.counts == nil {
		l.counts, l.places = coverage.NewMap(edges), map[uint64]int{}
	}
	credit := l.unshared(slowBank)
	if l.counts.Judge(r.Hits) == coverage.Known {
		credit /= time.Duration(1 + l.places[r.FaultAt])
	}
	if time.Until(l.slackAt) > credit {
		return false
	}
	l.counts.Add(r.Hits)
	l.places[r.FaultAt]++
	return true
}

// charge notes the time of a slow run that was not cut short.
func (l *leash) charge(took time.Duration) {
	if full := time.Now().Add(-l.unshared(slowBank)); l.slackAt.Before(full) {
		l.slackAt = full
	}
	l.slackAt = l.slackAt.Add(l.unshared(took))
}

// length is the Leash for the next runs, of which those that take longer than this are slow.
func (l *leash) length(slow time.Duration) time.Duration {
	if time.Now().After(l.slackAt) {
		return 0
	}
	return slow
}

// unshared is the time of which this is the slow mutants' share. That
// grows with their part of the finds, since in some programs only valid inputs are slow.
func (l *leash) unshared(slow time.Duration) time.Duration {
	return time.Duration(float64(slow) / max(slowShare, l.slowFinds/(l.finds+1)))
}

// TryMutants is Try for mutants that there are plenty more of. While slow ones have had
// their share of the time, it cuts short those that show nothing new by then.
func (j *Judge) TryMutants(from finds.Origin, shared int, inputs ...input.Input) ([]exec.Result, error) {
	if !j.Leashes || from.Parent == nil || j.Runner.Patience > 0 {
		return j.Try(from, shared, inputs...)
	}
	usual := from.Parent.WholeTime
	if from.Stacked != nil && shared == 0 { // no stage holds a random mutant against its seed, which may be slow itself
		usual -= max(0, from.Parent.RunTime-j.Queue.TypicalTime())
	}
	slow := max(slowFactor*usual, leastLeash)
	request := exec.Request{Inputs: inputs, Shortcuts: true, Shared: shared, CutAt: from.CutAt, Leash: j.leash.length(slow)}
	j.results = j.results[:0]
	err := j.Runner.all(&request, func(first int, results []exec.Result) (err error) {
		j.results = append(j.results, results...)
		last := len(j.results) - 1 // the executor stops at any run that has Hits
		r := &j.results[last]
		if isFind := j.leash.follows(r, slow, j.Queue); r.Leashed && (isFind || j.leash.claims(r, j.Runner.executor.Info().Edges)) {
			if *r, _, err = j.Runner.One(exec.Request{Inputs: inputs[last : last+1], Shortcuts: true, Shared: shared, CutAt: from.CutAt}); err != nil {
				return err
			}
			if !isFind { // it may have come to a new edge after the cut
				j.leash.follows(r, slow, j.Queue)
			}
		}
		for _, r := range j.results[first:] {
			if r.Duration > slow && !r.Leashed {
				j.leash.charge(r.Duration)
			}
		}
		request.Leash = j.leash.length(slow)
		return j.examine(from, inputs, first)
	})
	return j.results, err
}
