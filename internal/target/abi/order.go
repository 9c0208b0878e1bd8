package abi

import "unsafe"

// The rules by which threads take turns under an order. Package order explains them. Stored orders depend on these values.
const (
	// LongestHold, in nanoseconds, outlasts the naps of a program's threads, but not its time-outs of a second.
	LongestHold = 500_000_000
	// HeldTurns is how many turns the others get meanwhile, since they may be polling for the one that is held.
	HeldTurns = 64
	// TurnCalls is how many system calls a thread may make without waiting, before it is taken to be polling.
	TurnCalls = 1024
)

// The limits of one run. A pass costs two traps, so a full log takes a tenth of a second or so.
const (
	MaxHalts          = 8192
	MaxPasses         = 16383
	MaxWatchedThreads = 16
)

// Halt is an instruction at which the simulated kernel stops a thread. An order part's bytes, as the kernel gets them, are a list of these.
type Halt struct {
	Addr   uint64 // in the build's file, or a guest's place
	Module uint32
	// Thread gives way to Next before it passes for the Pass'th time. With a Thread of 0,
	// there is no switch, and each thread's passes up to that one are logged.
	Thread, Pass, Next uint32
	// Registers are the two to log, by their numbers in the instruction set.
	Registers [2]uint32
}

// Pass is one execution of a watched instruction.
type Pass struct {
	Halt           uint32 // its index in the run's
	Thread, Number uint16
	Bias           uint64    // of its module
	Values         [2]uint64 // of the registers; a guest has its place, and its passes before the start point
}

// Passes is the log of one run.
type Passes struct {
	Count uint64
	_     [unsafe.Sizeof(Pass{}) - 8]uint8
	List  [MaxPasses]Pass
}
