package campaign

import (
	"spotfuzz/internal/store/workspace"
)

// Queued returns the paths of the queue's entries from the n-th on. Any goroutine may call it.
func (c *Campaign) Queued(n int) (paths []string) {
	for _, s := range c.queue.list()[n:] {
		paths = append(paths, s.path)
	}
	return paths
}

// Bugs returns the first crash of each bug that is on disk now. Any goroutine may call it.
func (c *Campaign) Bugs() map[string]workspace.Entry {
	bugOf := map[int]string{}
	for bug, id := range c.faults.firstCrashes() {
		bugOf[id] = bug
	}
	bugs := map[string]workspace.Entry{}
	crashes, _ := c.config.Instance.Entries(workspace.Crashes) // the caller asks again later
	for _, crash := range crashes {
		if bug, first := bugOf[crash.ID]; first {
			bugs[bug] = crash
		}
	}
	return bugs
}
