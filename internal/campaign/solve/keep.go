package solve

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/abi"
)

// Cut is a part of a seed that trimming has taken out.
type Cut struct{ From, To int }

// Len is its number of bytes.
func (c Cut) Len() int { return c.To - c.From }

// ReadEnd tells trimming which bytes to keep. A seed can lose bytes and keep its
// path, although a comparison that it fails reads them; the solver would then have
// nothing to change. Of the bytes in cuts, which are in order, it returns how many
// must stay so that no such byte goes or moves, and where in the seed those end.
func (s *Solver) ReadEnd(target Target, seed []byte, cuts []Cut) (end, kept int, _ error) {
	compares, calls, err := target.Log(seed)
	if err != nil {
		return 0, 0, err
	}
	watches := s.unpassed(compares, calls)
	if len(watches) == 0 {
		return 0, 0, nil
	}
	base := readings(watches, compares, calls)
	trial, total := make([]byte, len(seed)), 0
	for _, c := range cuts {
		total += c.Len()
	}
	isRead := func(cuts []Cut) bool {
		copy(trial, seed)
		for _, c := range cuts {
			for at := c.From; at < c.To; at++ {
				trial[at] = s.recolor(trial[at])
			}
		}
		if err == nil {
			compares, calls, err = target.Log(trial)
		}
		now := readings(watches, compares, calls)
		for i, r := range now {
			// Only a word that is compared with a constant one is a goal.
			if r.seen && (r.operands[0] == base[i].operands[0]) != (r.operands[1] == base[i].operands[1]) {
				return err == nil
			}
		}
		return false
	}
	if !isRead(cuts) {
		return 0, 0, err
	}
	// Bisect, to within a few bytes.
	const precision = 8
	low, high := 0, total
	for high-low > precision {
		if middle := (low + high) / 2; isRead(skip(cuts, middle)) {
			low = middle
		} else {
			high = middle
		}
	}
	return skip(cuts, high-1)[0].From + 1, high, err
}

// skip returns cuts without their first n bytes, of which they have more.
func skip(cuts []Cut, n int) []Cut {
	for ; n >= cuts[0].Len(); cuts = cuts[1:] {
		n -= cuts[0].Len()
	}
	return append([]Cut{{cuts[0].From + n, cuts[0].To}}, cuts[1:]...)
}

// unpassed lists the first comparison at each site that no seed has passed and that
// chance will not. Those of single bytes are left out, or no text could be trimmed.
func (s *Solver) unpassed(compares []abi.Compare, calls []abi.CompareArgs) (watches []*watch) {
	seen := map[key]bool{}
	add := func(k key, size int) {
		if h := s.history[k]; !seen[k] && (h == nil || h.reached&equal == 0) {
			watches = append(watches, &watch{key: k, repeat: 1, size: size})
		}
		seen[k] = true
	}
	for i := range compares {
		c := &compares[i]
		if c.Kind() == abi.CompareMask || fits(c.A^c.B, c.Width(), 1) && c.Width() > 1 || c.Width() == 1 {
			seen[keyOf(c)] = true
		}
		add(keyOf(c), c.Width())
	}
	for i := range calls {
		c := &calls[i]
		if c.Length >= minDigest && c.Length <= abi.CompareBytes && !bytes.Equal(c.A[:c.Length], c.B[:c.Length]) {
			add(siteOf(c), int(c.Length))
		}
	}
	return slices.Clip(watches)
}
