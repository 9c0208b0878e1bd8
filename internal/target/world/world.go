// Package world chooses the clock, the process ids and the random bytes that a
// program sees, and works them out as the simulated kernel does.
package world

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"spotfuzz/internal/target/abi"
)

// New chooses a world that starts now. The rest is the same in every one, so that
// workspaces and machines can use each other's inputs.
func New() abi.World {
	// Early in a second, so that few runs see the next. The digits are for programs that seed with them.
	const intoSecond = 73_519 * time.Microsecond
	return abi.World{
		Clock:  uint64(time.Now().Truncate(time.Second).Add(intoSecond).UnixNano()),
		Uptime: uint64(27*time.Hour + intoSecond),
		Seed:   1,
		Pid:    20_417,
	}
}

// Check fails for a world that no machine has.
func Check(w abi.World) error {
	const leastPid, mostPid = 3, 1 << 22 // 1 is init's, and 2 would be the parent's
	switch {
	case w.Pid < leastPid || w.Pid > mostPid:
		return fmt.Errorf("the pid must be from %d to %d", leastPid, mostPid)
	case w.Clock > math.MaxInt64 || w.Uptime >= w.Clock/2:
		return errors.New("the clock must be before the year 2262, and over twice the uptime")
	}
	return nil
}

var fallback = sync.OnceValue(New)

// OrDefault returns w, or if that is zero a world that this process keeps.
func OrDefault(w abi.World) abi.World {
	if w == (abi.World{}) {
		return fallback()
	}
	return w
}
