package abi

// The preloaded allocator keeps its ledger at a fixed address, far from where the
// kernel puts anything, so that a tracer finds it without symbols. A HeapLedger
// lies there, and after it a HeapBlock for each guarded block, in address order.
const (
	HeapLedgerAddr uint64 = 0x1f0000000000
	HeapArenaAddr  uint64 = 0x1f1000000000
)

// HeapMode is how blocks are laid out. SPOTFUZZ_HEAP holds its digit.
type HeapMode uint32

// The modes.
const (
	HeapCanary  HeapMode = iota // patterns around and in freed blocks: fast, sees writes
	HeapGuarded                 // pages of its own for each block: sees reads too
	HeapTight                   // the same, giving up alignment to end at the last byte
)

// HeapLedger counts the guarded blocks, and describes a misuse before the abort.
type HeapLedger struct {
	Blocks uint64
	// Report has only Event, Addr, Block and Size. Addr is the first damaged byte, or the pointer given to free.
	Report CheckReport
	// Caller is where the block's malloc returned to, if that is known and the block is not guarded.
	Caller uint64
}

// HeapTrace is enough of a thread's state to unwind its stack later.
type HeapTrace struct {
	PC, SP, BP, Size uint64
	Stack            [1024]uint8
}

// HeapBlock is a guarded block. The addresses from Start up to End are its
// pages and the unmapped ones on both sides.
type HeapBlock struct {
	Addr, Size, Start, End uint64
	// Freed.PC is 0 while the block is in use.
	Allocated, Freed HeapTrace
}
