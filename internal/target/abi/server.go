package abi

import "unsafe"

// The environment variables that name System V segments.
const (
	// EnvPrefix starts ours. A simulated program does not see them.
	EnvPrefix = "__SPOTFUZZ_"
	// MapEnv names the fast build's counters, or another build's log.
	MapEnv = EnvPrefix + "MAP_ID"
	// SharedEnv names a Shared. Without it the runtime speaks AFL's protocol.
	SharedEnv = EnvPrefix + "SHM_ID"
	AFLMapEnv = "__AFL_SHM_ID"
)

// The pipes to a fork server. Ours and our variables are not AFL's, so that the
// runtime in a program that AFL++ compiled finds no fuzzer and stays out of the way.
const (
	WorkerFD  = 194 // commands to the snapshot worker
	CommandFD = 195
	ReplyFD   = CommandFD + 1

	AFLCommandFD = 198
	AFLReplyFD   = AFLCommandFD + 1
)

// AgentFD is the agent's own file, from which it is executed.
const AgentFD = 182

// The bits of AFL's one-word hello.
const (
	AFLOptions    = 0x80000001
	AFLHasMapSize = 0x40000000
	AFLMaxMap     = 1 << 23
)

// The agent's first Reply, in place of AFL's hello.
const (
	AgentHello   ReplyKind = 0x746f7073 + iota // "spot"
	ThreadsHello                               // there are threads at Setup.Entry, and the kernel is not simulated
	RealHello                                  // start-up needs the real kernel; Value is the system call, or NoCall
)

// NoCall stands for the number of a system call where the cause is none.
const NoCall = 0xffff

// Where the agent and the Shared lie: far from the program, so that they neither
// shift its addresses nor sit in reach of its overflows.
const (
	AgentBase  = 0x2000_0000_0000
	SharedBase = AgentBase + 1<<30
)

// The limits of a Shared.
const (
	MaxInput   = 64 << 20      // only the pages that inputs fill take memory
	MaxRecords = 32 * PageSize // for the kinds, names and lengths of an input's extra parts
	MaxBatch   = 1024
	MaxWindows = 1024
)

// Start says where runs begin.
type Start uint32

// The starts.
const (
	StartAtInput Start = iota // the first system call that needs the input, or that does something real
	StartAtEntry              // the program's entry point
	StartAtPoint              // Setup.Entry
	// StartWhenLoaded is before the first constructor. Each run has its own arguments and variables.
	StartWhenLoaded
)

// Point is a breakpoint that a module plants in itself as it attaches.
type Point struct {
	Addr    uint64 // in the module's file; 0 for none
	Planted uint64 // in memory
	Module  uint32
	Byte    uint32 // what the breakpoint replaced
}

// Span is a run of bytes.
type Span struct{ Offset, Size uint32 }

// Setup is written before the program starts.
type Setup struct {
	World       World
	Entry, Exit Point
	MemoryLimit uint64 // bytes of address space; 0 for no limit
	Start       Start
	// DataArg and SizeArg, from 1, are the arguments that get the input when
	// Entry is a function to fuzz; otherwise 0.
	DataArg, SizeArg uint32
	// The agent's text is AgentText bytes of AgentSize, and serves plain forks from AgentEntry.
	AgentText, AgentSize, AgentEntry uint32
	Windows                          uint32   // how many of Shared.Window are set
	Segments                         [2]int32 // the ids in MapEnv and SharedEnv
	// StartFork, if not 0, also ends start-up at the fork with this number, from 1.
	StartFork uint32
	// Shortcuts, if not 0, lets the snapshot worker stand in for parts of glibc.
	Shortcuts uint32
	// ExpectedDeaths is how many children of a run die of each signal by design.
	ExpectedDeaths [32]uint8
	// ExpectedJumps is the set of signals whose handlers jump out by design.
	ExpectedJumps uint32
	// GuestKernel, unless it is NoGuest, says that the program is QEMU, which runs Shared.Guest.
	GuestKernel GuestKernel
	// Ordered, if not 0, makes threads take turns as the input's order parts say.
	Ordered uint32
	// HasFaults, if not 0, says that inputs may have faults, and Shared.Failures is set.
	HasFaults uint32
	// Alone, if not 0, says that a rewritten program's process is one run on the real kernel, and serves no forks.
	Alone uint32
}

