// Package world chooses the clock, the process ids and the random bytes that a
// program sees, and works them out as the simulated kernel does.
package world

import (
	"sync"
	"time"

	"spotfuzz/exec"
)

// New chooses a world that starts now. The rest is the same in every one, so that
// workspaces and machines can use each other's inputs.
func New() exec.World {
	// Early in a second, so that few runs see the next. The digits are for programs that seed with them.
	const intoSecond = 73_519 * time.Microsecond
	return exec.World{
		Clock:  uint64(time.Now().Truncate(time.Second).Add(intoSecond).UnixNano()),
		Uptime: uint64(27*time.Hour + intoSecond),
		Seed:   1,
		Pid:    20_417,
	}
}

var fallback = sync.OnceValue(New)

// OrDefault returns w, or if that is zero a world that this process keeps.
func OrDefault(w exec.World) exec.World {
	if w == (exec.World{}) {
		return fallback()
	}
	return w
}
