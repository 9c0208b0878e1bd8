package custom

import (
	"bytes"

	"spotfuzz/internal/target/abi"
)

// The results of these calls last until the instance's next one. An empty result is one that the mutator refused.

// Fuzz returns at most n mutants of seed, which may borrow from other. With none, it has no more for now.
func (m *Instance) Fuzz(seed, other []byte, n int) [][]byte {
	_, mutants, _ := m.call(abi.MutatorFuzz, uint32(min(n, maxBatch)), seed, other)
	return mutants
}

// FuzzCount is how many mutants of seed the library wants to make, which is usual unless it says.
func (m *Instance) FuzzCount(seed []byte, usual int) int {
	if count, _, ok := m.call(abi.MutatorFuzzCount, 0, seed); ok {
		return int(count)
	}
	return usual
}

// Havoc makes one more change to each of the first few inputs.
func (m *Instance) Havoc(inputs [][]byte) [][]byte {
	_, mutants, _ := m.call(abi.MutatorHavoc, 0, inputs[:min(len(inputs), maxBatch)]...)
	return mutants
}

// HavocPercent is how many of 100 changes in havoc the library wants to make.
func (m *Instance) HavocPercent() int {
	const usual = 6 // as in AFL++
	if !m.ready(abi.MutatorHavoc) {
		return 0
	}
	if percent, _, ok := m.call(abi.MutatorHavocProbability, 0); ok {
		return min(int(percent), 100)
	}
	return usual
}

// Wants reports whether the queue entry at path is to be fuzzed.
func (m *Instance) Wants(path string) bool {
	wanted, _, ok := m.call(abi.MutatorQueueGet, 0, []byte(path))
	return !ok || wanted != 0
}

// Ahead is how many mutants the library may be asked for before the first of them has run.
// One that hears of finds takes each for its last mutant, as the Grammar Mutator does to save its tree.
func (m *Instance) Ahead() int {
	if m.has(abi.MutatorQueueNewEntry) {
		return 1
	}
	return maxBatch
}

// Tell names a find, which has this index in the queue, and the entry that it was made from.
func (m *Instance) Tell(index int, path, parent string) {
	if _, _, ok := m.call(abi.MutatorQueueNewEntry, 0, []byte(path), []byte(parent)); ok {
		m.toldAhead[index] = true
	}
}

// CatchUp names, with no parent, those of the queue's count entries that are still new to the library.
func (m *Instance) CatchUp(count int, path func(index int) string) {
	if m.helper == nil { // the next one knows of none
		m.told = 0
		clear(m.toldAhead)
	}
	for ; m.told < count; m.told++ {
		if m.toldAhead[m.told] {
			delete(m.toldAhead, m.told)
		} else if _, _, ok := m.call(abi.MutatorQueueNewEntry, 0, []byte(path(m.told))); !ok {
			return
		}
	}
}

// Trim lets the library shorten an input. Try says whether a candidate keeps the coverage, and whether to go on.
func (m *Instance) Trim(input []byte, try func(candidate []byte) (keeps, goOn bool)) []byte {
	steps, _, ok := m.call(abi.MutatorInitTrim, 0, input)
	for step := uint32(0); ok && int32(step) >= 0 && int32(step) < int32(steps); {
		_, out, _ := m.call(abi.MutatorTrim, 0)
		if len(out) == 0 {
			break
		}
		kept, goOn := uint32(0), true
		if candidate := bytes.Clone(out[0]); len(candidate) > 0 && len(candidate) <= len(input) {
			keeps := false
			if keeps, goOn = try(candidate); keeps {
				input, kept = candidate, 1
			}
		}
		// Trying may have failed the helper, and a new one knows nothing of this input.
		if !goOn || m.helper == nil {
			break
		}
		step, _, ok = m.call(abi.MutatorPostTrim, kept)
	}
	return input
}

// Chain is the instances of a campaign's libraries, in the order in which they post-process.
type Chain []*Instance

// NewChain makes an instance of each library.
func NewChain(libraries []*Library, seed uint64) (c Chain) {
	for _, l := range libraries {
		c = append(c, l.NewInstance(seed))
	}
	return c
}

// PostProcess returns what the program is to get for the first few inputs, at least one.
// An input on which a library fails passes that library unchanged.
func (c Chain) PostProcess(inputs [][]byte) [][]byte {
	inputs = inputs[:min(len(inputs), maxBatch)]
	for _, m := range c {
		if !m.PostProcesses() {
			continue
		}
		_, processed, ok := m.call(abi.MutatorPostProcess, 0, inputs...)
		if !ok && len(inputs) > 1 {
			processed = m.postProcessEach(inputs)
		} else if !ok || len(processed) == 0 || len(processed) > len(inputs) {
			processed = inputs[:1]
		}
		inputs = processed
	}
	return inputs
}

// postProcessEach goes as far as the first input that fails.
func (m *Instance) postProcessEach(inputs [][]byte) (processed [][]byte) {
	for _, input := range inputs {
		_, out, _ := m.call(abi.MutatorPostProcess, 0, input)
		if len(out) == 0 {
			return append(processed, input)
		}
		processed = append(processed, bytes.Clone(out[0]))
	}
	return processed
}

// Close closes each instance.
func (c Chain) Close() error {
	for _, m := range c {
		m.Close()
	}
	return nil
}
