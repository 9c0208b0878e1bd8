package triage

import (
	"encoding/binary"
	"slices"
	"sort"

	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// Heap is what the checking allocator knows of a misuse.
type Heap struct {
	// Misuse is "overflow", "underflow", "use after free", "double free",
	// "invalid free" or "uninitialised value".
	Misuse string `json:"misuse"`
	// Size is the block's, and Offset is that of the bad byte from its start.
	Size      uint64  `json:"size"`
	Offset    int64   `json:"offset"`
	Allocated []Frame `json:"allocated,omitempty"`
	Freed     []Frame `json:"freed,omitempty"`
	// AllocatedAt and FreedAt are the first frames of those stacks that are no wrappers.
	AllocatedAt *Frame `json:"allocated_at,omitempty"`
	FreedAt     *Frame `json:"freed_at,omitempty"`

	// allocator is set where the damage was found later, by its traces. The
	// stack is then a bystander's, and the allocation names the bug.
	allocator *Frame
	// straddles is set for a wide read that starts inside the block.
	straddles bool
}

var misuseNames = map[abi.HeapMisuse]string{
	abi.HeapOverflow:     "overflow",
	abi.HeapUnderflow:    "underflow",
	abi.HeapUseAfterFree: "use after free",
	abi.HeapDoubleFree:   "double free",
	abi.HeapInvalidFree:  "invalid free",
}

func (h *Heap) site(access Frame) Frame {
	if h.allocator != nil {
		return *h.allocator
	}
	return access
}

// readHeap explains a crash by the allocator's ledger, if it has a part in it.
func readHeap(space *unwind.Space, c *Crash, in *instruction, r *tracer.Registers) *Heap {
	ledger, ok := tracer.Value[abi.HeapLedger](space.Task, abi.HeapLedgerAddr)
	if !ok || ledger.Misuse == abi.HeapSound && c.Address == nil {
		return nil
	}
	misuse, addr := ledger.Misuse, ledger.Addr
	if misuse == abi.HeapSound {
		addr = uint64(*c.Address)
	}
	h := &Heap{Size: ledger.Size}
	var allocated, freed []unwind.Frame
	switch block, guarded := findBlock(space.Task, ledger.Blocks, addr); {
	case guarded:
		h.Size, h.Offset = block.Size, int64(addr-block.Addr)
		allocated, freed = unwindTrace(space, &block.Allocated), unwindTrace(space, &block.Freed)
		if misuse == abi.HeapSound {
			if block.Freed.PC == 0 && addr-block.Addr < block.Size {
				return nil // a misaligned vector
			}
			misuse = faultMisuse(&block, addr)
			start, _ := in.operand(r)
			h.straddles = misuse == abi.HeapOverflow && c.Access == read && start-block.Addr < block.Size
		}
	case misuse == abi.HeapSound:
		return nil
	case ledger.Block != 0:
		h.Offset = int64(addr - ledger.Block)
		site := space.Site(ledger.Caller - 1)
		allocated = []unwind.Frame{{Site: site, PC: site.Addr + 1}}
	}
	h.Misuse = misuseNames[misuse]
	h.setHistory(allocated, freed)
	late := ledger.Misuse != abi.HeapSound && misuse != abi.HeapDoubleFree && misuse != abi.HeapInvalidFree
	if late {
		h.allocator = h.AllocatedAt
	}
	return h
}

func faultMisuse(block *abi.HeapBlock, addr uint64) abi.HeapMisuse {
	switch {
	case block.Freed.PC != 0:
		return abi.HeapUseAfterFree
	case addr < block.Addr:
		return abi.HeapUnderflow
	}
	return abi.HeapOverflow
}

// findBlock returns the guarded block in or near which addr lies.
func findBlock(task tracer.Task, blocks, addr uint64) (abi.HeapBlock, bool) {
	at := func(i int) abi.HeapBlock {
		offset := binary.Size(abi.HeapLedger{}) + i*binary.Size(abi.HeapBlock{})
		block, _ := tracer.Value[abi.HeapBlock](task, abi.HeapLedgerAddr+uint64(offset))
		return block
	}
	block := at(sort.Search(int(blocks), func(i int) bool { return at(i).End > addr }))
	return block, block.Start <= addr && addr < block.End
}

// unwindTrace gives the callers of malloc or free.
func unwindTrace(space *unwind.Space, t *abi.HeapTrace) []unwind.Frame {
	if t.PC == 0 {
		return nil
	}
	stack := space.SavedStack(t.PC, t.SP, t.BP, t.Stack[:min(t.Size, uint64(len(t.Stack)))])
	return slices.DeleteFunc(stack.Frames, func(f unwind.Frame) bool { return f.Module == heapcheck.Name })
}
