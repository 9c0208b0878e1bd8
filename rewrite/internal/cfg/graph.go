// Package cfg recovers the control flow of an ELF file.
//
// It rests on one asymmetry. Copying bytes that turn out not to be code is
// harmless, since nothing runs the copy; writing over them is not. So blocks are
// gathered generously, and the original is patched only at proven entries.
package cfg

import (
	"sort"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
)

// None is the index of a block that is not in the graph.
const None = -1

// Graph is the code of one file that will be moved.
type Graph struct {
	Image     *elfimage.Image
	Frames    ehframe.Table
	Functions []Function // in address order
	Blocks    []Block    // in address order
	Patches   []Patch
	// LookUpCalls is set if some functions can be found only by looking up the
	// targets of indirect calls, since their entries are not patched.
	LookUpCalls bool
	// TranslatesReturns is set if a function that reads its return address may be called through a pointer.
	TranslatesReturns bool
	// MayBeRead has the addresses of the patches that the code may read as data.
	MayBeRead []uint64
	// GoSignalEntry is the block where the Go runtime's signal handler starts, or None.
	GoSignalEntry int32
	// Kept lists the code that stays where it is, by reason.
	Kept []Kept

	slots map[uint64]string // the names that the offset table's slots are bound to
	stubs map[uint64]Import
}

// Kept is an amount of code that is not moved, and so records no edges.
type Kept struct {
	Reason    string `json:"reason"`
	Functions int    `json:"functions"`
	Bytes     int    `json:"bytes"`
}

// Function is a run of blocks that is laid out as one.
type Function struct {
	elfimage.Range
	Name        string
	First, Last int32 // its blocks are Blocks[First:Last]
	FDE         *ehframe.FDE
	LSDA        *ehframe.LSDA
	// Go is set for code that the Go runtime unwinds. It has no red zone, and
	// only original addresses may be on its stack.
	Go bool
	// ReadsReturn is set if it looks at its own return address.
	ReadsReturn bool
	// LookUpJumps and LookUpReturns are set if its indirect jumps or its returns
	// may lead to the original address of a block that is not patched.
	LookUpJumps, LookUpReturns bool

	known    bool // its bounds come from the file and are not a guess
	fragment bool // it continues another function, as a .cold part does
	keep     string
}

// ReadsReturnAt reports whether the function that starts at addr looks at its return address.
func (f *Function) ReadsReturnAt(addr uint64) bool {
	return f.ReadsReturn && addr == f.Start && !f.fragment
}

// Block is a basic block. A call ends its block.
type Block struct {
	Addr     uint64
	Size     uint32
	Function int32
	// Taken and Next are the blocks that a direct branch or call, and falling
	// through, lead to. None stands for the original code.
	Taken, Next int32
	// Switch is the block whose jump table alone leads here, or None.
	Switch int32
	Flow   x86.Flow
	// Proven is set if the block is certainly code.
	Proven bool
	// FlagsLive is set if the flags that inc changes may be read from its start on.
	FlagsLive bool
	// FlagsLiveAfter and CarryLiveAfter say the same of its end, and of the carry there.
	FlagsLiveAfter, CarryLiveAfter bool
	// Entered is set if control arrives by a patch, the unwinder or a look-up.
	Entered bool
	// LookedUp is set if its original address is translated at run time.
	LookedUp bool
	// KeepsReturn is set if its call must push the original return address.
	KeepsReturn bool

	flagUse, carryUse x86.FlagUse
	// imports is set if it ends in a call of an import, which no flag outlives.
	imports    bool
	jumpsByAPX bool
}

// End is the address after the block.
func (b *Block) End() uint64 { return b.Addr + uint64(b.Size) }

// Patch is a jump from the original code to a block's copy.
type Patch struct {
	Block int32
	// Hop is where the jump lies: at the block, or in padding nearby that a
	// short jump at the block leads to.
	Hop uint64
}

// Import is a function that is reached through the global offset table.
type Import struct {
	Name string // empty for an ifunc of the file's own
	Slot uint64
	// Direct is set if going through Slot does all that the stub would.
	Direct bool
}

// Import returns the import that a call or jump leads to.
func (g *Graph) Import(in *x86.Inst) (Import, bool) {
	if in.Flow().Direct() {
		imp, ok := g.stubs[in.Target()]
		return imp, ok
	}
	if !in.RIPRelative() {
		return Import{}, false
	}
	name, ok := g.slots[in.RIPTarget()]
	return Import{name, in.RIPTarget(), true}, ok
}

// BlockAt returns the block that starts at addr, or None.
func (g *Graph) BlockAt(addr uint64) int32 {
	i := sort.Search(len(g.Blocks), func(i int) bool { return g.Blocks[i].Addr >= addr })
	if i == len(g.Blocks) || g.Blocks[i].Addr != addr {
		return None
	}
	return int32(i)
}

// Walk decodes the instructions of a block into in, one for each turn of the
// loop, and yields their bytes.
func (g *Graph) Walk(b *Block, in *x86.Inst) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		code := g.Image.At(b.Addr)
		for addr := b.Addr; addr < b.End(); addr = in.End() {
			if !in.Decode(code, addr) || !yield(code[:in.Len]) {
				return
			}
			code = code[in.Len:]
		}
	}
}
