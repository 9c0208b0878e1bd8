package campaign

import (
	"math/rand/v2"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
)

// A batch ends at whichever limit comes first. Handing one over costs about
// 10 µs, which is lost in a few milliseconds of runs, and its bytes should
// still be in the core's cache when the program reads them.
const (
	batchInputs = 256
	batchBytes  = 512 << 10
	batchTime   = 10 * time.Millisecond
)

// batch collects mutants, end to end in memory that is reused, and runs them together.
type batch struct {
	judge  *judge
	queue  *queue
	fixups *fixups
	hot    *mutate.HotBytes // nil if every mutant is to be run
	rng    *rand.Rand

	spare   spare
	arena   []byte
	used    int
	limit   int
	inputs  [][]byte
	stacked []int         // how many mutations made each input
	results []exec.Result // of inputs, once they have run
}

func (b *batch) allocate() {
	if b.arena == nil {
		// An input may outgrow the longest allowed before it is cut.
		b.arena = make([]byte, batchBytes+b.queue.maxLen+exec.MaxInput)
		b.spare.tried = [][]byte{b.arena[:0]}
	}
}

// reset empties the batch, for at most most mutants of a seed that runs for runTime.
func (b *batch) reset(most int, runTime time.Duration) {
	b.allocate()
	b.limit = min(most, batchInputs, 1+int(batchTime/max(runTime, 1)))
	b.used, b.inputs, b.stacked, b.results = 0, b.inputs[:0], b.stacked[:0], b.results[:0]
}

func (b *batch) full() bool { return len(b.inputs) >= b.limit || b.used >= batchBytes }

// room is where to build the next input.
func (b *batch) room() []byte { return b.arena[b.used:b.used] }

// addMutant passes a mutant through the fix-ups, and adds it.
func (b *batch) addMutant(mutant []byte, stacked int) error {
	mutant, err := b.fixups.apply(mutant)
	if err == nil {
		b.add(mutant, stacked)
	}
	return err
}

// add adds an input as it is, but for cutting it to the longest allowed.
func (b *batch) add(input []byte, stacked int) {
	input = input[:min(len(input), b.queue.maxLen)]
	b.used += len(input)
	b.inputs, b.stacked = append(b.inputs, input), append(b.stacked, stacked)
}

// try runs the batch and keeps what it finds.
func (b *batch) try(from origin) ([]exec.Result, error) {
	results, err := b.judge.try(from, b.inputs)
	b.results = append(b.results[:0], results...)
	return b.results, err
}

// spend is try, with the runs taken from the energy of their parent's turn. It
// reports whether the schedule wants the turn to go on.
func (b *batch) spend(from origin) (goOn bool, err error) {
	results, err := b.try(from)
	if err != nil {
		return false, err
	}
	return b.queue.observe(from.parent, results), nil
}
