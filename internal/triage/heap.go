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
	Misuse string `json:"misuse"`
	// Size is the block's, and Offset is that of the bad byte from its start.
	Size      uint64  `json:"size"`
	Offset    int64   `json:"offset"`
	Allocated []Frame `json:"allocated,omitempty"`
	Freed     []Frame `json:"freed,omitempty"`
	// AllocatedAt and FreedAt are the first frames of those stacks that are no wrappers.
	AllocatedAt *Frame `json:"allocated_at,omitempty"`
	FreedAt     *Frame `json:"freed_at,omitempty"`

	// allocator is set where the damage was found later, at free or at exit. The stack
	// then says nothing of the bad write, so the allocation names the bug.
	allocator *Frame
	// straddles is set for a wide read that starts inside the block.
	straddles bool
}

// The values of Misuse.
const (
	overflow      = "overflow"
	underflow     = "underflow"
	useAfterFree  = "use after free"
	doubleFree    = "double free"
	invalidFree   = "invalid free"
	uninitialised = "uninitialised value"
)

var misuses = map[abi.CheckEvent]string{
	abi.EventOverflow: overflow, abi.EventUnderflow: underflow, abi.EventUseAfterFree: useAfterFree,
	abi.EventDoubleFree: doubleFree, abi.EventInvalidFree: invalidFree, abi.EventFreshRead: uninitialised,
}

// heapOf takes the stacks of the block's malloc and free, either of which may be empty.
func heapOf(report *abi.CheckReport, allocated, freed []unwind.Frame) *Heap {
	h := &Heap{Misuse: misuses[report.Event], Size: report.Size}
	if report.Block != 0 {
		h.Offset = int64(report.Addr - report.Block)
	}
	if len(allocated) > 0 {
		h.Allocated, h.AllocatedAt = framesOf(allocated), new(placeOf(pastWrappers(allocated)))
	}
	if len(freed) > 0 {
		h.Freed, h.FreedAt = framesOf(freed), new(placeOf(pastWrappers(freed)))
	}
	return h
}

// isAccess tells a bad read or write from a wrong free, and from a read that is only of fresh memory.
func (h *Heap) isAccess() bool {
	return h.Misuse == overflow || h.Misuse == underflow || h.Misuse == useAfterFree
}

// isNearBlock tells a misuse of the block from a wild access that has happened to land by one.
func (h *Heap) isNearBlock() bool {
	const widestAccess = 64
	return -widestAccess <= h.Offset && h.Offset < int64(h.Size)+widestAccess
}

func (h *Heap) site(access Frame) Frame {
	if h.allocator != nil {
		return *h.allocator
	}
	return access
}

// readHeap explains a crash by the preloaded allocator's ledger, if it has a part in it.
func readHeap(space *unwind.Space, c *Crash, in *instruction, r *tracer.Registers) *Heap {
	ledger, ok := tracer.Value[abi.HeapLedger](space.Task, abi.HeapLedgerAddr)
	if ok && ledger.Report.Event != abi.EventNone {
		return readAbort(space, &ledger)
	}
	if !ok || c.Address == nil {
		return nil
	}
	addr := uint64(*c.Address)
	block, guarded := findBlock(space.Task, ledger.Blocks, addr)
	report := &abi.CheckReport{Event: abi.EventOverflow, Addr: addr, Block: block.Addr, Size: block.Size}
	switch {
	case guarded && block.Freed.PC != 0:
		report.Event = abi.EventUseAfterFree
	case !guarded, addr-block.Addr < block.Size: // the second is a misaligned vector
		return nil
	case addr < block.Addr:
		report.Event = abi.EventUnderflow
	}
	h := heapOf(report, unwindTrace(space, &block.Allocated), unwindTrace(space, &block.Freed))
	start, _ := in.operand(r)
	h.straddles = h.Misuse == overflow && c.Access == read && start-block.Addr < block.Size
	return h
}

// readAbort describes what the allocator itself has found.
func readAbort(space *unwind.Space, ledger *abi.HeapLedger) *Heap {
	var allocated, freed []unwind.Frame
	if block, guarded := findBlock(space.Task, ledger.Blocks, ledger.Report.Addr); guarded {
		allocated, freed = unwindTrace(space, &block.Allocated), unwindTrace(space, &block.Freed)
	} else if ledger.Caller != 0 {
		site := space.Site(ledger.Caller - 1)
		allocated = []unwind.Frame{{Site: site, PC: site.Addr + 1}}
	}
	h := heapOf(&ledger.Report, allocated, freed)
	if h.isAccess() {
		h.allocator = h.AllocatedAt
	}
	return h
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
