package exec

import (
	"syscall"
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
	"spotfuzz/internal/target/order"
)

// Status says how a run ended.
type Status uint8

// The ways in which a run ends.
const (
	Exited Status = iota
	Crashed
	TimedOut
)

// LateLimit is how long after its time-out a hang may still turn out to be a crash.
const LateLimit = 20 * time.Second

// Hit is the 8-bit counter of one edge after a run, before bucketing.
type Hit struct {
	Edge  uint32
	Count uint8
}

// Result is the outcome of one run.
type Result struct {
	Status   Status
	Signal   syscall.Signal // what crashed it
	ExitCode int
	// FaultAt is, for a run with Hits, the address of the last instruction that faulted, or at which it was Leashed. It is 0 if that is not known.
	FaultAt  uint64
	Duration time.Duration
	// StartUp is the part of Duration before the program needed its input. It is known only for
	// a snapshot's run that may have its own options, variables or faults. The next runs with the same ones skip it.
	StartUp time.Duration
	// Messages is 0 unless the request's CutAt was reached. The run was then that of an input with only so many.
	Messages int
	// Path is a hash of the bucketed counters: equal coverage, equal Path.
	Path uint64
	// Leashed is set if it has TimedOut only by the request's Leash.
	Leashed bool
	// New is set if the run reached a bucket that no request has named as Known.
	New bool
	// ReadUnwritten is set if the checked build read memory that was never written, or touched
	// a canary, at a place that had not lately. That ends no run.
	ReadUnwritten bool
	// EarlierReads is how many earlier runs have been marked so for that place.
	EarlierReads int
	// Hits lists the non-zero counters in edge order, for a run that is New or did not exit, or if they were wanted.
	Hits []Hit
}

// Cost is the time of one such run among many with the same options and variables.
func (r *Result) Cost() time.Duration {
	const runsPerStart = 64 // a turn of a few hundred runs starts the program a few times
	return r.Duration - r.StartUp + r.StartUp/runsPerStart
}

// EdgeTime is the exact use of one edge in one run.
type EdgeTime struct {
	Edge   uint32
	Count  uint64
	Cycles uint64 // over all traversals; 0 where the executor cannot time edges
	Depth  uint64 // how many bytes the stack has grown by, from the first traversal to the deepest
}

// Response is the answer to a Request. The executor reuses all of its memory for the next request to the same build.
type Response struct {
	// Results are those of a prefix of the inputs. An executor stops early to keep its
	// caller responsive, and after any run that has Hits, or anything below, to tell.
	Results []Result

	// The rest is about the last of those runs.

	// Edges are the timed build's, in edge order.
	Edges []EdgeTime
	// Memory is the most bytes that a simulated run has had mapped beyond those of its start-up, if its Usage was wanted.
	Memory int64
	// Compares and CompareArgs are what the comparison build compared, in order.
	Compares    []abi.Compare
	CompareArgs []abi.CompareArgs
	// Extents are the gauged build's.
	Extents []abi.Extent
	// MemoryError tells the error that ended a run of the checked build from others. It is 0 if that is not known.
	MemoryError uint64
	// GuestFault is the state in which an emulated program crashed, in a Fresh run; otherwise nil.
	GuestFault *abi.GuestFault
	// Transcript is the start of a simulated conversation, if its Replies were wanted.
	Transcript messages.Transcript
	// Calls has the kinds of system call that the run made, if they were wanted.
	Calls abi.CallKinds
	// Passes are in the order of the run, if they were wanted. An Ordered executor
	// tells of them by Logged, and by the files that a guest has Mapped.
	Passes []order.Pass
	Logged []abi.Pass
	Mapped []string
	// Failable has calls that the run made, if they were wanted.
	Failable []abi.FailableCall
	// Misses has the files that it looked for beside its input and neither found nor made, if they were wanted.
	// It is nil, and not just empty, if the executor cannot tell.
	Misses []string
	// Outputs has what it wrote to each stream, if that was wanted and is not too long.
	Outputs [abi.Streams][]byte
	// Used is filled in if Sinks were wanted.
	Used Used
}

// Used has what a run has handed to the kernel that an input could steer, in order.
type Used struct {
	Paths    []string
	Commands []Command
	// Touched is what it did to a marker, which ended it.
	Touched abi.Touch
}

// Command is a program that a run has executed. Args starts with argv[0].
type Command struct {
	Path     string
	Args     []string
	IsScript bool
}

// Last is the result of the last run. It is zero if there was none.
func (r Response) Last() Result {
	if len(r.Results) == 0 {
		return Result{}
	}
	return r.Results[len(r.Results)-1]
}
