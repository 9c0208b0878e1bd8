package mutate

import (
	"encoding/binary"
	"math/bits"
	"time"
)

const (
	// Sizes and counts mostly stand in a header. Past an insertion every byte differs, so only the first few are blamed.
	hotReach, maxBlamed = 4096, 16
	// A mutant that is expected to take up to this many times its seed's time always runs.
	fairCost = 3
	// leastChance keeps every change within reach, since huge sizes are also where overflows are.
	leastChance = 1.0 / 64
	// memory is about how many changes of a byte its cost is averaged over.
	memory = 64
)

// HotBytes learns which bytes make a run slow when they change, as an image's width does.
// A byte is known by its offset and its value in the seed, so relatives share what is learned.
type HotBytes struct {
	bytes [1 << 16]struct {
		excess  float32 // the mean extra time, in runs of the seed
		changes uint8
	}
	// The changed bytes of the mutants that wait for Observe, and where each one's end.
	changed []uint16
	ends    []int
}

// Admit reports whether a mutant is to be run, given a random number in [0, 1). The chance falls
// with the time that it is expected to take, so that every change gets about the same time.
func (h *HotBytes) Admit(seed, mutant []byte, luck float32) bool {
	first := len(h.changed)
	h.noteChanges(seed[:min(len(seed), len(mutant), hotReach)], mutant)
	var excess float32
	for _, key := range h.changed[first:] {
		excess = max(excess, h.bytes[key].excess)
	}
	if luck > max(fairCost/(1+excess), leastChance) {
		h.changed = h.changed[:first]
		return false
	}
	h.ends = append(h.ends, len(h.changed))
	return true
}

func (h *HotBytes) noteChanges(seed, mutant []byte) {
	most := len(h.changed) + maxBlamed
	for at := 0; at < len(seed) && len(h.changed) < most; {
		if at+8 <= len(seed) {
			same := bits.TrailingZeros64(binary.LittleEndian.Uint64(seed[at:])^binary.LittleEndian.Uint64(mutant[at:])) / 8
			if at += same; same == 8 {
				continue
			}
		}
		if seed[at] != mutant[at] {
			h.changed = append(h.changed, uint16((uint32(at)<<8|uint32(seed[at]))*0x9e3779b1>>16))
		}
		at++
	}
}

// Observe takes the time of each admitted mutant, in order, and that of their seed.
func (h *HotBytes) Observe(took func(i int) time.Duration, seedTime time.Duration) {
	first := 0
	for i, end := range h.ends {
		h.blame(h.changed[first:end], max(0, float32(took(i))/float32(max(seedTime, 1))-1))
		first = end
	}
	h.changed, h.ends = h.changed[:0], h.ends[:0]
}

// blame shares extra time among bytes by what they have cost so far, so that the innocent are soon cleared.
func (h *HotBytes) blame(keys []uint16, excess float32) {
	var suspicion float32
	for _, key := range keys {
		suspicion += 1 + h.bytes[key].excess
	}
	for _, key := range keys {
		b := &h.bytes[key]
		b.changes = min(b.changes+1, memory)
		b.excess += (excess*(1+b.excess)/suspicion - b.excess) / float32(b.changes+3) // three cheap changes are assumed
	}
}
