package mutate

import (
	"encoding/binary"
	"math/bits"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

const (
	// Sizes and counts mostly stand in a header. Past an insertion every byte differs, so only the first few are blamed.
	hotReach, maxBlamed = 4096, 16
	// A mutant that is expected to take up to this many times its seed's time always runs.
	fairCost = 3
	// restoreTime is about the least that any run costs beside its own time.
	restoreTime = 2 * time.Microsecond
	// leastChance keeps every change within reach, since huge sizes are also where overflows are.
	leastChance = 1.0 / 64
	// memory is about how many changes of a byte its cost is averaged over.
	memory = 64
	// recentSeconds is about how long yields are averaged over.
	recentSeconds = 30
	// While slow mutants take less than this share of the quick ones' time, learning would cost more than it saves.
	worthLearning = 0.1
)

// HotBytes learns which bytes make a run slow when they change, as an image's width does.
// A byte is known by its offset in its part and its value in the seed, so relatives share what is learned.
type HotBytes struct {
	bytes [1 << 16]struct {
		excess  float32 // the mean extra time, in runs of the seed
		changes uint8
	}
	// The changed bytes of the mutants that wait for Observe, and where each one's end.
	changed []uint16
	ends    []int
	// What the quick mutants and the slow ones have lately taken and found.
	quick, slow tally
}

type tally struct{ seconds, finds float32 }

// yield assumes one find, so that little time counts for little.
func (t tally) yield() float32 { return (t.finds + 1) / (t.seconds + 0.01) }

// Admit reports whether a mutant is to be run, given a random number in [0, 1). The chance falls
// with the time that it is expected to take, so that every change gets about the same time. But in
// some programs only valid inputs are slow, so it falls no further than the yield of slow mutants does.
func (h *HotBytes) Admit(seed, mutant input.Input, luck float32) bool {
	if h.slow.seconds < worthLearning*h.quick.seconds {
		h.ends = append(h.ends, len(h.changed))
		return true
	}
	first := len(h.changed)
	for i := range min(len(seed.Parts), len(mutant.Parts)) {
		old, changed := seed.Parts[i].Data, mutant.Parts[i].Data
		h.noteChanges(old[:min(len(old), len(changed), hotReach)], changed, first+maxBlamed)
	}
	var excess float32
	for _, key := range h.changed[first:] {
		excess = max(excess, h.bytes[key].excess)
	}
	if luck > max(fairCost/(1+excess), h.slow.yield()/h.quick.yield(), leastChance) {
		h.changed = h.changed[:first]
		return false
	}
	h.ends = append(h.ends, len(h.changed))
	return true
}

func (h *HotBytes) noteChanges(seed, mutant []byte, most int) {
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

// Observe takes the result of each admitted mutant, in order, and the time of their seed.
func (h *HotBytes) Observe(results []exec.Result, seedTime time.Duration) {
	first := 0
	for i, end := range h.ends {
		r, kind := &results[i], &h.quick
		cost := float32(r.Duration+restoreTime) / float32(seedTime+restoreTime)
		h.blame(h.changed[first:end], max(0, cost-1))
		if first = end; cost > fairCost {
			kind = &h.slow
		}
		if kind.seconds += float32(r.Duration.Seconds()); r.New && r.Status == exec.Exited {
			kind.finds++
		}
	}
	if h.quick.seconds+h.slow.seconds > recentSeconds {
		h.quick, h.slow = tally{h.quick.seconds / 2, h.quick.finds / 2}, tally{h.slow.seconds / 2, h.slow.finds / 2}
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
