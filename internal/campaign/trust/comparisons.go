package trust

import (
	"sync"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/abi"
)

// comparisons has the queue's entries that the original has yet to run. Any goroutine may use it.
type comparisons struct {
	mu     sync.Mutex
	sorted int // how many of the queue's entries nextUnsorted has passed
	calls  abi.CallKinds
	// The entries wait by rank: with a new kind of system call, with a new edge, and the rest.
	waiting [3][]unverified
}

// unverified is an entry, and how it exits on the simulated kernel.
type unverified struct {
	seed     *finds.Seed
	exitCode int
}

// nextUnsorted returns nil if all entries have been sorted.
func (b *comparisons) nextUnsorted(seeds []*finds.Seed) *finds.Seed {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.sorted < len(seeds) {
		if b.sorted++; seeds[b.sorted-1].Ranked.CompareAndSwap(false, true) {
			return seeds[b.sorted-1]
		}
	}
	return nil
}

func (b *comparisons) add(entry unverified, calls abi.CallKinds) {
	b.mu.Lock()
	defer b.mu.Unlock()
	newCall := false
	for i, word := range calls {
		newCall = newCall || word&^b.calls[i] != 0
		b.calls[i] |= word
	}
	rank := 2
	if newCall {
		rank = 0
	} else if entry.seed.Pioneer {
		rank = 1
	}
	b.waiting[rank] = append(b.waiting[rank], entry)
}

// take removes the newest entry of the first rank that has any. With urgent, it looks at the first alone.
// Older entries have had their turn in an earlier session, if there was one.
func (b *comparisons) take(urgent bool) (entry unverified, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for rank, list := range b.waiting {
		if last := len(list) - 1; last >= 0 && (rank == 0 || !urgent) {
			entry, b.waiting[rank] = list[last], list[:last]
			return entry, true
		}
	}
	return entry, false
}
