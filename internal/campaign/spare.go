package campaign

// spare is memory for whole inputs, which a worker's stages use in turn. If each kept its
// own, a long seed would be held dozens of times. What a stage leaves here is gone by its next run.
type spare struct {
	// other is for a second seed, and parent for an ancestor or whatever else is needed beside it.
	other, parent []byte
	// tried holds the inputs of a lab's last Try or Log, and then memory for more. The first lies in the batch's arena.
	tried [][]byte
}
