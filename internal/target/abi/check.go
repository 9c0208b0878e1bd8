package abi

// The checked build keeps one byte of shadow for each byte of memory, at the low
// 32 bits of its address from the GS base. So a check is one instruction that
// needs no register and cannot fault:
//
//	cmpl $0, %gs:8(%eax,%ebx,4)
//
// Addresses that are 4 GiB apart share their shadow. The runtime therefore takes
// a mark as a reason to look, and then judges by the whole address.
const (
	CheckStateAddr   uint64 = 0x1d0000000000
	CheckControlAddr uint64 = 0x1d0010000000
	// CheckShadowAddr is far from round. A byte and its shadow would otherwise agree
	// in the bits by which caches and store buffers tell addresses apart, which tripled the time.
	CheckShadowAddr uint64 = 0x1d0102b5d840
	// CheckArenaAddr holds the small blocks. Its low 32 bits keep clear of those
	// of the program, its libraries and its stack, and at first of the simulated kernel's mappings.
	CheckArenaAddr uint64 = 0x1d0370100000
	CheckArenaSize uint64 = 2 << 30
	// CheckReserved is the address space that the checks add, for a memory limit.
	CheckReserved uint64 = 4<<30 + 16<<20
)

// CheckLibrary is the name of the allocator that a dynamic checked build needs.
const CheckLibrary = "libspotfuzz-check.so"

// The marks in the shadow. Those with ShadowPoison forbid any access.
const (
	ShadowFresh   = 0x01 // allocated, and not known to be written since
	ShadowGauged  = 0x02 // may be used, and each access notes its Extent
	ShadowPoison  = 0x80
	ShadowHeader  = 0xf9 // the first byte of a small block's header
	ShadowRedzone = 0xfa
	ShadowLarge   = 0xfb // a large block's redzone
	ShadowFreed   = 0xfd
	ShadowCanary  = 0xff // the upper half of a stack protector's slot
)

// CanaryTag is the shadow of the lower half of a stack protector's slot. A mark outlives
// a frame that never returns, so it names its function and its distance below the frame's
// end, or 0 where that varies. Each byte is poison, and none is another mark.
func CanaryTag(function, distance uint64) uint32 {
	return uint32((function^distance<<40)*0x9e3779b97f4a7c15>>32)&0x3f3f3f3f | 0x80808080
}

// The checker's entry points. Each keeps every register but a hook's result.
const (
	// SymCheckModule is filled with the distance from it to the Module.
	SymCheckModule = "check_module"
	// SymCheckAttach sets the checker up. It may be called any number of times.
	SymCheckAttach = "check_attach"
	// SymCheckAccess judges an access that touches a mark: step over the red zone;
	// push rdi; put the address in rdi; push its width and Access bits; call. It
	// undoes all of that, and keeps the flags.
	SymCheckAccess = "check_access"
	// SymCheckInline applies a rule within a function: step over the red zone; push
	// the rule; call. It undoes that, and keeps the flags.
	SymCheckInline = "check_inline"
	// SymCheckCall applies a rule at a function's boundary: push the rule; call. It
	// drops the rule, and sets the zero flag if it has done the function's work.
	SymCheckCall = "check_call"
)

// The bits of an access beside its width.
const (
	AccessWidth  = 0xff
	AccessReads  = 1 << 8
	AccessWrites = 1 << 9
	// AccessScans excuses an aligned load of which some part is in a block.
	AccessScans = 1 << 10
)

// CheckFD is where a checked build looks for a file that starts with a CheckControl.
const CheckFD = 181

// CheckMagic opens a CheckControl.
const CheckMagic uint64 = 0x31646b6365686373

// CheckFill is what fresh blocks hold by default. Eight such bytes are no pointer.
const CheckFill = 0xbe

// CheckEvent is why a checked build stops for its tracer, with int3, or why the preloaded allocator aborts.
type CheckEvent uint32

// The events.
const (
	EventNone CheckEvent = iota
	EventOverflow
	EventUnderflow
	EventUseAfterFree
	EventDoubleFree
	EventInvalidFree
	EventFrameOverrun
	EventFreshRead
	EventAllocated
	EventFreed
)

// CheckRuling is the tracer's answer to EventFrameOverrun, since it takes an
// unwinder to know whose frame a canary's mark lies in.
type CheckRuling uint32

// The rulings.
const (
	RulingStale   CheckRuling = iota // the frame is gone
	RulingPass                       // the program works on its stack as a whole
	RulingOverrun                    // the run ends
)

// CheckReport describes an event.
type CheckReport struct {
	// Addr is the first bad byte. Start and Width are those of the whole access.
	Addr, Start, Width uint64
	// Block, Size and Serial describe the block, if there is one.
	Block, Size uint64
	// Frame is the address of a CheckFrame, or 0 within the allocator's library.
	Frame uint64
	// Resume is that frame's, and so tells one place in the program from another.
	Resume uint64
	Serial uint32
	Event  CheckEvent
	// Access has AccessReads and AccessWrites. It is 0 for damage that is found later.
	Access uint32
	// Pushed is how many bytes the program's stack pointer lies above the frame's Arg.
	Pushed uint32
	// Site is the load's or the call's. Tag is the mark's, for EventFrameOverrun.
	Site, Tag uint32
}

// CheckFrame is what an entry point saves.
type CheckFrame struct {
	// Registers is in the order of their encoding; rsp's is not set.
	Registers          [16]uint64
	Flags, Resume, Arg uint64
}

// The sizes of CheckControl's tables.
const (
	CheckNotedBits = 16
	CheckMaxFresh  = 512
	CheckMaxSpared = 64
)

// CheckControl is shared between a checked build and whoever runs it. A site is
// a number for a load or a call that is the same in each run.
type CheckControl struct {
	Magic uint64
	// Traced asks for an int3 at each event.
	Traced uint32
	// Fill is the byte that fresh blocks get.
	Fill uint32
	// FlipSite has the fresh bytes that it reads replaced by those of FlipTo.
	FlipTo   uint64
	FlipSite uint32
	// TallySite has the addresses of the fresh bytes that it reads added to Tally.
	TallySite uint32
	Tally     uint64
	Ruling    CheckRuling
	// RestoredSite has copied a part of the stack that was later copied back.
	RestoredSite uint32
	// StopSite makes its first read of fresh bytes an event.
	StopSite uint32
	// Allocating and freeing are events for blocks of WatchSize whose serial is
	// near WatchSerial, unless that is 0.
	WatchSerial uint32
	WatchSize   uint64
	// MapOffset, if not 0, is where the edge counters go in the file.
	MapOffset uint64
	Report    CheckReport
	// Spared lists the bad reads that the program lives through, each as its site plus its event, up to a 0.
	Spared [CheckMaxSpared]uint32
	// Fresh lists the sites that have read fresh bytes, if Noted did not have them yet.
	// With no tracer it also has those that have touched a canary.
	FreshCount uint64
	Fresh      [CheckMaxFresh]uint32
	// Noted is indexed by a site's top bits.
	Noted [1 << CheckNotedBits]uint8
	// Gauges starts the build as the Gauged one, which alone uses Log.
	Gauges uint64
	Log    ExtentLog
}
