package campaign

import "runtime/debug"

// spare is memory for whole inputs, which a worker's stages use in turn. If each kept its
// own, a long seed would be held dozens of times. What a stage leaves here is gone by its next run.
type spare struct {
	// other is for the head of a second seed, and parent for an ancestor or whatever else is needed beside it.
	other, parent []byte
	// tried holds the inputs of a lab's last Try or Log, and then memory for more. The first lies in the batch's arena.
	tried [][]byte
}

// longSeed is the size from which a few runs take longer than collecting garbage does.
const longSeed = 4 << 20

// shed gives the system back the copies of a long seed that a stage has made, so that they do not add to the next stage's.
func (w *worker) shed() {
	w.batch.spare = spare{tried: [][]byte{w.batch.arena[:0]}}
	w.solver.Shed()
	debug.FreeOSMemory()
}
