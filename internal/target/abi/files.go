package abi

// MaxNamedFiles is how many files a command can name. It is far above what any takes.
const MaxNamedFiles = 32

// Files describes an input's extra files, which lie in the scratch folder.
type Files struct {
	// Named has the names of those that every input has. Each ends in a NUL, and so does the list.
	Named [3*PageSize - 256 - 4]uint8
	// Stem, if not empty, starts the names of those that also lie beside an input whose path is fixed.
	Stem [256]uint8
	// Beside, if not 0, lets an input have any others.
	Beside uint32
}

// Misses lists the names that a run has looked for where such a file could lie, and has neither found nor made.
type Misses struct {
	// Wanted, if not 0, has runs add to the list.
	Wanted uint32
	// Names has one in each place that is not empty. A program that tries more is searching.
	Names [15][256]uint8
}

// CallsFile is the named file that has a library's calls, and CallsRecord the kind of the record with its bytes.
const CallsFile, CallsRecord = "spotfuzz-calls", "code"

// DriverRequest is an ioctl by which a driver asks the simulated kernel for its input. No real kernel has it.
const DriverRequest = 0x7366

// DriverInput is its argument.
type DriverInput struct {
	// End is where the input is to end. There is room for MaxInput bytes.
	End uint64
	// Size is the input's, and Finish a function that ends the run with the status 0.
	Size, Finish uint64
}

// The streams of a run's output. The last two have the numbers of their descriptors.
const (
	ToFirstFile = iota // the first regular file that it writes to
	ToStdout
	ToStderr
	Streams
)

// Outputs has what a run has written to each of the Streams.
type Outputs struct {
	// Wanted, if not 0, has runs fill it in.
	Wanted uint64
	// Sizes may be more than there is room for.
	Sizes [Streams]uint64
	_     [PageSize - 8 - 8*Streams]uint8
	// Data has room for as much as makes a good seed.
	Data [Streams][16 * PageSize]uint8
}
