package launch

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A program's files are limited in the space that they really take, as its memory is.
// A limit on their size would refuse a sparse file, which takes none.
type fileSpace struct {
	scratch string // empty if there is no limit
	since   time.Time
}

// used counts the files in the scratch space, and those that some processes have open and that are newer than the program.
func (s fileSpace) used(pids []int) (sum int64) {
	type identity struct{ major, minor, inode uint64 }
	seen := map[identity]bool{}
	count := func(path string, flags int, mustBeNew bool) {
		var st unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, path, flags|unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &st) != nil {
			return // it is gone
		}
		id := identity{uint64(st.Dev_major), uint64(st.Dev_minor), st.Ino}
		// A file's times come from a clock that may lag by a tick.
		isNew := st.Nlink == 0 || time.Unix(st.Btime.Sec+1, int64(st.Btime.Nsec)).After(s.since)
		if st.Mode&unix.S_IFMT == unix.S_IFREG && !seen[id] && (isNew || !mustBeNew) {
			seen[id] = true
			sum += int64(st.Blocks) * 512
		}
	}
	_ = filepath.WalkDir(s.scratch, func(path string, _ fs.DirEntry, _ error) error { // it returns no error
		count(path, unix.AT_SYMLINK_NOFOLLOW, false)
		return nil
	})
	for _, pid := range pids {
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is well formed
		for _, path := range open {
			count(path, 0, true)
		}
	}
	return sum
}

func (p *Process) enforceSpace(pids []int, limit int64) {
	if p.space.scratch == "" || p.space.used(pids) <= limit {
		return
	}
	p.KillAll()
	limited.warnOfSpace.Do(func() {
		Warn(fmt.Sprintf("the program was ended for writing over %d MiB of files, which is no crash; --no-sandbox allows that and all else", limit>>20))
	})
}
