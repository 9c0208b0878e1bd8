package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// A pen is the network namespace that one contained program started in. A process
// can leave the program's group, as a daemon does, but it stays in the pen. Holding
// the file keeps the namespace's number from passing to another.
type pen struct{ file *os.File }

// penOf returns an empty pen if the process is gone, or has no namespace of its own.
func penOf(pid int) pen {
	file, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return pen{}
	}
	if p := (pen{file}); !p.holds("/proc/self") {
		return p
	}
	_ = file.Close()
	return pen{}
}

// holds takes a process's folder in /proc.
func (p pen) holds(process string) bool {
	ours, err := p.file.Stat()
	theirs, otherErr := os.Stat(process + "/ns/net")
	return err == nil && otherErr == nil && os.SameFile(ours, theirs)
}

func (p pen) members() (pids []int) {
	if p.file == nil {
		return nil
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, process := range processes {
		if p.holds(process) {
			pid, _ := strconv.Atoi(filepath.Base(process))
			pids = append(pids, pid)
		}
	}
	return pids
}

// empty kills every process in the pen, and lets go of it.
func (p pen) empty() {
	if p.file == nil {
		return
	}
	defer p.file.Close()
	// One may fork between the listing and its death.
	for killed, more := map[int]bool{}, true; more; {
		more = false
		for _, pid := range p.members() {
			if !killed[pid] {
				_ = unix.Kill(pid, unix.SIGKILL) // it may be gone already
				killed[pid], more = true, true
			}
		}
	}
}
