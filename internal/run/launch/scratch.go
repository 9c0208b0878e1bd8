package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// newScratch makes a folder in memory if it can. Its path has a fixed length, so
// that the program takes the same edges over it in every session.
func newScratch() (string, error) {
	name := fmt.Sprintf("spotfuzz-%016x", rand.Uint64())
	var err error
	for _, parent := range []string{"/dev/shm", os.TempDir()} {
		dir := filepath.Join(parent, name)
		if err = tellJanitor(chore{Folder: dir}); err != nil {
			break
		}
		if err = os.Mkdir(dir, 0o700); err == nil {
			return dir, nil
		}
	}
	return "", err
}

func removeScratch(dir string) error {
	if err := removeFolder(dir); err != nil {
		return err
	}
	return tellJanitor(chore{Folder: dir, Done: true})
}

// removeFolder also removes folders that the program has made unreadable.
func removeFolder(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Runs that crash or are killed leave their temporary files behind, in memory.
// A little is let be, since start-up may have made it.
const (
	tidyEvery      = time.Second
	maxLitterFiles = 100
	maxLitterBytes = 16 << 20 // a container's /dev/shm holds 64 MiB
)

// Tidy empties the scratch space of all but the input, if much has piled up there.
// Call it between runs, as often as is handy.
func (l *Launcher) Tidy() {
	if time.Since(l.tidied) < tidyEvery {
		return
	}
	l.tidied = time.Now()
	var files, bytes int64
	littered := filepath.WalkDir(l.scratch, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil {
			files, bytes = files+1, bytes+info.Size()
		}
		if files > maxLitterFiles || bytes > maxLitterBytes {
			return fs.ErrExist
		}
		return nil
	})
	if littered != nil {
		l.clearLitter()
	}
}

func (l *Launcher) clearLitter() {
	entries, _ := os.ReadDir(l.scratch) // what stays now is tried again
	for _, entry := range entries {
		if path := filepath.Join(l.scratch, entry.Name()); path != l.inputPath {
			_ = removeFolder(path)
		}
	}
}
