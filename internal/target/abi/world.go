package abi

// World is all that a run depends on besides its input and the host's files.
type World struct {
	// Clock and Uptime are CLOCK_REALTIME and CLOCK_MONOTONIC as the program starts, in nanoseconds.
	Clock, Uptime uint64
	// Seed chooses the random bytes.
	Seed uint64
	// Pid is the first process's. Its parent has the id before it, and later threads and processes those after it.
	Pid uint64
}

// How a world's clock moves, in nanoseconds. Calls alone do not move it, since builds differ in how many they make.
const (
	// ReadingNanos is what a reading takes that follows another call. It ends on a whole multiple.
	ReadingNanos = 1000
	// QuickNanos is what each of the next QuickReadings takes, if nothing comes between. As on a
	// real machine, they fall within one microsecond. More than that are a loop that waits for the clock.
	QuickNanos    = 40
	QuickReadings = 16
)

// A world's random bytes come in streams, one for each thread, size and source. So a draw that only
// one build makes, such as that of glibc's malloc, or another order of threads, changes no other draw.
const (
	RandomStreams = 256
	// The sources, besides the flags of getrandom.
	RandomDevice    = 8
	RandomAuxiliary = 9 // AT_RANDOM
)
