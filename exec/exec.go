// Package exec is the contract between an executor and those who run inputs on it.
// The executors are in internal/run/executors.
//
// A crash or a hang is a Result. An error means that the executor itself broke.
package exec

import (
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// BatchTime is how long an executor may go on starting the runs of one request. It keeps the caller responsive.
const BatchTime = 20 * time.Millisecond

// Executor runs inputs through one program. One goroutine uses it at a time.
type Executor interface {
	// Run runs at least one of the inputs, if there are any. The first request for a build
	// starts it, and an error in one build leaves the others as they are.
	Run(Request) (Response, error)
	// Info describes the fast build as it works now.
	Info() Info
	Close() error
}

// Request says what to run, and what to tell of it.
type Request struct {
	Inputs []input.Input
	// Build is abi.Fast unless it is set. For a Program with HeapCheck, that means abi.Checked.
	Build abi.Build
	Want  Want
	// Timeout is the time that one run may take. 0 means the Config's, with more for a build that is slow.
	Timeout time.Duration
	// Leash, if not 0, lets an executor end a run that takes longer, where that is cheap. It may be a millisecond late.
	Leash time.Duration
	// Fresh gives each input a process of its own, which is slower than a snapshot and more to be trusted.
	Fresh bool
	// Shortcuts lets runs from a snapshot skip work of glibc's that has no effect on the
	// program, such as formatting text for /dev/null. The Config must allow them.
	Shortcuts bool
	// Shared is how many parts these inputs and the coming ones begin with in common. It is a
	// hint: an executor may save the program after those parts, and not run them again.
	Shared int
	// CutAt, if not 0, lets an executor end a list of messages before the TLS handshake with this number, from 1 after the Shared parts.
	CutAt int
	// Known has buckets that are to make no run of this build New, from now on.
	Known []Hit
	// Focus, if it has a Site, lets the gauged build tell of no other, and only of that part of the blocks of that size. It is then nearly as quick as the checked one.
	Focus abi.Extent
	// Spared has the bad reads that the checked build is to live through.
	Spared []uint32
}

// Want is a set of things to tell of a run, besides those that its build always tells.
type Want uint16

// The things that can be wanted. An executor that cannot tell one leaves it empty.
const (
	Hits Want = 1 << iota
	// Cycles makes the timed build take care over its times, at the cost of a second run.
	Cycles
	Replies
	Calls
	// Failable lists the calls that a fault could name. The Program must vary those.
	Failable
	Misses
	// Passes lists the points at which threads could switch. It takes two slow runs.
	Passes
	// Names makes the comparison build also log each call whose first argument may be a variable's name, with that for both arguments.
	Names
	// Sinks lists the paths and commands that a simulated run uses, and lets it find the markers of package abi.
	Sinks
	// Usage is the memory that a run takes. Without Cycles, the timed build then only counts, which is quicker.
	Usage
	// Outputs keeps what a simulated run writes. It is of use only without Shortcuts.
	Outputs
)

// Trace is the request for one input's Hits, in the most trustworthy way that an executor has.
func Trace(in input.Input) Request {
	return Request{Inputs: []input.Input{in}, Want: Hits, Fresh: true}
}

// Profile is the request for the exact count and time of each edge that one input takes.
func Profile(in input.Input) Request {
	return Request{Inputs: []input.Input{in}, Build: abi.Timed, Want: Cycles}
}

// Abilities says what an executor does. All have the fast build and the timed one.
type Abilities struct {
	// Rewritten is set if it runs the rewriter's builds, and Emulated if it runs the original under QEMU.
	Rewritten, Emulated bool
	// Tables is set if its edge ids are those of the rewriter's tables.
	Tables bool
	// Simulated is set if the program runs on the simulated kernel.
	Simulated bool
	// Snapshots is set if runs that are not Fresh share a process, which is put back after each.
	Snapshots bool
	// Points is set if it takes a Config's Entry, Exit and Function.
	Points bool
	// Compares and Checks are set if it has the comparison build and the checked one.
	Compares, Checks bool
	// Shortcuts is set if it takes them when asked.
	Shortcuts bool
	// Orders is set if it switches threads where an input says.
	Orders bool
}

// Info describes a running executor.
type Info struct {
	Name      string // for the user to read
	Forks     bool   // at present every run is a fork
	Edges     int    // every edge id is below this
	Fallbacks uint64 // runs that were handed to a slower way of running
	Note      string // why they were, in one line
	Threads   bool   // a simulated run has had several
	// LeavesParent is set if runs start in a child, and go without the processes that start-up has made.
	LeavesParent bool
}
