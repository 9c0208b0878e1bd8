package shape

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"

	"spotfuzz/internal/campaign/number"
)

const (
	// growth is what an experiment adds to a size: little enough to pass limits, and in keeping with alignment.
	growth = 4
	// maxSuspects is how many numbers of one input are tried as sizes.
	maxSuspects = 192
	// maxAnchors is how many of the known spans are tried as the start of another.
	maxAnchors = 12
	// maxTogether is how many sizes that may enclose another are tried with it, in every combination.
	maxTogether = 7
)

// suspect is a number that the program depends on, and that may be a size.
type suspect struct {
	number.Place
	// narrower has other readings of the same number, for when this one turns out to overlap a field.
	narrower []number.Place
	value    int
	broken   int // the score with it raised and nothing else changed
}

// LearnSizes adds sizes, offsets and counts to the view's shape. A number is one if
// raising it loses coverage, and inserting as many bytes at the right place wins that back.
func (v *View) LearnSizes(scorer Scorer, rng *rand.Rand) error {
	l := v.newLearner(scorer, rng)
	suspects := l.findSuspects()
	// Each size that is learned is mended in the experiments on the others.
	for learned := true; learned && !l.done(); {
		before := len(v.Shape.Fields)
		for i := range suspects {
			l.narrow(&suspects[i])
		}
		for _, s := range suspects {
			l.tryAlone(s)
		}
		for i := len(suspects) - 1; i >= 0 && len(v.Shape.Fields) == before; i-- {
			l.tryWithEnclosing(suspects[i], suspects)
		}
		learned = len(v.Shape.Fields) > before
	}
	v.findUnchecked()
	l.findVarints()
	l.findCounts()
	return l.err
}

func (l *learner) narrow(s *suspect) {
	for len(s.narrower) > 0 && l.Shape.taken(Span{s.At, s.End()}) {
		s.Place, s.narrower = s.narrower[0], s.narrower[1:]
		s.value = int(s.Get(l.Data))
	}
}

func lowByte(p number.Place) int {
	if p.Format == number.Little || p.Format == number.Varint {
		return p.At
	}
	return p.End() - 1
}

// findSuspects returns, in order, the widest reading of each number that matters.
func (l *learner) findSuspects() (suspects []suspect) {
	// A longer input is studied a window at a time.
	const window = 8 << 10
	from := l.rng.IntN(max(len(l.Data)-window, 0)+1) * l.rng.IntN(2)
	places := l.numbers(Span{from, min(from+window, len(l.Data))}, 1)
	// Raising a small number changes only its low byte, so its readings all give one experiment. Where
	// zeros lie on both sides, the byte order of the larger numbers in the input decides.
	var votes [number.Decimal + 1]int
	for _, p := range places {
		if p.Width == 4 && p.Format.Fixed() {
			votes[p.Format] += bits.Len64(p.Get(l.Data))
		}
	}
	rank := func(p number.Place) int {
		if !p.Format.Fixed() {
			return 2*p.Width + 1
		}
		return 2 * p.Width
	}
	l.rng.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
	slices.SortStableFunc(places, func(a, b number.Place) int { return cmp.Or(rank(b)-rank(a), votes[b.Format]-votes[a.Format]) })
	type reading struct {
		at     int
		binary bool
	}
	seen, tried := map[reading]bool{}, 0
	for _, p := range places {
		key, place := reading{lowByte(p), p.Format.Fixed()}, Span{p.At, p.End()}
		if i := slices.IndexFunc(suspects, func(s suspect) bool { return key == reading{lowByte(s.Place), s.Format.Fixed()} }); i >= 0 {
			suspects[i].narrower = append(suspects[i].narrower, p)
		}
		if seen[key] || tried == 2*maxSuspects || len(suspects) == maxSuspects || l.Shape.taken(place) || l.Shape.encodes(place) {
			continue
		}
		seen[key], tried = true, tried+1
		s := suspect{Place: p, value: int(p.Get(l.Data))}
		s.broken = l.scoreEdit(func(d *draft) { d.write(&Field{Place: p}, uint64(s.value+growth)) })
		if l.whole-s.broken >= EdgeScore && !l.done() {
			suspects = append(suspects, s)
		}
	}
	slices.SortFunc(suspects, func(a, b suspect) int { return a.At - b.At })
	return suspects
}

// scoreGrown scores Data with bytes inserted at an offset, and with more fields mended than are known.
func (l *learner) scoreGrown(at, n int, also ...Field) int {
	return l.scoreEdit(func(d *draft) {
		d.fields = append(d.fields, also...)
		d.replace(Span{at, at}, filler([]byte("A"), n), joinHolders(Span{at - 1, at}))
	})
}

