// Package exec defines how inputs are run. Each subpackage is one executor.
//
// A crash or a hang is a Result. An error means that the executor itself broke.
package exec

import (
	"syscall"
	"time"
)

// MaxInput is the size of the largest input, as in AFL++, unless Config.LongInputs is set.
const MaxInput = 1 << 20

// MaxLongInput is the size of the largest input if it is.
const MaxLongInput = 64 << 20

// Status says how a run ended.
type Status uint8

// The ways in which a run ends.
const (
	Exited Status = iota
	Crashed
	TimedOut
)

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
	// FaultAt is, for a run with Hits, the address of the last instruction that faulted. It is 0 if that is not known.
	FaultAt  uint64
	Duration time.Duration
	// Path is a hash of the bucketed counters: equal coverage, equal Path.
	Path uint64
	// New is set if the run reached a bucket that Ignore has not named.
	New bool
	// Hits lists the non-zero counters in edge order. The executor reuses its
	// memory on the next call.
	Hits []Hit
}

// Executor runs inputs through one program. One goroutine uses it at a time.
type Executor interface {
	// Run runs a prefix of inputs, at least one, fills the same prefix of
	// results and returns its length. It stops early to keep the caller
	// responsive. Hits is filled only for runs that are New or did not exit.
	Run(inputs [][]byte, results []Result) (int, error)
	// Trace runs one input in the most trustworthy way that the executor has,
	// and always fills Hits.
	Trace(input []byte) (Result, error)
	// Ignore marks the buckets of hits as known, so they make no run New.
	Ignore(hits []Hit)
	// SetTimeout changes the time that one run may take.
	SetTimeout(d time.Duration)
	// Info describes the executor as it works now.
	Info() Info
	Close() error
}

// Info describes a running executor.
type Info struct {
	Name      string // "fork", "snapshot", "ptrace" or "qemu"
	Edges     int    // every edge id is below this
	Fallbacks uint64 // runs that were handed to a slower executor
	Note      string // why they were, in one line
}

// EdgeTime is the exact use of one edge in one run.
type EdgeTime struct {
	Edge   uint32
	Count  uint64
	Cycles uint64 // over all traversals; 0 where the executor cannot time edges
}

// Profiler measures single inputs exactly, for the hot-spot model.
type Profiler interface {
	// Profile returns the edges that input takes, in edge order.
	Profile(input []byte) ([]EdgeTime, Result, error)
	Close() error
}
