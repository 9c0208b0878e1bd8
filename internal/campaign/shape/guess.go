package shape

import (
	"math/rand/v2"
	"slices"

	"spotfuzz/internal/campaign/number"
)

// GuessCount returns the view's shape with one more field, chosen at random: a number before an offset, taken for the count
// or the size of all that follows it. Experiments find only the counts of records that have sizes, and only if edges depend on them.
func (v *View) GuessCount(before int, rng *rand.Rand) (_ *Shape, guess Field, found bool) {
	const reach = 64 // of a header, at the start or just before the records
	const draws = 4
	within := Span{0, min(before, reach>>rng.IntN(3))}
	if rng.IntN(2) == 0 {
		within = Span{max(before-reach<<rng.IntN(3), 0), before}
	}
	places := slices.DeleteFunc(v.numbers(within, 1), func(p number.Place) bool { return p.End() > before })
	if len(places) == 0 {
		return v.Shape, guess, false
	}
	place := places[rng.IntN(len(places))]
	for i := 0; i < draws && place.Width == 1 && place.Format != number.Decimal; i++ { // one byte soon overflows
		place = places[rng.IntN(len(places))]
	}
	rest := Span{place.End(), len(v.Data)}
	if guess = (Field{Kind: Count, Place: place, Span: rest}); rng.IntN(4) == 0 {
		guess = size(v.Data, place, rest, 1)
	}
	s := v.Shape.Clone()
	s.Fields = slices.DeleteFunc(s.Fields, func(f Field) bool { return f.place().meets(guess.place()) })
	return s, guess, s.add(guess)
}
