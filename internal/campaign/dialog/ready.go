package dialog

import (
	"regexp"
	"slices"
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// delays are those that are tried. The original really waits in each of its runs, so they lie close together.
var delays = []time.Duration{
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, time.Second, 1500 * time.Millisecond, 2 * time.Second, 3 * time.Second,
	4 * time.Second, 5 * time.Second, 7 * time.Second, 10 * time.Second, 15 * time.Second, 20 * time.Second, 30 * time.Second,
}

// settledDelay is well past those, and short of the minute after which servers begin their housekeeping.
const settledDelay = 45 * time.Second

// Reception is how a server answers some seeds. The zero Reception is that of one which does not run.
type Reception struct {
	// answers has the gist of each reply.
	answers         []string
	accepted, edges int
}

// numbers matches all but a status code, with which a line or its second word starts.
var numbers = regexp.MustCompile(`^((?:\S+ )?\d{3}\b)|\d+`)

// Add takes in the run of one seed.
func (r *Reception) Add(in input.Input, ran Run) {
	r.accepted += ProgressOf(in, ran.Transcript).accepted()
	r.edges += len(ran.Hits)
	for _, e := range ran.Transcript {
		if e.Kind != abi.EventReply || len(e.Data) == 0 {
			continue
		}
		gist := e.Data[:1] // the rest of a binary reply may hold the time
		if line := firstLine(e.Data); messages.IsText(line) {
			gist = numbers.ReplaceAll(line, []byte("$1"))
		}
		r.answers = append(r.answers, string(gist))
	}
}

func (r Reception) isLike(other Reception) bool {
	return r.accepted == other.accepted && slices.Equal(r.answers, other.answers)
}

func (r Reception) isBetter(other Reception) bool {
	return r.accepted > other.accepted || r.accepted == other.accepted && r.edges > other.edges && !r.isLike(other)
}

// FindDelay returns the shortest time, from least on, for which a server must be left alone to give its best answers.
func FindDelay(least time.Duration, after func(time.Duration) Reception) time.Duration {
	best, chosen := after(least), least
	settled := after(settledDelay)
	// If it ran at first and has not lasted that long, as one that exits when idle, its best may lie between.
	if (settled.edges > 0 || best.edges == 0) && !settled.isBetter(best) {
		return least
	}
	for _, delay := range delays {
		if delay <= least {
			continue
		}
		r := after(delay)
		if settled.edges > 0 && r.isLike(settled) {
			return delay
		}
		// Answers that only keep changing, as a time of day does, are no reason to wait.
		if r.accepted > best.accepted || settled.edges == 0 && r.isBetter(best) {
			best, chosen = r, delay
		}
	}
	return chosen
}
