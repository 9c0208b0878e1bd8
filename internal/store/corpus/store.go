// Package corpus keeps a campaign's inputs, and what was measured of them, on disk.
package corpus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"spotfuzz/internal/store/workspace"
)

// Store writes to an instance that the caller has locked. One goroutine uses it at a time.
type Store struct {
	in      workspace.Instance
	journal *os.File
	frame   []byte
	found   map[workspace.Folder][]workspace.Entry
	next    map[workspace.Folder]int
	count   map[workspace.Folder]int
}

// Open lists an instance's inputs. Call Replay before Log.
func Open(in workspace.Instance) (*Store, error) {
	s := &Store{
		in:    in,
		found: map[workspace.Folder][]workspace.Entry{},
		next:  map[workspace.Folder]int{},
		count: map[workspace.Folder]int{},
	}
	for _, folder := range []workspace.Folder{workspace.Queue, workspace.Crashes, workspace.Hangs, workspace.Unconfirmed} {
		entries, err := in.Entries(folder)
		if err != nil {
			return nil, err
		}
		s.found[folder], s.count[folder] = entries, len(entries)
		if len(entries) > 0 {
			s.next[folder] = entries[len(entries)-1].ID + 1
		}
	}
	return s, nil
}

// Found returns the inputs that a folder held when the store was opened.
func (s *Store) Found(folder workspace.Folder) []workspace.Entry { return s.found[folder] }

// Count is how many inputs a folder holds now.
func (s *Store) Count(folder workspace.Folder) int { return s.count[folder] }

// Replay passes the journal's records to restore, with the input that each is
// about, and opens the journal for more. Records of deleted inputs are left out.
// A journal made for another target says nothing of this one, and is started anew.
func (s *Store) Replay(target string, restore func(*Record, workspace.Entry)) error {
	end, err := readJournal(s.in, func(r *Record) bool {
		switch r.Kind {
		case kindTarget:
			return r.Text == target
		case Unstable:
			restore(r, workspace.Entry{})
		default:
			folder := r.Kind.Folder()
			// An id is never used twice, or a new input would inherit an old one's record.
			s.next[folder] = max(s.next[folder], r.ID+1)
			if i, ok := findEntry(s.found[folder], r.ID); ok {
				restore(r, s.found[folder][i])
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	if s.journal, err = os.OpenFile(journalPath(s.in), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err != nil {
		return err
	}
	if end > int64(len(journalHeader)) {
		return s.journal.Truncate(end)
	}
	if err := s.journal.Truncate(0); err != nil {
		return err
	}
	_, err = s.journal.Write(appendFrame([]byte(journalHeader), &Record{Kind: kindTarget, Text: target}))
	return err
}

// Log appends a record to the journal.
func (s *Store) Log(r *Record) error {
	s.frame = appendFrame(s.frame[:0], r)
	_, err := s.journal.Write(s.frame)
	return err
}

// Save adds an input to a folder. Its name is the next id and then description.
func (s *Store) Save(folder workspace.Folder, description string, data []byte) (workspace.Entry, error) {
	e, _ := workspace.ParseName(fmt.Sprintf("id:%06d,%s", s.next[folder], description))
	e.Path = filepath.Join(s.in.Path(folder), e.Name)
	if s.count[folder] == 0 {
		if err := os.MkdirAll(s.in.Path(folder), 0o755); err != nil {
			return e, err
		}
	}
	if err := s.write(folder, e.Path, data); err != nil {
		return e, err
	}
	s.next[folder]++
	s.count[folder]++
	return e, nil
}

// Remove deletes an input, which may be gone already.
func (s *Store) Remove(folder workspace.Folder, path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	s.count[folder]--
	return nil
}

// Replace puts data in a queue entry's place.
func (s *Store) Replace(path string, data []byte) error { return s.write(workspace.Queue, path, data) }

func (s *Store) write(folder workspace.Folder, path string, data []byte) error {
	if folder != workspace.Queue { // these are few, and may have taken days to find
		return s.in.WriteLasting("input", path, data)
	}
	return s.in.WriteFile("input", path, data)
}

// Close closes the journal.
func (s *Store) Close() error {
	if s.journal == nil {
		return nil
	}
	return errors.Join(s.journal.Sync(), s.journal.Close())
}