// Shared is the memory that an executor shares with the agent. After it come
// the known buckets: one byte for each counter.
type Shared struct {
	Setup    Setup
	Progress Progress
	Notes    Notes
	_        [PageSize - unsafe.Sizeof(Setup{}) - unsafe.Sizeof(Progress{}) - unsafe.Sizeof(Notes{})]uint8
	Outcomes [MaxBatch]Outcome
	// Transcripts has that of the last forked run, and then the worker's.
	Transcripts [2]Transcript
	TLSCall     TLSCall
	_           [PageSize - unsafe.Sizeof(TLSCall{})%PageSize]uint8
	Touched     Touched
	Passes      Passes
	Failable    Failable
	GuestFault  GuestFault
	_           [PageSize - unsafe.Sizeof(GuestFault{})%PageSize]uint8
	Misses      Misses
	_           [PageSize - unsafe.Sizeof(Misses{})]uint8
	Sinks       Sinks
	Outputs     Outputs

	// The program cannot write to the rest.
	InputPath, ScratchPath [PageSize]uint8
	// Sysroot, if set, stands for "/" for a program of another processor.
	Sysroot     [PageSize]uint8
	RealFolders [4 * PageSize]uint8 // --allow-write's; each ends in a NUL, and so does the list
	// Programs has the paths of each covered program and of its build, the fuzzed one first, in the same form.
	Programs [4 * PageSize]uint8
	Agent    [128 * PageSize]uint8
	Window   [MaxWindows]Span // the parts of the map that have counters
	Batch    [MaxBatch]Span   // the parts of Inputs
	// ExtrasSize is how many bytes at the start of each of those are the records of its extra parts.
	ExtrasSize [MaxBatch]uint32
	Socket     Socket
	_          [PageSize - unsafe.Sizeof(Socket{})]uint8
	// Mounts has a MountKind and a path for each, in the same form as RealFolders. The root's path is empty.
	Mounts   [4 * PageSize]uint8
	Files    Files
	Guest    Guest
	_        [4*PageSize - unsafe.Sizeof(Guest{})]uint8
	Failures Failures
	_        [PageSize - unsafe.Sizeof(Failures{})]uint8
	Inputs   [MaxInput + MaxRecords + MaxCommand]uint8
}

// MountKind is whether the files of a mount can be changed.
type MountKind uint8

// The kinds of mount. Linux looks at a file's mode before a read-only mount, but after a read-only file system.
const (
	MountWritable MountKind = iota + 1
	MountReadOnly
	MountFrozen // the file system itself is read-only
)

// CommandKind is what an executor asks for.
type CommandKind uint32

// The commands. Each gets one Reply.
const (
	CommandFork        CommandKind = iota // run a child for at most Limit nanoseconds
	CommandForkWarm                       // the same, with the child's memory paged in first
	CommandStartWorker                    // fork the snapshot worker
	CommandKillWorker
	// To a guest's server: translate the code that runs have listed. The Reply is another AgentHello.
	CommandTranslate
	// To the worker: run Batch[:End], but start no run after Limit nanoseconds.
	CommandBatch
	// To the worker: run Batch[0], and leave the map alone.
	CommandSingle
)

// Command is one message to the server or the worker.
type Command struct {
	Limit uint64
	Kind  CommandKind
	End   uint32
}

// ReplyKind is how a command ended.
type ReplyKind uint32

// The replies.
const (
	ReplyEnded      ReplyKind = iota // Value is the child's wait status; a simulated one exits with its Stop, and fills Outcomes[0]
	ReplyOverdue                     // the child was killed
	ReplyFailed                      // Value is the errno of fork
	ReplyWorker                      // the worker is ready; Value is the Stop that ended its batch
	ReplyWorkerGone                  // the worker has died, and was reaped
	ReplyTLS                         // no reply yet: a run, or start-up, waits for the answer to Shared.TLSCall
)

// Reply is one message from the server or the worker.
type Reply struct {
	Kind  ReplyKind
	Value uint32
}

// Stop says why the worker ended a batch at the run Progress.Run. Unless it is
// StopDone, that run has an Outcome and has left its counters in the map.
type Stop uint32

