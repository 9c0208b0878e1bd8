// Package abi is what the rewriter, the injected runtime and the executors
// agree on. The runtime's C header is generated from it.
package abi

// PageSize is the size of an x86-64 page.
const PageSize = 4096

// Build is one of the rewritten forms of a module. All use the same edge ids.
type Build uint32

// The builds.
const (
	Fast    Build = iota // 8-bit counters on the probed edges
	Timed                // exact counts and cycles on every edge
	Cmp                  // operands of comparisons
	Checked              // the fast build's counters, and a check of each access
	Gauged               // the checked build's files, started so that each access notes its Extent
	// Builds is how many every target has. Some have no checked build.
	Builds = 3
)

func (b Build) String() string { return [...]string{"fast", "timed", "cmp", "checked", "gauged"}[b] }

// ModuleMagic opens every Module.
const ModuleMagic uint64 = 0x7a7a7566746f7073 // "spotfuzz"

// ModuleSegment is the type of the program header that points at a rewritten
// file's Module. It lies in the range kept for operating systems.
const ModuleSegment = 0x6f705346

// The bits of Module.Flags.
const (
	ModuleMain   = 1 << iota // the program, not a library
	ModuleGo                 // holds the Go runtime
	ModuleStatic             // has no dynamic loader
)

// Module describes a rewritten file to its runtime. It is read-only, and its
// addresses are the file's own: the load bias is its place in memory less Self.
type Module struct {
	Magic uint64
	Self  uint64
	// Window is the address of the fast build's counters: WindowSize(Probed)
	// zeroed private bytes, over which the runtime maps the module's part of
	// the shared map. The other builds have none.
	Window uint64
	// Build is Fast in the checked build too, since it counts edges alike.
	Build Build
	Flags uint32
	// Index, FirstEdge, Edges and Probed are as in the target's manifest.
	Index, FirstEdge, Edges, Probed uint32
	// MapSize is the size of the map over all modules.
	MapSize uint32
	// Modules is how many there are.
	Modules uint32
	// Added is where the rewriter's part starts. At Returns lie ReturnCount of target.CallReturn, for the calls in it.
	Added, Returns, ReturnCount uint64
	// Variables is where the original's writable part starts.
	Variables uint64
}

// WindowSize is the room that so many counters take in the map.
func WindowSize(counters uint32) uint32 {
	return max(PageSize, (counters+PageSize-1)&^(PageSize-1))
}

// The runtime's entry points. Rewritten code calls each with any stack
// alignment, clear of the red zone. Each returns with a plain ret, leaves its
// pushed arguments on the stack, and keeps every register, vector registers too.
const (
	// SymModule is the room in the runtime's read-only data that the rewriter
	// fills with the Module.
	SymModule = "spot_module"
	// SymStart is called at the program's entry point, so the kernel's argc
	// lies just above the return address. It may change the flags.
	SymStart = "spot_start"
	// SymAttach is called first thing in a library's DT_INIT. It may change the flags.
	SymAttach = "spot_attach"
	// SymEdge is the timed probe: push the edge's id; call. It keeps the flags
	// and uses at most 48 bytes of stack, since Go's stacks are small.
	SymEdge = "spot_edge"
	// SymCompare logs two integers: push b; push a; push CompareSite; call. Bits
	// above the site's width are undefined. It keeps the flags.
	SymCompare = "spot_compare"
	// SymCompareCall logs what rdi and rsi point at just before a call, with rdx
	// as a possible length: push CompareSite; call. It keeps the flags. The
	// registers need not hold pointers.
	SymCompareCall = "spot_compare_call"
)

// AttachOption is the prctl by which a module connects to the agent. Its arguments are the Module, and
// for a program its first stack. It returns the address of the log. The real kernel refuses it.
const AttachOption = 0x746f7073

// CompareKind says what a logged comparison is.
type CompareKind uint32

// The kinds of comparison.
const (
	CompareValues CompareKind = iota // cmp, sub, or a switch value against one case
	CompareConst                     // the same, where b is a constant of the code
	CompareMask                      // test of a against the mask b
	CompareCall                      // a call that may compare memory or strings
	CompareFloat                     // of two floating-point numbers, logged as their bits
	CompareVector                    // of two vectors, logged as a call whose Length is their size
)

// CompareSite packs a site's kind, its width as a power of two bytes and its
// number, which is unique within the module, into 32 bits. The kind's third bit is the top one.
func CompareSite(kind CompareKind, log2Width, number uint32) uint32 {
	return uint32(kind)>>2<<31 | number<<4&^(1<<31) | uint32(kind)&3<<2 | log2Width
}
