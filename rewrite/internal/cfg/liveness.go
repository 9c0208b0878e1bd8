package cfg

import "spotfuzz/internal/binary/x86"

// implications is a graph in which a live node makes others live. The blocks
// are its first nodes: their flags are live on entry.
type implications struct {
	live  []bool
	heads []int32 // for each node, one more than the index of its last link
	links []struct{ to, previous int32 }
}

func (g *implications) add(from, to int32) {
	g.links = append(g.links, struct{ to, previous int32 }{to, g.heads[from]})
	g.heads[from] = int32(len(g.links))
}

// spread makes the seeds live, and all that they imply among the nodes below limit.
func (g *implications) spread(seeds []int32, limit int32) {
	for len(seeds) > 0 {
		node := seeds[len(seeds)-1]
		seeds = seeds[:len(seeds)-1]
		if node >= limit || g.live[node] {
			continue
		}
		g.live[node] = true
		for link := g.heads[node]; link != 0; link = g.links[link-1].previous {
			seeds = append(seeds, g.links[link-1].to)
		}
	}
}

// computeLiveness finds where added code must keep the flags.
func (r *recovery) computeLiveness() {
	r.traceFlags(func(b *Block) x86.FlagUse { return b.flagUse }, func(b *Block, before, after bool) { b.FlagsLive, b.FlagsLiveAfter = before, after })
	r.traceFlags(func(b *Block) x86.FlagUse { return b.carryUse }, func(b *Block, _, after bool) { b.CarryLiveAfter = after })
}

// traceFlags finds whether some flags are live before and after each block. It assumes no
// calling convention inside the file, since assembly passes flags both into and
// out of functions: a read anywhere is traced back through calls and returns.
// An unknown successor also keeps the flags live, but not back through a return.
func (r *recovery) traceFlags(use func(*Block) x86.FlagUse, set func(b *Block, before, after bool)) {
	blocks := int32(len(r.Blocks))
	returns := func(b int32) int32 { return blocks + r.Blocks[b].Function }
	indirectEntry, indirectReturn := blocks+int32(len(r.Functions)), blocks+int32(len(r.Functions))+1
	g := implications{live: make([]bool, indirectReturn+1), heads: make([]int32, indirectReturn+1)}

	var read, unknown []int32
	for i := range blocks {
		b := &r.Blocks[i]
		if b.Proven && r.is(b.Addr, markTaken) && r.is(b.Addr, markFunction) {
			g.add(i, indirectEntry)
			g.add(indirectReturn, returns(i))
		}
		switch {
		case b.Flow == x86.Call && b.Taken != None && b.Next != None:
			g.add(b.Next, returns(b.Taken))
		case b.Flow == x86.IndirectCall && b.Proven && b.Next != None && !r.is(b.End(), markBranched):
			g.add(b.Next, indirectReturn)
		}
		for _, next := range b.successors() {
			if next != None && !b.Flow.Calls() && returns(next) != returns(i) {
				g.add(returns(i), returns(next))
			}
		}
		switch {
		case use(b) == x86.ReadsFlags:
			read = append(read, i)
		case use(b) == x86.SetsFlags, b.imports:
		case b.Flow == x86.Return:
			g.add(returns(i), i)
		case b.Flow == x86.IndirectCall:
			g.add(indirectEntry, i)
		case b.Flow == x86.IndirectJump:
			unknown = append(unknown, i)
		default:
			for _, next := range b.successors() {
				if next == None {
					unknown = append(unknown, i)
				} else {
					g.add(next, i)
				}
			}
		}
	}
	g.spread(read, int32(len(g.live)))
	g.spread(unknown, blocks)
	for i := range blocks {
		b, after := &r.Blocks[i], false
		switch {
		case b.imports:
		case b.Flow == x86.Return:
			after = g.live[returns(i)]
		case b.Flow == x86.IndirectCall:
			after = g.live[indirectEntry]
		default:
			for _, next := range b.successors() {
				after = after || next == None || g.live[next]
			}
		}
		set(b, g.live[i], after)
	}
}

// successors returns the blocks that may run directly after b. One may be named twice.
func (b *Block) successors() [2]int32 {
	switch {
	case b.Flow.Conditional():
		return [2]int32{b.Taken, b.Next}
	case b.Flow.Direct():
		return [2]int32{b.Taken, b.Taken}
	}
	return [2]int32{b.Next, b.Next}
}

// FreeRegister returns a register that block b replaces before anything reads
// it, or x86.NoReg.
func (g *Graph) FreeRegister(b *Block) x86.Reg {
	var in x86.Inst
	read := x86.RegSet(1) << x86.RSP
	for range g.Walk(b, &in) {
		reads, replaced, ok := in.Move()
		if !ok {
			break
		}
		if read |= reads; replaced != x86.NoReg && !read.Has(replaced) {
			return replaced
		}
	}
	return x86.NoReg
}
