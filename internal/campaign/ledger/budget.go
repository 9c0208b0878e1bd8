package ledger

import (
	"math"
	"time"
)

// Budget limits a stage's share of the campaign's time. The zero value sets no limit.
type Budget struct {
	// Share is what it gets whatever it finds.
	Share float64
	// Earns gives it more, by what it has lately found.
	Earns bool
	// Exhausted, if set, is its share while the other stages find nothing.
	Exhausted float64
	// Stalled, if set, is its share while they find new hit counts, but have long found no edge.
	Stalled float64
	// Bank is how much time the stage starts with and may save up.
	Bank time.Duration
	// Waits keeps the stage from starting until the opening is over.
	Waits bool
}

// countFindWorth is what a find with only a new hit count is worth, against one with a new
// edge. Such finds are most of havoc's, and would otherwise hide a stage that opens new code.
const countFindWorth = 0.25

// earned is the share of a stage that has made some of all recent finds: a quarter for all of them,
// and an eighth for a quarter. The root keeps the stages mixed, since each also takes finds that
// another would have made. One more find is assumed, and a part of it is every stage's. That counts
// for nothing while finds keep coming, and gives each stage room to break a barrier once they stop.
func earned(own, all float64) float64 {
	const stalledShare = 0.2
	return math.Sqrt(own/(all+1))/4 + stalledShare/(all+1)
}

// trialShare lets a stage that finds nothing try again. A young campaign has yet to
// learn what suits its program: the share is 5% at 4 s, 1% at 100 s and soon 0.5%.
func trialShare(age time.Duration) float64 { return max(0.1/math.Sqrt(1+age.Seconds()), 0.005) }

// pay gives each stage its share of time that has passed.
func (as *Accounts) pay(elapsed time.Duration) {
	as.mu.Lock()
	defer as.mu.Unlock()
	// Finds come ever more seldom, so what is recent grows with the campaign: one that
	// was made at half its age is worth an eighth.
	kept := float64(as.paid) / float64(max(as.paid+elapsed, 1))
	as.paid += elapsed
	var all float64
	for _, a := range as.all {
		a.recentFinds *= kept * kept * kept
		all += a.recentFinds
	}
	stalled, exhausted, trial := as.findsNoEdge(), as.findsNothing(), trialShare(as.paid)
	for _, a := range as.all {
		share := a.budget.Share
		if a.budget.Earns {
			share = max(share, trial, earned(a.recentFinds, all))
		}
		if stalled {
			share = max(share, a.budget.Stalled)
		}
		if exhausted {
			share = max(share, a.budget.Exhausted)
		}
		a.balance = min(a.balance+time.Duration(share*float64(elapsed)), a.budget.Bank)
	}
}
