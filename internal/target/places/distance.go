package places

import "spotfuzz/internal/target"

// Far is the distance of an edge from which no way is known.
const Far = ^uint16(0)

// Distances returns, for each edge of a module, how many branches a run that takes it
// has at least still to pass before it comes to a block. Indirect calls are no known way.
func Distances(table *target.Table, goal int) []uint16 {
	in := make([][]target.Edge, len(table.Blocks))
	for _, e := range table.Edges {
		if e.IsTransfer() {
			in[e.To] = append(in[e.To], e)
		}
	}
	ofBlock := make([]uint16, len(table.Blocks))
	for i := range ofBlock {
		ofBlock[i] = Far
	}
	// Each round takes the blocks that are one more branch away.
	for distance, work := uint16(0), []uint32{uint32(goal)}; len(work) > 0 && distance < Far; distance++ {
		var farther []uint32
		for len(work) > 0 {
			block := work[len(work)-1]
			work = work[:len(work)-1]
			if ofBlock[block] != Far {
				continue
			}
			ofBlock[block] = distance
			for _, e := range in[block] {
				if e.IsBranch() {
					farther = append(farther, e.From)
				} else if e.From != target.Outside {
					work = append(work, e.From)
				}
			}
		}
		work = farther
	}
	// An edge into a block with no other may have no counter, so the edges that follow answer for it.
	const longestChain = 64
	ofEdge := make([]uint16, len(table.Edges))
	for i, e := range table.Edges {
		ofEdge[i] = ofBlock[e.To]
		for from, steps := e.From, 0; from != target.Outside && steps < longestChain; from, steps = in[from][0].From, steps+1 {
			ofEdge[i] = min(ofEdge[i], ofBlock[from])
			if len(in[from]) != 1 {
				break
			}
		}
	}
	return ofEdge
}
