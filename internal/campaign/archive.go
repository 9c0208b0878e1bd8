package campaign

import (
	"sync"

	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// archive does the campaign's writes to its store, one at a time, on a goroutine
// of its own. So files appear in the order of their ids, on which peers rely, and
// a slow disk holds up only the workers that have something to save.
type archive struct {
	store *corpus.Store
	jobs  chan func()

	mu     sync.Mutex
	counts map[workspace.Folder]int
}

func newArchive(store *corpus.Store) *archive {
	a := &archive{store: store, jobs: make(chan func()), counts: map[workspace.Folder]int{}}
	a.recount()
	return a
}

// serve does the writes until close.
func (a *archive) serve() {
	for job := range a.jobs {
		job()
	}
}

// close must follow the last write.
func (a *archive) close() error {
	close(a.jobs)
	return a.store.Close()
}

// write runs job after all earlier ones, and waits for it. The caller holds no lock.
func (a *archive) write(job func(*corpus.Store) error) error {
	done := make(chan error, 1)
	a.jobs <- func() {
		err := job(a.store)
		a.recount()
		done <- err
	}
	return <-done
}

// log appends a record to the journal.
func (a *archive) log(r *corpus.Record) error {
	return a.write(func(store *corpus.Store) error { return store.Log(r) })
}

// found returns the inputs that a folder held when the campaign began.
func (a *archive) found(folder workspace.Folder) []workspace.Entry { return a.store.Found(folder) }

func (a *archive) recount() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, folder := range [...]workspace.Folder{workspace.Queue, workspace.Crashes, workspace.Unconfirmed, workspace.Hangs} {
		a.counts[folder] = a.store.Count(folder)
	}
}

// report fills in the archive's part of a status.
func (a *archive) report(s *Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.Corpus, s.Crashes = a.counts[workspace.Queue], a.counts[workspace.Crashes]
	s.Unconfirmed, s.Hangs = a.counts[workspace.Unconfirmed], a.counts[workspace.Hangs]
}
