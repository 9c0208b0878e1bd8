package converse

import (
	"time"

	"spotfuzz/internal/target/abi"
)

// awaitReadiness comes between a server's first wait on its socket and our first connection. The simulated kernel
// connects only after the socket's delay, and once every thread waits or one polls. A database may be recovering until then.
func (c *Conversation) awaitReadiness() error {
	began, delay, used := time.Now(), c.main.socket.RealDelay(), usageOf(c.pids)
	return c.until(func() (bool, error) {
		c.worked, c.rested = 0, 0
		// One that polls its socket between pieces of work has been seen to need a delay.
		isLoading := c.busy && (c.attends() || delay > 0 && !usageOf(c.pids).spinsSince(used))
		waited := time.Since(began) - delay
		return waited >= 0 && !isLoading || waited > abi.TickingPause, nil
	})
}
