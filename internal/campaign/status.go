package campaign

import (
	"time"

	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// Queued returns the paths of the queue's entries from the n-th on. Any goroutine may call it.
func (c *Campaign) Queued(n int) (paths []string) {
	for _, s := range c.queue.List()[n:] {
		paths = append(paths, s.Path)
	}
	return paths
}

// Bugs returns the first crash of each bug that is on disk now. Any goroutine may call it.
func (c *Campaign) Bugs() map[string]workspace.Entry {
	bugOf := map[int]string{}
	for bug, id := range c.faults.FirstCrashes() {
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

// Status may be called from any goroutine, also after Run.
func (c *Campaign) Status() stats.Status {
	s := stats.Status{
		Target: c.config.Target.Name, Instance: c.config.Instance.Name, Schedule: c.config.Schedule.String(),
		TotalEdges: c.config.Target.Edges, Now: time.Now(), IsLibrary: c.config.Target.Form.Takes(input.Call),
	}
	c.panel.Report(&s)
	c.archive.Report(&s)
	c.queue.Report(&s)
	c.faults.Report(&s)
	c.accounts.Report(&s)
	c.progress.report(&s)
	c.trends.report(&s)
	return s
}
