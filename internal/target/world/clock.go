package world

import (
	"time"

	"spotfuzz/internal/target/abi"
)

// Clock moves as the simulated kernel's does, in kernel/task/clock.c.
type Clock struct {
	world abi.World
	// Passed is the time since the program started, and Slept how much of that it waited.
	Passed, Slept time.Duration
	hasRead       bool // nothing has happened since the last reading
	quick         int
}

// NewClock is the clock as the program starts.
func NewClock(w abi.World) *Clock { return &Clock{world: w} }

// Call notes a system call that is no reading, and that does not manage memory.
func (c *Clock) Call() { c.hasRead = false }

// Read moves the clock by one reading. One of the processor's time is never quick.
func (c *Clock) Read(ofProcessor bool) {
	if c.quick++; !c.hasRead || ofProcessor {
		c.quick = 0
	}
	c.hasRead = true
	if c.quick > 0 && c.quick <= abi.QuickReadings {
		c.Passed += abi.QuickNanos
	} else {
		c.Passed += abi.ReadingNanos - c.Monotonic()%abi.ReadingNanos
	}
}

// SleepUntil moves the clock on, unless it has already passed that time since the start.
func (c *Clock) SleepUntil(passed time.Duration) {
	if passed > c.Passed {
		c.Slept, c.Passed = c.Slept+passed-c.Passed, passed
	}
}

// Real is CLOCK_REALTIME.
func (c *Clock) Real() time.Duration { return time.Duration(c.world.Clock) + c.Passed }

// Monotonic is CLOCK_MONOTONIC.
func (c *Clock) Monotonic() time.Duration { return time.Duration(c.world.Uptime) + c.Passed }
