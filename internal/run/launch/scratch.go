package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/sandbox"
)

// scratch is a program's own folder, inside one that keeps other users out.
type scratch struct {
	dir  string
	mode uint32
	// kept has the paths that are no litter.
	kept []string
}

// newScratch makes a folder in memory if it can. Its path has a fixed length, so
// that the program takes the same edges over it in every session.
func newScratch(level sandbox.Level) (s scratch, err error) {
	// Root's program may become another user, who must still get in. With its own
	// mounts it bypasses the outer folder; without, every user may look, and none write.
	outerMode, mode := uint32(0o700), uint32(0o700)
	switch {
	case !asRoot:
	case level == sandbox.OwnMounts:
		mode = unix.S_ISVTX | 0o777
	default:
		outerMode, mode = 0o711, 0o755
	}
	name := fmt.Sprintf("spotfuzz-%012x", rand.Uint64()>>16)
	for _, parent := range []string{"/dev/shm", os.TempDir()} {
		outer := filepath.Join(parent, name)
		if err = tellJanitor(chore{Folder: outer}); err != nil {
			break
		}
		if err = os.Mkdir(outer, 0o700); err == nil {
			s = scratch{dir: filepath.Join(outer, "tmp"), mode: mode}
			return s, errors.Join(unix.Chmod(outer, outerMode), os.Mkdir(s.dir, 0o700), unix.Chmod(s.dir, mode))
		}
	}
	return s, err
}

func (s *scratch) remove() error {
	outer := filepath.Dir(s.dir)
	if err := removeFolder(outer); err != nil {
		return err
	}
	return tellJanitor(chore{Folder: outer, Done: true})
}

// restoreMode undoes a run's chmod of the folder.
func (s *scratch) restoreMode() {
	var st unix.Stat_t
	if unix.Stat(s.dir, &st) == nil && st.Mode&^unix.S_IFMT != s.mode {
		_ = unix.Chmod(s.dir, s.mode) // if the folder is not ours any more, storing the input fails
	}
}

func (s *scratch) clearLitter() {
	entries, _ := os.ReadDir(s.dir) // what stays now is tried again
	for _, entry := range entries {
		if path := filepath.Join(s.dir, entry.Name()); !slices.Contains(s.kept, path) {
			_ = removeFolder(path)
		}
	}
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
	littered := filepath.WalkDir(l.scratch.dir, func(_ string, entry fs.DirEntry, err error) error {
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
		l.scratch.clearLitter()
	}
}
