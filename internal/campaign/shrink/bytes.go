// Package shrink makes an input, or a corpus, smaller while it does the same.
package shrink

import (
	"bytes"
	"math/bits"
	"slices"
)

// filler stands for a byte whose value does not matter, as in afl-tmin.
const filler = '0'

// shrinkBytes removes and blanks all of data that it can while same holds.
func shrinkBytes(data []byte, progress func(done, total int), same func([]byte) (bool, error)) ([]byte, error) {
	s := shrinker{best: slices.Clone(data), same: same, progress: progress}
	// Blanking can free bytes for removal, and removal can free others.
	for s.changed = true; s.changed && s.err == nil; {
		s.changed, s.roundStart = false, s.runs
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

	progress         func(done, total int)
	runs, roundStart int
}

func (s *shrinker) try(candidate []byte) (kept bool) {
	if kept, s.err = s.same(candidate); kept && s.err == nil {
		s.best, s.changed = candidate, true
	}
	s.runs++
	// A round takes up to four runs a byte, and one that changes anything is followed by another.
	round := 4 * len(s.best)
	left := max(0, round-(s.runs-s.roundStart))
	if s.changed {
		left += round
	}
	s.progress(s.runs, s.runs+left+1)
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
