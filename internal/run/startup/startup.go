// Package startup tells the system calls that a program may make once, before it
// is forked for each input, from those that every run must make itself.
package startup

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/syscalls"
	"spotfuzz/internal/target/abi"
)

// Calls is more than the number of any call that has a class.
const Calls = 448

// Classes gives the class of each call by number.
func Classes() (classes [Calls]abi.CallClass) {
	for _, call := range syscalls.All() {
		if call.StartUp != abi.CallUnsafe {
			classes[call.Number] = call.StartUp
		}
	}
	return classes
}

// Shareable reports whether one call can be made for all runs. Path reads a
// string from the program.
func Shareable(class abi.CallClass, args [6]uint64, path func(addr uint64) string, inputPath string) bool {
	notStdin := func(fd uint64) bool { return uint32(fd) != 0 }
	notInput := func(addr uint64) bool {
		name := filepath.Base(path(addr))
		return name != filepath.Base(inputPath) && name != "stdin" && name != "0"
	}
	onlyReads := func(flags uint64) bool { return flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == 0 }
	switch class {
	case abi.CallPlain:
		return true
	case abi.CallOnFD:
		return notStdin(args[0])
	case abi.CallOnPath:
		return notInput(args[0])
	case abi.CallOnPathAt:
		return notStdin(args[0]) && notInput(args[1])
	case abi.CallOpen:
		return notInput(args[0]) && onlyReads(args[1])
	case abi.CallOpenAt:
		return notInput(args[1]) && onlyReads(args[2])
	case abi.CallMap:
		sharedWrites := args[3]&unix.MAP_SHARED != 0 && args[2]&unix.PROT_WRITE != 0
		return !sharedWrites && (args[3]&unix.MAP_ANONYMOUS != 0 || notStdin(args[4]))
	}
	return false
}
