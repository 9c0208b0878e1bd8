package job

import (
	"time"

	"spotfuzz/internal/prepare"
)

// longWork shows the progress of work that can take minutes: as a bar on a
// terminal, and elsewhere as a line now and then, once it has proved to be long.
func longWork(t *prepare.Target, title string) (advance func(done, total int), finish func()) {
	const first, every = 3 * time.Second, 10 * time.Second
	if advance, finish = t.Progress(title); advance != nil {
		return advance, finish
	}
	due := time.Now().Add(first)
	return func(done, total int) {
		if time.Now().After(due) {
			t.Note("%s: %d%%", title, 100*done/max(total, 1))
			due = time.Now().Add(every)
		}
	}, finish
}
