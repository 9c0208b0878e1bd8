package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Entry is a saved input, with what its name says about it.
type Entry struct {
	Path   string
	Name   string
	ID     int
	Parent int           // id of the queue entry that it was made from, or -1
	Time   time.Duration // into the campaign
	Execs  uint64        // runs until then
	Op     string        // the stage that found it
	Signal int           // crashes only
	Peer   string        // where an import came from
	Orig   string        // a seed's first name
	NewCov bool          // it reached a new edge, not only a new count
}

// ParseName reads a name such as "id:000012,src:000003,time:80,execs:9,op:havoc,+cov".
func ParseName(name string) (Entry, bool) {
	e := Entry{Name: name, ID: -1, Parent: -1}
	if !strings.HasPrefix(name, "id:") {
		return e, false
	}
	// The original name comes last and may hold anything.
	name, e.Orig, _ = strings.Cut(name, ",orig:")
	for field := range strings.SplitSeq(name, ",") {
		key, value, _ := strings.Cut(field, ":")
		first, _, _ := strings.Cut(value, "+") // a splice names two sources
		number, err := strconv.ParseUint(first, 10, 63)
		switch {
		case key == "op":
			e.Op = value
		case key == "sync":
			e.Peer = value
		case key == "+cov":
			e.NewCov = true
		case err != nil:
		case key == "id":
			e.ID = int(number)
		case key == "src" && e.Peer == "":
			e.Parent = int(number)
		case key == "time":
			e.Time = time.Duration(number) * time.Millisecond
		case key == "execs":
			e.Execs = number
		case key == "sig":
			e.Signal = int(number)
		}
	}
	return e, e.ID >= 0
}

// Entries lists the inputs in one folder, in id order. A missing folder has none.
func (in Instance) Entries(folder Folder) ([]Entry, error) {
	dir := in.Path(folder)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries := make([]Entry, 0, len(files))
	for _, file := range files {
		if e, ok := ParseName(file.Name()); ok && !file.IsDir() {
			e.Path = filepath.Join(dir, e.Name)
			entries = append(entries, e)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	return entries, nil
}

// CrashFiles lists the crashes of every campaign in the workspace.
func (w *Workspace) CrashFiles() ([]string, error) { return w.Files(Crashes) }

// Files lists the inputs in one folder of every campaign.
func (w *Workspace) Files(folder Folder) ([]string, error) {
	instances, err := w.Instances()
	if err != nil {
		return nil, err
	}
	var files []string
	for _, instance := range instances {
		entries, err := instance.Entries(folder)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			files = append(files, entry.Path)
		}
	}
	return files, nil
}
