package launch

import (
	"os"
	"slices"
	"strings"

	"spotfuzz/internal/base/proc"

	"golang.org/x/sys/unix"
)

// A pen finds all of a run's processes: it is the network namespace that the run started in. A process
// can leave the program's group, as a daemon does, but it stays in the pen. Holding
// the file keeps the namespace's number from passing to another.
//
// Without a namespace, the pen holds every process that inherited a setting which no other has.
type pen struct {
	file    *os.File
	setting string
}

// penOf returns an empty pen if the process is gone, or has no namespace of its own.
func penOf(pid int) pen {
	file, err := os.Open(proc.Of(pid).Path("ns/net"))
	if err != nil {
		return pen{}
	}
	if p := (pen{file: file}); !p.holds(proc.Self) {
		return p
	}
	_ = file.Close()
	return pen{}
}

func (p pen) holds(process proc.Dir) bool {
	if p.file == nil {
		return slices.Contains(strings.Split(process.Text("environ"), "\x00"), p.setting)
	}
	ours, err := p.file.Stat()
	theirs, otherErr := os.Stat(process.Path("ns/net"))
	return err == nil && otherErr == nil && os.SameFile(ours, theirs)
}

// members lists the processes in the pen. Strangers has those known to be outside it, and gains more.
func (p pen) members(strangers map[int]bool) (pids []int) {
	// A daemon's parent may fork and end between the listing and the look at it, so
	// nobody is there only once a listing has brought no new process.
	for isNew := p != (pen{}); isNew && len(pids) == 0; {
		isNew = false
		for _, pid := range proc.All() {
			switch {
			case strangers[pid]:
			case p.holds(proc.Of(pid)):
				pids = append(pids, pid)
			default:
				strangers[pid], isNew = true, true
			}
		}
	}
	return pids
}

// empty kills every process in the pen, and lets go of it.
func (p pen) empty() {
	defer p.file.Close() // there may be none
	// One may fork between the listing and its death.
	for killed, more := map[int]bool{}, true; more; {
		more = false
		for _, pid := range p.members(map[int]bool{}) {
			if !killed[pid] {
				_ = unix.Kill(pid, unix.SIGKILL) // it may be gone already
				killed[pid], more = true, true
			}
		}
	}
}