// The stops.
const (
	StopDone        Stop = iota // that run was not started
	StopNotable                 // it reached an unknown bucket, or crashed
	StopSyscall                 // it made a call that cannot be undone; Outcome.Status has the number
	StopCapacity                // it used more mappings or memory than the agent tracks
	StopFault                   // it damaged the agent; Outcome.Status has the signal
	StopStuck                   // every thread waits for good, or for longer than Progress.Patience
	StopRetry                   // it is to be run again: it has found a spin-wait, or its worker was killed too late
	StopNeedsParent             // it needs a process that start-up forked; Outcome.Status is the Setup.StartFork to start again with
	StopReal                    // it made a call that only the real kernel can answer; Outcome.Status has the number
	StopLeashed                 // it has taken longer than Progress.Leash
	StopOverdue                 // the executor killed the worker; there is no Outcome
	StopDied                    // the worker died; there is no Outcome
)

// Progress is where the worker is in its batch.
type Progress struct {
	Began uint64 // when the run did, in nanoseconds of CLOCK_MONOTONIC
	Run   uint32
	// CrashStatus is a wait status that is notable though it is an exit; 0 for none.
	CrashStatus uint32
	// Patience is how long a run may sleep, in virtual nanoseconds, before it counts as a hang.
	Patience uint64
	// FullPath, if not 0, has this batch run without Setup.Shortcuts.
	FullPath uint32
	// SharedParts is how many leading messages the inputs are expected to have in common. The worker
	// may save a point after them. It uses one only for an input that does start with the same bytes.
	SharedParts uint32
	// CutAt is as in exec.Request.
	CutAt uint64
	// Excused is the time that this run has spent in TLS handshakes.
	Excused uint64
	// Leash is as in exec.Request, in nanoseconds.
	Leash uint64
}

// StartUpPatience is the same for start-up: ten minutes.
const StartUpPatience = 600_000_000_000

// CallKinds has a bit for each kind of system call, by a hash. A large program makes a few hundred kinds.
type CallKinds = [64]uint64

// Notes is what the simulated kernel has seen, over all runs.
type Notes struct {
	Spins        [32]uint64 // the addresses at which threads spin
	FaultAt      uint64     // the last instruction that faulted, or at which a leash ended the run
	MostMapped   int64      // the most bytes that a run has had mapped, beyond those of its start point
	Translations Translations
	// Sites has the system calls that were trapped in a process too brief to hook them.
	Sites     [64]Site
	Kinds     CallKinds
	SpinCount uint32
	SiteCount uint32
	// HasThreads is 0 until the program has made a thread.
	HasThreads uint32
	// HasFrozen is not 0 if a process is left behind at the start point.
	HasFrozen uint32
	// Deaths counts the processes of a run on the real kernel that each signal has ended.
	Deaths [32]uint8
	// Module is the path of a module of libc's that a run has loaded, ending in a NUL.
	Module [256]uint8
}

// Touched lists the constant parts of files that a forked run has used, by one page of each.
type Touched struct {
	Count uint64
	Pages [PageSize/8 - 1]uint64
}

// Site is a syscall instruction, and the call that it has made.
type Site struct{ Addr, Call uint64 }

// Outcome is one run in the worker.
type Outcome struct {
	Path     uint64
	Nanos    uint64
	StartUp  uint64 // as in exec.Result
	Status   uint32 // as from wait
	Messages uint32 // as in exec.Result
}

// PathKey is the constant of the path hash.
const PathKey uint64 = 0x9e3779b97f4a7c15

// TimedLog opens the timed build's log. After it come a TimedSlot for each edge
// and a spare one, and then the ids of the edges taken, as uint32.
type TimedLog struct {
	Stamp     uint64 // the time stamp counter at the last probe
	Last      uint32 // the edge of the last probe
	Taken     uint32 // how many ids are listed
	ProbeCost uint64 // cycles
	Untimed   uint64 // if not 0, probes count no cycles, which is most of their cost
}

// TimedSlot is one edge's part of the timed log.
type TimedSlot struct {
	Count, Cycles uint64
	// FirstSP is the stack pointer at its first traversal, and LowestSP the lowest at any.
	FirstSP, LowestSP uint64
}
