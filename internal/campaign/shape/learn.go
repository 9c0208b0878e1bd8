package shape

import (
	"math/rand/v2"
	"slices"

	"spotfuzz/internal/campaign/checksum"
)

// Scorer runs the input in which data, already mended, takes the place of the view's
// bytes. It returns how much of the seed's coverage the run keeps. It may change data.
type Scorer func(data []byte) (int, error)

// EdgeScore is about what a Scorer gives for each edge.
const EdgeScore = 4

// learner runs experiments on one view. After an error, every score is 0 and nothing more is learned.
type learner struct {
	*View
	scorer Scorer
	rng    *rand.Rand
	whole  int // the score of Data
	runs   int
	err    error
}

// maxExperiments bounds the runs of one call. They take about a second in all on a program of middling size.
const maxExperiments = 6000

func (v *View) newLearner(scorer Scorer, rng *rand.Rand) *learner {
	l := &learner{View: v, scorer: scorer, rng: rng}
	l.whole = l.score(slices.Clone(v.Data))
	return l
}

func (l *learner) done() bool { return l.err != nil || l.runs >= maxExperiments }

func (l *learner) score(data []byte) (score int) {
	if !l.done() {
		score, l.err = l.scorer(data)
		l.runs++
	}
	return score
}

// scoreEdit scores a copy of Data after a change to it, with the known fields mended.
func (l *learner) scoreEdit(change func(d *draft)) int {
	d := l.edit(slices.Clone(l.Data))
	change(d)
	d.settle()
	return l.score(d.data)
}

// improves reports whether a score wins back enough of what a worse one lost. Any
// gain counts in a small loss, where one edge is one more check passed.
func (l *learner) improves(score, worse int) bool {
	const share, smallLoss = 2, 16 * EdgeScore
	gain, loss := score-worse, l.whole-worse
	return gain >= EdgeScore && (gain*share >= loss || loss <= smallLoss)
}

// restores reports whether a score wins back nearly all that a worse one lost.
func (l *learner) restores(score, worse int) bool {
	const share = 8
	return score > worse && (l.whole-score)*share <= l.whole-worse
}

// sumSize is in bytes of the sum, which in hex takes twice as many.
func sumSize(f Field) int { return checksum.Algorithms[f.Algorithm].Size }

// LearnSums adds to the view's shape the short and simple checksums, which match
// by chance too often to be believed without an experiment: a byte of the span is
// changed, and mending the sum must win back what that lost.
func (v *View) LearnSums(scorer Scorer, rng *rand.Rand) error {
	const maxCandidates = 1000
	candidates := v.findSums(algorithms(false), true)
	// Within the span of a sum of bytes, a false one can make up for a change. So of those, the longest go first.
	slices.SortStableFunc(candidates, func(a, b Field) int {
		if sumSize(a) == 1 && sumSize(b) == 1 {
			return b.Span.Len() - a.Span.Len()
		}
		return min(sumSize(b), 2) - min(sumSize(a), 2)
	})
	l := v.newLearner(scorer, rng)
	flipped := map[int]int{} // the score with one byte changed, by its offset
	flip := func(at int, also ...Field) int {
		score, known := flipped[at]
		if known && len(also) == 0 {
			return score
		}
		score = l.scoreEdit(func(d *draft) {
			d.data[at] ^= 1
			d.fields = slices.Insert(d.fields, 0, also...)
		})
		if len(also) == 0 {
			flipped[at] = score
		}
		return score
	}
	// An inner sum may show only once the outer one is mended.
	for learned := true; learned && !l.done(); {
		learned = false
		for _, f := range candidates[:min(len(candidates), maxCandidates)] {
			if l.done() || v.Shape.taken(f.place()) || v.Shape.encodes(f.place()) || l.whole-flip(f.At) < EdgeScore {
				continue
			}
			// One byte is right by chance too often to be believed on a partial gain.
			wins := l.improves
			if sumSize(f) == 1 {
				wins = l.restores
			}
			proofs := 0
			for _, at := range [...]int{f.Span.From + f.Span.Len()/2, f.Span.To - 1, f.Span.From + f.Span.Len()/4} {
				if proofs < 2 && l.whole-flip(at) >= EdgeScore && wins(flip(at, f), flip(at)) {
					proofs++
				} else if proofs == 0 && at == f.Span.To-1 {
					break
				}
			}
			if proofs == 2 && v.Shape.add(f) {
				v.findSizeBefore(f.Span, maxCovered)
				clear(flipped)
				learned = true
			}
		}
	}
	return l.err
}
