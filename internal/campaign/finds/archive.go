package finds

import (
	"sync"

	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// Archive does the campaign's writes to its store, one at a time.
// So files appear in the order of their ids, on which peers rely, and
// a slow disk holds up only the workers that have something to save.
type Archive struct {
	store   *corpus.Store
	form    input.Form
	writing sync.Mutex // guards store
	// Recast, if set, chooses what is saved for an input.
	Recast func(workspace.Folder, input.Input) input.Input

	mu     sync.Mutex
	counts map[workspace.Folder]int
}

func NewArchive(store *corpus.Store, form input.Form) *Archive {
	a := &Archive{store: store, form: form, counts: map[workspace.Folder]int{}}
	a.recount()
	return a
}

// Close must follow the last write.
func (a *Archive) Close() error { return a.store.Close() }

// write runs job while no other runs. The caller holds no lock.
func (a *Archive) write(job func(*corpus.Store) error) error {
	a.writing.Lock()
	defer a.writing.Unlock()
	defer a.recount()
	return job(a.store)
}

// stored is the bytes of an input's file. Only a write's job may call it.
func (a *Archive) stored(folder workspace.Folder, in input.Input) []byte {
	if a.Recast != nil {
		in = a.Recast(folder, in)
	}
	return a.form.Bytes(in)
}

// SaveCost saves a cost with its inputs, and returns its folder.
func (a *Archive) SaveCost(to workspace.Instance, c workspace.Cost, inputs []input.Input) (dir string, err error) {
	err = a.write(func(*corpus.Store) error {
		var files [][]byte
		for _, in := range inputs {
			files = append(files, a.stored(workspace.Costs, in))
		}
		dir, err = to.SaveCost(c, files)
		return err
	})
	return dir, err
}

// Log appends a record to the journal.
func (a *Archive) Log(r *corpus.Record) error {
	return a.write(func(store *corpus.Store) error { return store.Log(r) })
}

// Found returns the inputs that a folder held when the campaign began.
func (a *Archive) Found(folder workspace.Folder) []workspace.Entry { return a.store.Found(folder) }

func (a *Archive) recount() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, folder := range [...]workspace.Folder{workspace.Queue, workspace.Crashes, workspace.Unconfirmed, workspace.Hangs} {
		a.counts[folder] = a.store.Count(folder)
	}
}

// Report fills in the archive's part of a status.
func (a *Archive) Report(s *stats.Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.Corpus, s.Crashes = a.counts[workspace.Queue], a.counts[workspace.Crashes]
	s.Unconfirmed, s.Hangs = a.counts[workspace.Unconfirmed], a.counts[workspace.Hangs]
}
