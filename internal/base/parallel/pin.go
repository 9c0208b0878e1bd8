package parallel

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Pin binds the calling goroutine, and the processes that it starts, to a core.
// Its thread ends with it.
func Pin(core int) error {
	runtime.LockOSThread()
	var set unix.CPUSet
	set.Set(core)
	return unix.SchedSetaffinity(0, &set)
}
