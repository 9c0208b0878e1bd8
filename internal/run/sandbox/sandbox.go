// Package sandbox contains a fuzzed program: it may write only where it is told
// to, reach no network, and signal only its own processes.
package sandbox

import (
	"fmt"
	"os"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The Landlock versions that brought what we use.
const (
	landlockFiles    = 1
	landlockRefer    = 2
	landlockTruncate = 3
	landlockTCP      = 4
	landlockSignals  = 6
)

// Reading is not restricted, which also keeps checks off the common path.
const (
	fileRights   = ll.AccessFSWriteFile | ll.AccessFSTruncate
	folderRights = fileRights | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir |
		ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSResolveUnix
	deviceRights = ll.AccessFSMakeChar | ll.AccessFSMakeBlock
)

// sinks are devices that programs open for writing, to no effect.
var sinks = []string{os.DevNull, "/dev/zero", "/dev/full"}

// Rules says what a contained program may do.
type Rules struct {
	// Writable lists files and folders.
	Writable []string
}

// Enter confines the calling thread, and so the program that it then executes.
func (r Rules) Enter() error {
	// Should memory run out, the kernel is to take this process and not the fuzzer.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	rules := []landlock.Rule{landlock.PathAccess(fileRights, sinks...).IgnoreIfMissing()}
	folder := landlock.AccessFSSet(folderRights)
	if landlockVersion() >= landlockRefer {
		folder |= ll.AccessFSRefer
	}
	for _, path := range r.Writable {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return fmt.Errorf("a path that the program may write to is missing: %w", err)
		case info.IsDir():
			rules = append(rules, landlock.PathAccess(folder, path))
		default:
			rules = append(rules, landlock.PathAccess(fileRights, path))
		}
	}
	// Programs reopen their output as /dev/stdout. Landlock leaves pipes alone.
	for _, path := range []string{"/proc/self/fd/1", "/proc/self/fd/2"} {
		if info, err := os.Stat(path); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
			rules = append(rules, landlock.PathAccess(fileRights, path))
		}
	}
	config := landlock.V10.BestEffort()
	config.HandledAccessFS = folder | deviceRights
	ruleset, _, err := config.NewRulesetFD(rules...)
	if err != nil || ruleset < 0 {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

func landlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
}

// Gaps says in one line what this machine cannot stop, or is empty.
func Gaps(namespace bool) string { return gaps(landlockVersion(), namespace) }

func gaps(version int, namespace bool) string {
	var can []string
	switch {
	case version < landlockFiles:
		can = append(can, "write to any of your files (needs Landlock, Linux 5.13)")
	case version < landlockTruncate:
		can = append(can, "truncate your files (needs Linux 6.2)")
	}
	switch {
	case namespace:
	case version < landlockTCP:
		can = append(can, "reach the network (needs user namespaces)")
	default:
		can = append(can, "reach the network other than by TCP (needs user namespaces)")
	}
	if version < landlockSignals {
		can = append(can, "signal your other processes (needs Linux 6.12)")
	}
	if can == nil {
		return ""
	}
	return "the sandbox is incomplete here: the program can still " + strings.Join(can, ", and ")
}
