package abi

// CallClass says what a system call during start-up has to do with the input.
// The ptrace and qemu executors fork at the first call that may.
type CallClass uint8

// The classes.
const (
	CallUnsafe   CallClass = iota // a fork could not repeat it
	CallPlain                     // changes only the process, and sees no file
	CallOnFD                      // reads the descriptor in its first argument
	CallOnPath                    // reads about the path in its first argument
	CallOnPathAt                  // the same with a descriptor and a path
	CallOpen                      // path, flags
	CallOpenAt                    // descriptor, path, flags
	CallMap                       // mmap
	CallProtect                   // changes the mapping at an address and length
	CallExit                      // exit_group
	CallWait                      // wait4
)

// EmulatorEdges is the number of hashed edge ids under QEMU, as in AFL. A counter
// of one byte for each opens the map, and the plugin's exact counts follow.
const EmulatorEdges = 1 << 16

// EmulatorRegion is a mapping that holds guest code.
type EmulatorRegion struct {
	Start, End, Offset uint64
	// Counted is 0 for the runtime libraries.
	Counted uint64
	Path    [480]uint8
}

// EmulatorPlace is where the guest last ran counted code, in a watched run.
type EmulatorPlace struct {
	// Last is a host address, and Base the host address of the guest's 0.
	Last, Base uint64
	Count      uint64
	Regions    [256]EmulatorRegion
}
