package campaign

import (
	"bytes"
	"slices"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/store/workspace"
)

// postProcessor makes of an input what the program is to get, by the custom mutators'
// post_process. Every stage works on inputs as they were, and each part that hands bytes
// to a build or to the original passes them through here. A nil one changes nothing.
type postProcessor struct {
	chain custom.Chain
	given *givenBytes
	// Run stops at each find, and is then called with the rest of its inputs.
	// These are that rest, and what has been made of its first ones.
	rest, processed [][]byte
	arena           []byte
}

// newPostProcessor returns nil if no library post-processes.
func newPostProcessor(chain custom.Chain, given *givenBytes) *postProcessor {
	if !slices.ContainsFunc(chain, (*custom.Instance).PostProcesses) {
		return nil
	}
	return &postProcessor{chain: chain, given: given}
}

// run is e.Run. An input that a mutator refuses is not run, and has an empty result.
func (p *postProcessor) run(e exec.OldExecutor, inputs [][]byte, results []exec.Result) (n int, err error) {
	if p == nil {
		return e.Run(inputs, results)
	}
	if len(p.processed) == 0 || &inputs[0] != &p.rest[0] {
		p.prepare(inputs)
	}
	ready := p.processed[:min(len(p.processed), len(inputs))]
	switch refused := slices.IndexFunc(ready, func(input []byte) bool { return len(input) == 0 }); {
	case refused == 0:
		n, results[0] = 1, exec.Result{}
	case refused > 0:
		n, err = e.Run(ready[:refused], results)
	default:
		n, err = e.Run(ready, results)
	}
	for i := range n {
		if results[i].New || results[i].Status != exec.Exited {
			p.given.keep(inputs[i], ready[i])
		}
	}
	p.rest, p.processed = inputs[n:], ready[n:]
	if n == 0 {
		p.processed = nil
	}
	return n, err
}

// prepare processes the first few inputs, at least one.
func (p *postProcessor) prepare(inputs [][]byte) {
	p.arena, p.processed = p.arena[:0], nil
	for _, input := range inputs {
		processed, ok := p.given.lookUp(input)
		if !ok {
			break
		}
		p.processed = append(p.processed, processed)
	}
	if len(p.processed) > 0 {
		return
	}
	// They are copied, since the chain has other callers between two runs.
	for _, processed := range p.chain.PostProcess(inputs) {
		p.arena = append(p.arena, processed...)
		p.processed = append(p.processed, p.arena[len(p.arena)-len(processed):])
	}
}

// one is for an input that must run. If a mutator refuses it, it runs as it is, as in AFL++'s calibration.
func (p *postProcessor) one(input []byte) []byte {
	if processed, ok := p.try(input); ok {
		return processed
	}
	return p.given.keep(input, input)
}

// try reports false if a mutator refuses the input.
func (p *postProcessor) try(input []byte) ([]byte, bool) {
	if p == nil {
		return input, true
	}
	if processed, ok := p.given.lookUp(input); ok {
		return processed, true
	}
	processed := p.chain.PostProcess([][]byte{input})[0]
	if len(processed) == 0 {
		return nil, false
	}
	return p.given.keep(input, processed), true
}

// exempt lets a saved crash run as it is, since it was saved as the program got it.
func (p *postProcessor) exempt(input []byte) {
	if p != nil {
		p.given.keep(input, input)
	}
}

// savedForm chooses the bytes of a saved input. A crash or a hang is what the program
// got, so that it can be replayed. So is a queue entry, if post-processing it once more
// changes nothing, as when a checksum is mended.
func (p *postProcessor) savedForm(keepOriginal bool) func(workspace.Folder, []byte) []byte {
	return func(folder workspace.Folder, input []byte) []byte {
		if folder == workspace.Queue && keepOriginal {
			return input
		}
		processed := p.one(input)
		if folder == workspace.Queue && !bytes.Equal(p.chain.PostProcess([][]byte{processed})[0], processed) {
			return input
		}
		return processed
	}
}

// givenBytes remembers what the program lately got for the inputs that may be run again.
// A post_process that counts or draws random numbers gives other bytes each time, and
// a find must be traced, confirmed and saved as it was found. Any goroutine may use it.
type givenBytes struct {
	mu           sync.Mutex
	newer, older map[string][]byte
	size         int // of newer
}

// keep returns its own copy of processed, which never changes.
func (g *givenBytes) keep(input, processed []byte) []byte {
	// A generation outlasts the batch of any worker, and the suspects that wait for a stage.
	const generation, entrySize = 16 << 20, 64
	processed = bytes.Clone(processed)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.newer == nil || g.size > generation {
		g.newer, g.older, g.size = map[string][]byte{}, g.newer, 0
	}
	g.newer[string(input)] = processed
	g.size += len(input) + len(processed) + entrySize
	return processed
}

func (g *givenBytes) lookUp(input []byte) (processed []byte, ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if processed, ok = g.newer[string(input)]; !ok {
		processed, ok = g.older[string(input)]
	}
	return processed, ok
}