// guesses lists what a number may be the size of, the likeliest first among those that end together.
func (l *learner) guesses(s suspect) (fields []Field) {
	guess := func(from, to, unit int) {
		same := func(f Field) bool { return f.Span.To == to && f.Unit == unit }
		if from >= 0 && from < to && to <= len(l.Data) && (to <= s.At || to >= s.End()) && !slices.ContainsFunc(fields, same) {
			fields = append(fields, size(l.Data, s.Place, Span{from, to}, unit))
		}
	}
	guess(s.End(), s.End()+s.value, 1)
	guess(0, s.value, 1)
	known := slices.DeleteFunc(slices.Clone(l.Shape.Fields), func(f Field) bool { return f.Kind != Size })
	slices.SortFunc(known, func(a, b Field) int { return max(a.At-s.At, s.At-a.At) - max(b.At-s.At, s.At-b.At) })
	for _, f := range known[:min(len(known), maxAnchors/2)] {
		guess(f.Span.To, f.Span.To+s.value, 1) // as when a table has an offset and a size
		guess(f.Span.From, f.Span.From+s.value, 1)
	}
	// The size may count the header that it is in, or more of the header may follow it.
	for _, start := range [...]int{s.At, s.At - 1, s.At - 2, s.At - 4, s.End() + 1, s.End() + 2, s.End() + 4, s.End() + 8, len(l.Data) - s.value} {
		guess(s.End(), start+s.value, 1)
	}
	for _, unit := range [...]int{2, 4, 8, (len(l.Data) - s.End()) / s.value} {
		if unit > 1 {
			guess(s.End(), s.End()+unit*s.value, unit)
		}
	}
	return fields
}

func (l *learner) tryAlone(s suspect) {
	if l.done() || l.Shape.taken(Span{s.At, s.End()}) {
		return
	}
	var best Field
	bestScore := 0
	for _, f := range l.guesses(s) {
		score := l.scoreGrown(f.Span.To, growth*f.Unit, f)
		unusual := f.Unit > 1 || f.Format == number.Varint || f.Format == number.BigVarint
		if unusual && !l.restores(score, s.broken) {
			continue
		}
		// Bytes may be inserted anywhere within a span, so of equal guesses the one that ends last has its end right.
		if !l.improves(score, s.broken) || score < bestScore || score == bestScore && (f.Span.To < best.Span.To || f.Unit > 1) {
			continue
		}
		// The insertion must not be what does it: one before the number puts other bytes in its place.
		if f.Span.To > s.At && l.restores(score, s.broken) || l.improves(score, l.scoreGrown(f.Span.To, growth*f.Unit)) {
			best, bestScore = f, score
		}
		// What a number plainly measures needs no rival, unless a size within it has made room for the bytes.
		inside := func(g Field) bool {
			return g.Kind == Size && g.At > s.At && g.Span.holds(Span{f.Span.To - 1, f.Span.To + 1})
		}
		if best == f && score >= l.whole && f.Span == (Span{s.End(), s.End() + s.value}) && !slices.ContainsFunc(l.Shape.Fields, inside) {
			break
		}
	}
	if bestScore > 0 {
		l.Shape.add(best)
	}
}

// tryWithEnclosing handles sizes that nest so strictly that none can grow unless all do.
func (l *learner) tryWithEnclosing(s suspect, others []suspect) {
	own, at := Span{s.End(), s.End() + s.value}, s.End()+(s.value+1)/2
	if l.done() || at > len(l.Data) || l.Shape.taken(Span{s.At, s.End()}) {
		return
	}
	var outer []Field
	for _, o := range others {
		place, following := Span{o.At, o.End()}, Span{o.End(), o.End() + o.value}
		switch {
		case l.Shape.taken(place) || place.meets(Span{s.At, own.To}):
		case following.holds(own):
			outer = append(outer, Field{Place: o.Place, Span: following})
		case o.value >= own.To:
			outer = append(outer, Field{Place: o.Place, Span: Span{0, o.value}})
		}
	}
	if len(outer) == 0 {
		return
	}
	slices.SortStableFunc(outer, func(a, b Field) int { return b.Width - a.Width })
	outer = outer[:min(len(outer), maxTogether)]
	unmended := l.scoreGrown(at, growth)
	for set := 1; set < 1<<len(outer) && l.whole-unmended >= EdgeScore; set++ {
		chosen := []Field{{Place: s.Place, Span: own}}
		for i, o := range outer {
			if set>>i&1 != 0 {
				chosen = append(chosen, o)
			}
		}
		if l.nest(chosen, at) && l.restores(l.scoreGrown(at, growth, chosen...), max(unmended, s.broken)) {
			for _, f := range chosen {
				l.Shape.add(f)
			}
			return
		}
	}
}

// nest makes sizes of numbers and their spans, and reports whether they can all hold an
// offset. A span that runs past the end counts its header, and so do all of its format.
func (l *learner) nest(chosen []Field, at int) bool {
	type format struct {
		number.Format
		width int
	}
	overshoot := map[format]int{}
	for _, f := range chosen {
		overshoot[format{f.Format, f.Width}] = max(overshoot[format{f.Format, f.Width}], f.Span.To-len(l.Data))
	}
	for i, f := range chosen {
		if f.Span.From > 0 {
			f.Span.To -= overshoot[format{f.Format, f.Width}]
		}
		if f.Span.To < at || slices.ContainsFunc(chosen[:i], func(g Field) bool { return g.place().meets(f.place()) }) {
			return false
		}
		chosen[i] = size(l.Data, f.Place, f.Span, 1)
	}
	return true
}
