package campaign

import (
	"sync"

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
	seed     *seed
	exitCode int
}

// nextUnsorted returns nil if all entries have been sorted.
func (b *comparisons) nextUnsorted(seeds []*seed) *seed {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.sorted < len(seeds) {
		if b.sorted++; seeds[b.sorted-1].ranked.CompareAndSwap(false, true) {
			return seeds[b.sorted-1]
		}
	}
	return nil
}

// offer saves a new entry the run that sorts it, if no call is new among some that include its own.
func (b *comparisons) offer(entry unverified, calls abi.CallKinds) {
	b.mu.Lock()
	isNew := b.hasNew(&calls)
	b.mu.Unlock()
	if !isNew && entry.seed.ranked.CompareAndSwap(false, true) {
		b.add(entry, calls)
	}
}

// hasNew is for a caller that holds the lock.
func (b *comparisons) hasNew(calls *abi.CallKinds) bool {
	for i, word := range calls {
		if word&^b.calls[i] != 0 {
			return true
		}
	}
	return false
}

func (b *comparisons) add(entry unverified, calls abi.CallKinds) {
	b.mu.Lock()
	defer b.mu.Unlock()
	newCall := b.hasNew(&calls)
	for i, word := range calls {
		b.calls[i] |= word
	}
	rank := 2
	if newCall {
		rank = 0
	} else if entry.seed.pioneer {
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
