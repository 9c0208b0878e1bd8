package secrets

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
)

// AllBut returns Landlock's rules for reading every file but the hidden ones. Landlock
// only grants, so they name all that lies beside the way to each.
func AllBut(hidden []string) landlock.Rule {
	return landlock.PathAccess(ll.AccessFSReadFile, beside("/", hidden)...).IgnoreIfMissing()
}

func beside(path string, hidden []string) (open []string) {
	switch {
	case slices.Contains(hidden, path):
		return nil
	case !slices.ContainsFunc(hidden, func(secret string) bool { return paths.Within(secret, path) }):
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // what we cannot list stays closed
	for _, entry := range entries {
		if entry.IsDir() || entry.Type().IsRegular() { // a rule on a link would open what it leads to
			open = append(open, beside(filepath.Join(path, entry.Name()), hidden)...)
		}
	}
	return open
}

// Without calls start on a thread that, like every process that it starts, can read no
// secret file and no other process's environment. It is for tools that need no sandbox,
// and does what the kernel allows. The thread has the caller's cores, and ends when start returns.
func Without(start func() error, needed ...string) error {
	var cores unix.CPUSet
	unknown := unix.SchedGetaffinity(0, &cores)
	done := make(chan error)
	var run func()
	run = func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // the main thread never ends, so it is kept busy while another is found
			defer runtime.UnlockOSThread()
			found := make(chan struct{})
			go func() { runtime.LockOSThread(); close(found); run() }()
			<-found
			return
		}
		if unknown == nil {
			_ = unix.SchedSetaffinity(0, &cores) // it only costs speed
		}
		err := restrictThread(Files(needed...))
		if err == nil {
			err = start()
		}
		done <- err
	}
	go run()
	return <-done
}

func restrictThread(hidden []string) error {
	// Without the right to refer, any ruleset forbids moving a file to another folder.
	config := landlock.Config{HandledAccessFS: ll.AccessFSReadFile | ll.AccessFSRefer}.BestEffort()
	ruleset, _, err := config.NewRulesetFD(AllBut(hidden), landlock.PathAccess(ll.AccessFSRefer, "/"))
	if err != nil || ruleset < 0 {
		return err
	}
	defer func() { _ = unix.Close(ruleset) }()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// With either of these, root reads any process's environment in spite of Landlock.
	if err := KeepCapabilities(^uint64(1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_PERFMON)); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

// KeepCapabilities takes from the calling thread those whose bits are not set. Under
// PR_SET_NO_NEW_PRIVS, an exec does not bring them back.
func KeepCapabilities(kept uint64) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	// An exec by root would otherwise count as gaining them, and so turn address randomisation back on.
	for capability := range uintptr(64) {
		if kept>>capability&1 == 0 && unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) != nil {
			break // past the last one, or not permitted
		}
	}
	for i := range sets {
		half := uint32(kept >> (32 * i))
		sets[i].Effective &= half
		sets[i].Permitted &= half
		sets[i].Inheritable &= half
	}
	return unix.Capset(&header, &sets[0])
}
