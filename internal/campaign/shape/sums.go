package shape

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"

	"spotfuzz/internal/campaign/checksum"
	"spotfuzz/internal/campaign/number"
)

const (
	// edgeReach is how far from the input's start and end a checksummed span may start and end with no size to point at it.
	edgeReach = 40
	// smallInput is the size up to which every end is tried.
	smallInput = 400
	// minSummed is the shortest span that a sum is sought for.
	minSummed = 4
	// maxHashed bounds the bytes that each algorithm sums in one search, and maxSpans the spans.
	maxHashed = 4 << 20
	maxSpans  = 1 << 15
	// A search that is not thorough is made for each new seed, and may cost this many times less.
	quickSearch = 16
)

// likelySpans lists, in order, the spans that a checksum may cover: those that a number
// gives the size of and, if thorough, those that start near the start of the input.
func (v *View) likelySpans(thorough bool) []Span {
	n := len(v.Data)
	var spans []Span
	hashed, thrift := 0, quickSearch
	if thorough {
		thrift = 1
	}
	add := func(from, to int) {
		if from >= 0 && to <= n && to-from >= minSummed {
			spans = append(spans, Span{from, to})
		}
	}
	for from := 0; thorough && from <= edgeReach && hashed < maxHashed/2; from++ {
		for to := range n + 1 {
			if n <= smallInput || to <= 2*edgeReach || to >= n-2*edgeReach {
				add(from, to)
			}
		}
		hashed += n
	}
	places := v.numbers(Span{0, n}, 0)
	slices.SortStableFunc(places, func(a, b number.Place) int { return cmp.Compare(b.Width, a.Width) })
	for _, p := range places {
		if hashed > maxHashed/thrift || len(spans) > maxSpans/thrift || p.Width == 1 && n > smallInput {
			break
		}
		length := int(p.Get(v.Data))
		if length == 0 {
			add(p.End(), p.End()+4) // an empty record has only its type
			continue
		}
		// A gap lies between the number and what it measures. A record's sum may also cover its header.
		for _, gap := range [...]int{0, 1, 2, 4, 8} {
			to := p.End() + gap + length
			for _, from := range [...]int{to - length, p.End(), p.At, p.At - 1, p.At - 2, p.At - 4} {
				add(from, to)
			}
		}
		hashed += 10 * length
		// In an archive a name lies between them.
		for gap := 0; thorough && p.Width == 4 && gap < 2*edgeReach; gap++ {
			add(p.End()+gap, p.End()+gap+length)
			hashed += length
		}
	}
	slices.SortFunc(spans, func(a, b Span) int { return (a.From-b.From)<<32 + a.To - b.To })
	return slices.Compact(spans)
}

// longestHex is the length of the longest run of hexadecimal digits.
func longestHex(data []byte) (longest int) {
	run := 0
	for _, b := range data {
		if run++; b-'0' >= 10 && (b|0x20)-'a' >= 6 {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// sumFinder looks for computed sums in an input.
type sumFinder struct {
	*View
	longestHex int
	found      []Field
	text       []byte
}

// findSums returns the places that hold the sum of a likely span, by one of the algorithms.
func (v *View) findSums(ids []checksum.ID, thorough bool) []Field {
	const maxInput = 256 << 10 // of which the index takes a few megabytes
	if len(ids) == 0 || len(v.Data) > maxInput {
		return nil
	}
	s := sumFinder{View: v, longestHex: longestHex(v.Data)}
	v.tools.sums.reset(v.Data)
	spans := v.likelySpans(thorough)
	var sum []byte
	for _, id := range ids {
		f, state, done := Field{Kind: Sum, Algorithm: id}, checksum.Algorithms[id].New(), Span{-1, -1}
		for _, span := range spans {
			if span.From != done.From {
				state.Reset()
				done = Span{span.From, span.From}
			}
			_, _ = state.Write(v.Data[done.To:span.To]) // a hash never fails
			sum, done = state.Sum(sum[:0]), span
			f.Span = span
			s.locate(&f, sum)
		}
		if thorough {
			s.findEnclosed(id)
		}
	}
	// A sum that lies beside its span is the likeliest, and then that of a longer span.
	slices.SortStableFunc(s.found, func(a, b Field) int {
		return cmp.Or(min(distance(a), 1)-min(distance(b), 1), b.Span.Len()-a.Span.Len())
	})
	return s.found
}

func distance(f Field) int { return max(f.At-f.Span.To, f.Span.From-f.End(), 0) }

// locate looks for a sum in each of the forms in which it may be stored.
func (s *sumFinder) locate(f *Field, sum []byte) {
	if sum[0] == sum[len(sum)-1] && bytes.Count(sum, sum[:1]) == len(sum) && (len(sum) > 1 || sum[0] == 0) {
		return // padding would match it
	}
	f.Format, f.Digits = number.Big, 0
	s.locateAs(f, sum)
	if 2*len(sum) <= s.longestHex {
		// A sum with no letter shows no case. Short ones are mostly in capitals.
		s.text = hex.AppendEncode(s.text[:0], sum)
		for _, digits := range [...]byte{'A', 'a'} {
			for i, digit := range s.text {
				if digit > '9' {
					s.text[i] = digit | 0x20 - 'a' + digits
				}
			}
			f.Digits = digits
			s.locateAs(f, s.text)
		}
	}
	if len(sum) > 1 && len(sum) <= 8 {
		f.Format, f.Digits = number.Little, 0
		slices.Reverse(sum)
		s.locateAs(f, sum)
	}
}

func (s *sumFinder) locateAs(f *Field, stored []byte) {
	f.Width = len(stored)
	try := func(at int) {
		f.At = at
		if at >= 0 && at < len(s.Data) && s.Data[at] == stored[0] && bytes.HasPrefix(s.Data[at:], stored) && !f.Span.meets(f.place()) {
			s.found = append(s.found, *f)
		}
	}
	if checksum.Algorithms[f.Algorithm].Strong {
		for at := range s.tools.sums.places(stored) {
			try(at)
		}
		return
	}
	// A weak sum matches in many places, so it is sought only where formats keep one.
	try(f.Span.To)
	try(f.Span.From - f.Width)
	if f.Digits != 0 {
		try(f.Span.To + 1) // after a mark, as in NMEA
	} else if f.Width > 1 || f.Span.To == len(s.Data) {
		for _, size := range [...]int{1, 2, 4, 8} {
			try(f.Span.From - f.Width - size)
		}
	}
}

// findEnclosed looks in the header for a sum of the whole input that counts itself as zeros.
func (s *sumFinder) findEnclosed(id checksum.ID) {
	d, width := s.edit(s.Data), checksum.Algorithms[id].Size
	for at := 0; width > 1 && at <= edgeReach && at+width <= len(s.Data) && at*len(s.Data) < maxHashed; at++ {
		for _, format := range [...]number.Format{number.Big, number.Little} {
			f := Field{Kind: Sum, Place: number.Place{At: at, Width: width, Format: format}, Span: Span{0, len(s.Data)}, Algorithm: id}
			stored := f.place().of(s.Data)
			if bytes.Count(stored, stored[:1]) < width && bytes.Equal(stored, d.sum(&f)) {
				s.found = append(s.found, f)
			}
		}
	}
}
