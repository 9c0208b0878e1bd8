package trust

import (
	"bytes"
	"slices"
	"sync"

	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// postProcessor makes of each part of an input what the program is to get, by the custom mutators'
// post_process. Every stage works on inputs as they were; the runner and the confirmer pass
// them through here. A nil one changes nothing.
type postProcessor struct {
	chain custom.Chain
	given *givenInputs
}

// newPostProcessor returns nil if no library post-processes.
func newPostProcessor(chain custom.Chain, given *givenInputs) *postProcessor {
	if !slices.ContainsFunc(chain, (*custom.Instance).PostProcesses) {
		return nil
	}
	return &postProcessor{chain: chain, given: given}
}

// all returns what the program is to get for each input. That has no parts if a mutator refuses one of them.
func (p *postProcessor) all(inputs []input.Input) []input.Input {
	if p == nil {
		return inputs
	}
	given, known := make([]input.Input, len(inputs)), false
	var fresh []*input.Input
	for i, in := range inputs {
		if given[i], known = p.given.lookUp(in); !known {
			given[i], fresh = in, append(fresh, &given[i])
		}
	}
	p.process(fresh...)
	return given
}

// process replaces each input. A setting stays as it is, and so does an empty part, since an empty result is a refusal.
func (p *postProcessor) process(inputs ...*input.Input) {
	var parts [][]byte
	for _, in := range inputs {
		for _, part := range in.Parts {
			if isProcessed(part) {
				parts = append(parts, part.Data)
			}
		}
	}
	for done := 0; done < len(parts); {
		for _, processed := range p.chain.PostProcess(parts[done:]) {
			parts[done], done = bytes.Clone(processed), done+1
		}
	}
	for _, in := range inputs {
		list, refused := slices.Clone(in.Parts), false
		for i := range list {
			if isProcessed(list[i]) {
				list[i].Data, refused, parts = parts[0], refused || len(parts[0]) == 0, parts[1:]
			}
		}
		if in.Parts = list; refused {
			in.Parts = nil
		}
	}
}

func isProcessed(p input.Part) bool { return len(p.Data) > 0 && !p.Kind.IsSetting() }

// accepted returns those of all's results that come before the first refusal.
func (p *postProcessor) accepted(given []input.Input) []input.Input {
	for i := 0; p != nil && i < len(given); i++ {
		if given[i].Parts == nil {
			return given[:i]
		}
	}
	return given
}

// try is for one input, which may be run again. It reports false if a mutator refuses that.
func (p *postProcessor) try(in input.Input) (input.Input, bool) {
	given := p.accepted(p.all([]input.Input{in}))
	if len(given) == 0 {
		return in, false
	}
	p.remember(in, given[0])
	return given[0], true
}

// one is for an input that must run. If a mutator refuses it, it runs as it is, as in AFL++'s calibration.
func (p *postProcessor) one(in input.Input) input.Input {
	given, ok := p.try(in)
	if !ok {
		p.remember(in, in)
	}
	return given
}

// remember makes later runs of an input give the program the same.
func (p *postProcessor) remember(in, given input.Input) {
	if p != nil {
		p.given.keep(in, given)
	}
}

// SaveProcessed chooses what is saved of inputs, by a chain that nothing else uses. A crash or a hang is
// what the program got, so that it can be replayed. So is a queue entry, unless keepOriginal is set,
// if post-processing it once more changes nothing, as when a checksum is mended.
func (p *Panel) SaveProcessed(chain custom.Chain, keepOriginal bool) {
	post := newPostProcessor(chain, &p.given)
	if post == nil {
		return
	}
	p.Queue.Archive.Recast = func(folder workspace.Folder, in input.Input) input.Input {
		if folder != workspace.Queue {
			return post.one(in)
		} else if keepOriginal {
			return in
		}
		once := post.one(in)
		twice := once
		if post.process(&twice); twice.Equal(once) {
			return once
		}
		return in
	}
}

// givenInputs remembers what the program lately got for the inputs that may be run again.
// A post_process that counts or draws random numbers gives other bytes each time, and
// a find must be traced, confirmed and saved as it was found. Any goroutine may use it.
type givenInputs struct {
	form         input.Form
	mu           sync.Mutex
	newer, older map[string]input.Input
	size         int // of newer
}

func (g *givenInputs) keep(in, given input.Input) {
	// A generation outlasts the batch of any worker, and the suspects that wait for a stage.
	const generation, partSize = 16 << 20, 64
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.newer == nil || g.size > generation {
		g.newer, g.older, g.size = map[string]input.Input{}, g.newer, 0
	}
	g.newer[string(g.form.Bytes(in))] = given.Clone()
	g.size += g.form.Size(in) + g.form.Size(given) + partSize*len(given.Parts)
}

func (g *givenInputs) lookUp(in input.Input) (given input.Input, ok bool) {
	key := g.form.Bytes(in)
	g.mu.Lock()
	defer g.mu.Unlock()
	if given, ok = g.newer[string(key)]; !ok {
		given, ok = g.older[string(key)]
	}
	return given, ok
}
