// Package shrink makes an input, or a corpus, smaller while it does the same.
package shrink

import (
	"bytes"
	"math/bits"
	"slices"
)

// filler stands for a byte whose value does not matter, as in afl-tmin.
const filler = '0'

// Input removes and blanks all of input that it can while same holds. No single
// byte of the result can go. With an error, it returns the best so far.
func Input(input []byte, same func([]byte) (bool, error)) ([]byte, error) {
	s := shrinker{best: slices.Clone(input), same: same}
	// Blanking can free bytes for removal, and removal can free others.
	for s.changed = true; s.changed && s.err == nil; {
		s.changed = false
		s.eachBlock(func(from, to int) bool { return s.try(slices.Concat(s.best[:from], s.best[to:])) })
		s.eachBlock(func(from, to int) bool {
			if blank := bytes.Repeat([]byte{filler}, to-from); !bytes.Equal(blank, s.best[from:to]) {
				s.try(slices.Concat(s.best[:from], blank, s.best[to:]))
			}
			return false
		})
	}
	return s.best, s.err
}

type shrinker struct {
	best    []byte
	same    func([]byte) (bool, error)
	changed bool
	err     error
}

func (s *shrinker) try(candidate []byte) (kept bool) {
	if kept, s.err = s.same(candidate); kept && s.err == nil {
		s.best, s.changed = candidate, true
	}
	return kept
}

// eachBlock visits halves, then quarters and so on, down to single bytes.
func (s *shrinker) eachBlock(visit func(from, to int) (removed bool)) {
	for size := 1 << bits.Len(uint(len(s.best))); size > 0; size /= 2 {
		for at := 0; at < len(s.best) && s.err == nil; {
			if !visit(at, min(at+size, len(s.best))) {
				at += size
			}
		}
	}
}
