// Package limits names the resource limit that is behind a failure.
package limits

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// leastFiles is what a fork server needs, whose descriptors have fixed numbers around 200.
	leastFiles = 256
	// leastAddressSpace is about what Go reserves for its heap and threads, with room for a rewrite.
	leastAddressSpace = 2 << 30
)

// limit is one of the shell's ulimit settings.
type limit struct {
	resource int
	what     string
	unit     uint64 // of the shell's number
	causes   []unix.Errno
	// Below least, any failure may be its doing.
	least  uint64
	remedy string
}

var limits = []limit{
	{unix.RLIMIT_NOFILE, "open files (ulimit -n)", 1, []unix.Errno{unix.EMFILE}, leastFiles, "raise it to 1024, or more with many workers"},
	{unix.RLIMIT_AS, "address space (ulimit -v)", 1 << 10, []unix.Errno{unix.ENOMEM}, leastAddressSpace, "lift it, and give -m to limit the program alone"},
	{unix.RLIMIT_DATA, "data (ulimit -d)", 1 << 10, []unix.Errno{unix.ENOMEM}, 0, "lift it, and give -m to limit the program alone"},
	{unix.RLIMIT_NPROC, "processes (ulimit -u)", 1, []unix.Errno{unix.EAGAIN}, 0, "raise it"},
	{unix.RLIMIT_FSIZE, "a file's size (ulimit -f)", 1 << 10, []unix.Errno{unix.EFBIG}, 0, "lift it"},
}

func (l limit) value() uint64 {
	now := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(l.resource, &now) // fails only for a bad argument
	return now.Cur
}

func (l limit) String() string {
	return fmt.Sprintf("the limit on %s is %d; %s", l.what, l.value()/l.unit, l.remedy)
}

// Explain adds to err the limit that may have caused it, if there is one.
func Explain(err error) error {
	for _, l := range limits {
		// An error that comes from a helper process has only its text.
		caused := slices.ContainsFunc(l.causes, func(cause unix.Errno) bool { return strings.Contains(err.Error(), cause.Error()) })
		if value := l.value(); value < l.least || caused && value != unix.RLIM_INFINITY {
			return fmt.Errorf("%w\n%v", err, l)
		}
	}
	return err
}

// Warning is for a limit on memory that is too low, or else "". It must come
// first, since Go ends a process that runs out with no chance to explain.
func Warning() string {
	for _, l := range limits {
		if l.resource == unix.RLIMIT_AS && l.value() < l.least {
			return fmt.Sprintf("spotfuzz needs about %d GiB of address space, and %v", l.least>>30, l)
		}
	}
	return ""
}
