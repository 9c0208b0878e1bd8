package parallel

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Cores is the user's say in which cores are taken. The zero value leaves the choice to ClaimCores.
type Cores struct {
	None  bool // nothing is pinned
	Fixed []int
}

// ParseCores reads "auto", "none", or the first of n cores in a row.
func ParseCores(text string, n int) (Cores, error) {
	if text == "auto" || text == "none" {
		return Cores{None: text == "none"}, nil
	}
	first, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return Cores{}, fmt.Errorf("%q is not a core's number, auto or none", text)
	}
	var c Cores
	allowed := AllowedCores()
	for core := int(first); core < int(first)+n; core++ {
		if !slices.Contains(allowed, core) {
			return c, fmt.Errorf("core %d is not one that this process may use, which are %v", core, allowed)
		}
		c.Fixed = append(c.Fixed, core)
	}
	return c, nil
}

// AllowedCores lists those that this process may use.
func AllowedCores() (cores []int) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed) // with none known, nothing is pinned
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}

// ClaimCores picks up to n cores, among those that we may use, to which no other
// process is bound. A fuzzer and its program hand over twice as fast on one core.
func ClaimCores(wish Cores, n int) (cores []int, release func()) {
	var locks []*os.File
	release = func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	candidates := AllowedCores()
	// Whoever gave us no more cores than workers has done the choosing.
	chosen := wish.Fixed != nil || len(candidates) <= n
	switch {
	case wish.None:
		return nil, release
	case wish.Fixed != nil:
		candidates = wish.Fixed
	case !chosen:
		taken := boundCores()
		candidates = idlestFirst(slices.DeleteFunc(candidates, func(core int) bool { return taken[core] }), n)
	}
	for _, core := range candidates {
		if len(cores) == n {
			break
		}
		// Campaigns that start together are not yet bound, so they also lock the core's folder.
		if lock, err := os.Open(fmt.Sprintf("/sys/devices/system/cpu/cpu%d", core)); err == nil {
			locks = append(locks, lock)
			if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK && !chosen {
				continue
			}
		}
		cores = append(cores, core)
	}
	return cores, release
}

// settleTime is several ticks of the kernel's load balancer.
const settleTime = 40 * time.Millisecond

// idlestFirst moves to the front the cores on which the kernel puts n busy threads.
// A container sees neither the processes nor the locks of another, but the kernel
// sees their load, even that of one that is choosing at the same moment.
func idlestFirst(cores []int, n int) []int {
	if len(cores) <= n {
		return cores
	}
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	settled, deadline := make([]uint32, n), time.Now().Add(settleTime)
	var group sync.WaitGroup
	for i := range settled {
		group.Go(func() {
			runtime.LockOSThread()             // never unlocked, so that the thread ends with its affinity
			_ = unix.SchedSetaffinity(0, &set) // only the order depends on it
			for time.Now().Before(deadline) {
				_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&settled[i])), 0, 0)
			}
		})
	}
	group.Wait()
	rank := func(core int) int { return slices.Index(settled, uint32(core)) }
	slices.SortStableFunc(cores, func(a, b int) int { return cmp.Compare(rank(b), rank(a)) })
	return cores
}

// boundCores finds the cores that some process has to itself, by the rule that AFL++ uses.
func boundCores() map[int]bool {
	bound := map[int]bool{}
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		// Kernel threads, which have no memory, are bound to every core.
		if err != nil || !strings.Contains(string(data), "\nVmSize:") {
			continue
		}
		_, list, _ := strings.Cut(string(data), "\nCpus_allowed_list:\t")
		list, _, _ = strings.Cut(list, "\n")
		if core, err := strconv.Atoi(list); err == nil {
			bound[core] = true
		}
	}
	return bound
}
