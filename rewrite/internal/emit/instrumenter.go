package emit

import (
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// An instrumenter is what sets one build apart from the others. The writer lays
// out the code, and asks it what to add. Each writer has its own.
type instrumenter interface {
	// counts reports whether the build has a probe on an edge.
	counts(w *writer, edge uint32) bool
	// count writes the probe of such an edge, which leads to block to.
	count(w *writer, edge uint32, to int32)
	// startBlock is called before the first instruction of block i.
	startBlock(w *writer, i int32)
	// instruction writes w.in, which is not a jump, call or return.
	instruction(w *writer, b *cfg.Block, code []byte)
	// beforeTransfer is called before the jump, call or return in w.in is written.
	beforeTransfer(w *writer, b *cfg.Block)
	// afterCall is called where the call in w.in returns to.
	afterCall(w *writer)
	// endFunction is called after the last block, where no code falls through.
	endFunction(w *writer)
}

func newInstrumenter(build abi.Build) instrumenter {
	switch build {
	case abi.Timed:
		return timer{}
	case abi.Cmp:
		return new(comparer)
	case abi.Checked:
		return new(checker)
	}
	return counter{}
}

// unchanged adds nothing. A build embeds it for the steps that it has no part in.
type unchanged struct{}

func (unchanged) counts(*writer, uint32) bool        { return false }
func (unchanged) count(*writer, uint32, int32)       {}
func (unchanged) startBlock(*writer, int32)          {}
func (unchanged) beforeTransfer(*writer, *cfg.Block) {}
func (unchanged) afterCall(*writer)                  {}
func (unchanged) endFunction(*writer)                {}

func (unchanged) instruction(w *writer, _ *cfg.Block, code []byte) { w.copy(&w.in, code) }

// probe counts an edge that leads to block to, if the build does so.
func (w *writer) probe(edge uint32, to int32) {
	if w.build.counts(w, edge) {
		w.build.count(w, edge, to)
	}
}
