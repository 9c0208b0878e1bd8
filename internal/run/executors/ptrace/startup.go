package ptrace

import (
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/syscalls"
)

// startUpClasses has, by number, the calls that a program may make once, before it is forked for each input.
var startUpClasses = sync.OnceValue(func() map[uint64]string {
	classes := map[uint64]string{}
	for _, call := range syscalls.All() {
		classes[uint64(call.Number)] = call.StartUp
	}
	return classes
})

// shareable reports whether one call can be made for all runs. Path reads a
// string from the program.
func shareable(class string, args [6]uint64, path func(addr uint64) string, inputPath, stem, scratch string) bool {
	notStdin := func(fd uint64) bool { return uint32(fd) != 0 }
	notInput := func(addr uint64) bool {
		whole := path(addr)
		name := filepath.Base(whole)
		// Any file in the scratch folder may be a part of some input, and so may one with the stem of a fixed path.
		isBeside := strings.Contains(whole, scratch) || stem != "" && strings.HasPrefix(name, stem)
		return !isBeside && name != filepath.Base(inputPath) && name != "stdin" && name != "0"
	}
	onlyReads := func(flags uint64) bool { return flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == 0 }
	switch class {
	case "PLAIN":
		return true
	case "ON_FD":
		return notStdin(args[0])
	case "ON_PATH":
		return notInput(args[0])
	case "ON_PATH_AT":
		return notStdin(args[0]) && notInput(args[1])
	case "OPEN":
		return notInput(args[0]) && onlyReads(args[1])
	case "OPEN_AT":
		return notInput(args[1]) && onlyReads(args[2])
	case "MAP":
		sharedWrites := args[3]&unix.MAP_SHARED != 0 && args[2]&unix.PROT_WRITE != 0
		return !sharedWrites && (args[3]&unix.MAP_ANONYMOUS != 0 || notStdin(args[4]))
	}
	return false
}
