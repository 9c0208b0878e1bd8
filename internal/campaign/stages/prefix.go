package stages

import (
	"math"
	"math/rand/v2"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/base/ablation"
	"spotfuzz/internal/campaign/dialog"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// A turn on a list leaves the seed's first parts alone, so that the executor can save the program
// after them and skip them in each run, as in Schumilo et al., "Nyx-Net". They are mostly
// the parts that the seed has from its parent, whose own turns have tried changing them.
const (
	// One turn in so many changes any part, since an early one can matter in a new way to a later one.
	wholeEvery = 8
	// One in so many of the others keeps some of the seed's own parts too, to work in the states that those lead to.
	deepEvery = 3
	// For a seed with TLS handshakes, one turn in so many is as above. The others keep one of those, since their mutants end at the next.
	beforeHandshakeEvery = 2
)

// inherited is how many parts come before the first that its parent lacks. It leaves at least one,
// and counts all options and variables, which have a stage of their own.
func (r *reader) inherited(s *finds.Seed, in input.Input) (int, error) {
	if !r.queue.Form.List && in.Settings() == 0 || s.Parent == nil {
		return in.Commands(), nil
	}
	parent, err := r.queue.Read(&r.parent, s.Parent)
	common := dialog.PastHandshake(in, min(in.Common(parent), len(in.Parts)-1))
	return max(common, in.Commands()), err
}

// choosePrefix sets how many parts a turn keeps. Until a seed has been trimmed and solved, and a seed
// file studied too, its turns keep no more than it has inherited. Only for a TLS handshake do they not wait so long.
func (r *reader) choosePrefix(t *turn, handshakes []dialog.Handshake, rng *rand.Rand) (err error) {
	settings := t.in.Settings()
	if !r.queue.Form.List && settings == 0 || ablation.SwitchedOff("prefix") {
		return nil
	}
	t.kept, err = r.inherited(t.seed, t.in)
	if !r.queue.Form.List { // its files are read in any order, so only its settings make a prefix
		if t.kept = min(t.kept, settings); t.EarlierRuns > 0 && rng.IntN(wholeEvery) > 0 {
			t.kept = settings
		}
		return err
	}
	defer func() { t.kept = dialog.PastHandshake(t.in, max(t.kept, settings)) }()
	if t.seed.Parent == nil && len(handshakes) > 0 && handshakes[0].IsFirst { // what a seed file is about comes after its STARTTLS
		t.kept = max(t.kept, min(handshakes[0].Kept, len(t.in.Parts)-1))
	}
	switch own := len(t.in.Parts) - t.kept; {
	case t.EarlierRuns > 0 && len(handshakes) > 0 && rng.IntN(beforeHandshakeEvery) > 0:
		after := min(handshakes[rng.IntN(len(handshakes))].Kept, len(t.in.Parts)-1)
		t.kept, t.deep = max(t.kept, after), after > t.kept
	case t.EarlierRuns == 0, t.seed.Parent == nil && t.known.Done&finds.Learned == 0:
	case rng.IntN(wholeEvery) == 0:
		t.kept = 0
	case t.seed.Parent == nil || rng.IntN(deepEvery) == 0:
		more := max(rng.IntN(own), rng.IntN(own))
		t.kept, t.deep = t.kept+more, more > 0
	}
	return err
}

// mostGain bounds how many runs a turn makes for each that the schedule has given it.
const mostGain = 32

// discount notes how much quicker a batch was than its results say, since their times include the parts that
// were skipped. It returns them with the times that they took. A turn then has its time, however quick its runs are.
func (b *batch) discount(took time.Duration) []exec.Result {
	var told time.Duration
	for i := range b.results {
		told += b.results[i].Duration
	}
	b.gain = min(max(float64(told)/float64(max(took, 1)), 1), mostGain)
	b.discounted = append(b.discounted[:0], b.results...)
	for i := range b.discounted {
		b.discounted[i].Duration = time.Duration(float64(b.results[i].Duration) / b.gain)
	}
	return b.discounted
}

// cost is how much of a turn's energy the last batch has used.
func (b *batch) cost() int { return int(math.Ceil(float64(len(b.inputs)) / b.gain)) }
