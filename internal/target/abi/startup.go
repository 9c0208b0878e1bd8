package abi

// CallClass says what a system call during start-up has to do with the input.
// The ptrace executor forks at the first call that may.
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
)
