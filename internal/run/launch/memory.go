package launch

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"spotfuzz/internal/base/proc"
)

// Without -m, a program is limited in the memory that it really uses, and not in
// address space, of which many runtimes reserve terabytes. At the limit it is
// killed. No allocation fails, so it has no occasion to abort or to follow a null pointer.
const (
	// generousMemory is twice libFuzzer's limit.
	generousMemory = 4 << 30
	// A program touches some 2 GiB a second, and so gets 100 MiB further between two looks.
	lookEvery = 50 * time.Millisecond
	// A look is at the machine as a whole. Processes are counted when its use
	// has grown by this part of the limit, or after so many looks.
	growthShare, mostLooks = 16, 100
)

// machineMemory is less than the machine has if we are in a control group with a limit, as in a container.
func machineMemory() int64 {
	total := kilobytes(proc.Root, "meminfo", "MemTotal")
	for line := range strings.Lines(proc.Self.Text("cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(line, ":")
		root, name := "/sys/fs/cgroup", "memory.max"
		if controllers == "memory" {
			root, name = "/sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		for dir := filepath.Join(root, group); strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			if limit, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64); err == nil {
				total = min(total, limit)
			}
		}
	}
	return total
}

// kilobytes adds up some lines of a file in /proc, and returns bytes.
func kilobytes(dir proc.Dir, file string, keys ...string) (sum int64) {
	text := dir.Text(file)
	for _, key := range keys {
		n, _ := strconv.ParseInt(strings.TrimSuffix(proc.Field(text, key), " kB"), 10, 64) // a process that is gone has none
		sum += n << 10
	}
	return sum
}

// limited has the processes that a default limit applies to. Each counts with all that it has started.
var limited struct {
	sync.Mutex
	all      map[*Process]bool
	limit    int64 // in bytes
	watching bool
	lastKill time.Time

	warn, warnOfSpace sync.Once
}

func (p *Process) limitMemory() {
	limited.Lock()
	defer limited.Unlock()
	if limited.limit == 0 {
		limited.limit = min(generousMemory, machineMemory()/2)
	}
	if !limited.watching {
		limited.all, limited.watching = map[*Process]bool{}, true
		go watchMemory()
	}
	limited.all[p] = true
}

func (p *Process) unlimitMemory() {
	limited.Lock()
	defer limited.Unlock()
	delete(limited.all, p)
}

// killedForMemory reports whether a SIGKILL that is seen now may be ours. It takes a while to free gigabytes.
func killedForMemory() bool {
	limited.Lock()
	defer limited.Unlock()
	return time.Since(limited.lastKill) < 5*time.Second
}

func watchMemory() {
	var least int64 // since the last count
	for looks := 0; ; looks++ {
		time.Sleep(lookEvery)
		limited.Lock()
		limit := limited.limit
		limited.Unlock()
		used := kilobytes(proc.Root, "meminfo", "AnonPages", "Shmem", "PageTables")
		if least = min(least, used); used-least < limit/growthShare && looks < mostLooks {
			continue
		}
		least, looks = used, 0
		limited.Lock()
		all := slices.Collect(maps.Keys(limited.all))
		limited.watching = len(all) > 0
		limited.Unlock()
		if len(all) == 0 {
			return
		}
		enforceMemory(all, limit)
	}
}

// enforceMemory also ends the largest program when several, each within the limit, have together used up the machine.
func enforceMemory(all []*Process, limit int64) {
	families, sizes := map[*Process][]int{}, map[*Process]int64{}
	largest := all[0]
	for _, pid := range proc.All() {
		stat := proc.Stat(pid)
		resident := int64(stat.ResidentMemory()) // with shared pages, and those of files
		if resident == 0 {
			continue
		}
		if i := slices.IndexFunc(all, func(p *Process) bool { return p.Pid == stat.Session || resident > limit>>10 && p.hasStray(pid) }); i >= 0 {
			p := all[i]
			families[p], sizes[p] = append(families[p], pid), sizes[p]+resident
			if sizes[p] > sizes[largest] {
				largest = p
			}
		}
	}
	scarce := kilobytes(proc.Root, "meminfo", "MemAvailable") < limit/4
	for p, pids := range families {
		allowed := limit
		if scarce && p == largest {
			allowed /= 4
		}
		p.enforceSpace(pids, limit)
		if p.hasMemoryLimit && sizes[p] > allowed && ownMemory(pids) > allowed {
			limited.Lock()
			limited.lastKill = time.Now()
			limited.Unlock()
			p.KillAll()
			limited.warn.Do(func() {
				Warn(fmt.Sprintf("the program was ended for using over %d MiB of memory, which counts as a hang and not as a crash; -m sets another limit", allowed>>20))
			})
		}
	}
}

// ownMemory counts once what forks share, which takes a walk through their page tables.
func ownMemory(pids []int) (sum int64) {
	for _, pid := range pids {
		size := kilobytes(proc.Of(pid), "smaps_rollup", "Pss_Anon", "Pss_Shmem", "SwapPss")
		if size == 0 { // it may be closed to us
			size = kilobytes(proc.Of(pid), "status", "RssAnon", "RssShmem")
		}
		sum += size
	}
	return sum
}

// hasStray reports whether a process that has left the session is still in the pen.
func (p *Process) hasStray(pid int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pen != pen{} && p.pen.holds(proc.Of(pid))
}
