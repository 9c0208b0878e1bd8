package world

import (
	"time"

	"spotfuzz/internal/target/abi"
)

// Other returns a world whose clocks, ids and random bytes all differ from w's.
func Other(w abi.World) abi.World {
	// Each digit of the time of day differs, and each of the three low bytes of a count of seconds.
	const later = uint64(11*24*time.Hour + 11*time.Hour + 11*time.Minute + 11*time.Second + 111_111_111)
	return abi.World{Clock: w.Clock + later, Uptime: w.Uptime + later, Seed: ^w.Seed, Pid: w.Pid + 1111}
}
