// Package proc reads what /proc says of a process or a thread. That may end at any
// moment, so a failed read is no error and gives an empty value.
package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"
)

// Dir is the folder of a process or a thread.
type Dir string

// Root holds the machine's own files, such as meminfo, and Self is our folder.
const Root, Self Dir = "/proc", "/proc/self"

// All lists the machine's processes.
func All() (pids []int) {
	all, _ := procfs.AllProcs()
	for _, process := range all {
		pids = append(pids, process.PID)
	}
	return pids
}

// Of takes the id of a process or a thread.
func Of(id int) Dir { return Dir(fmt.Sprint("/proc/", id)) }

// Path is that of a file in the folder.
func (d Dir) Path(name string) string { return string(d) + "/" + name }

// Text reads a file.
func (d Dir) Text(name string) string {
	data, _ := os.ReadFile(d.Path(name))
	return string(data)
}

// Link says where a link such as "exe" leads.
func (d Dir) Link(name string) string {
	path, _ := os.Readlink(d.Path(name))
	return path
}

// Descriptor names what a system call's argument is open on: a path, or a name such as "socket:[7]".
func (d Dir) Descriptor(fd uint64) string { return d.Link(fmt.Sprint("fd/", int32(fd))) }

// Absolute resolves a path against the working folder.
func (d Dir) Absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.Link("cwd"), path)
}

// Memory returns as many of the size bytes at addr as are readable.
func (d Dir) Memory(addr uint64, size int) []byte {
	file, _ := os.Open(d.Path("mem")) // a nil file reads nothing
	defer file.Close()
	data := make([]byte, size)
	n, _ := file.ReadAt(data, int64(addr))
	return data[:n]
}

// Threads lists those of the process.
func (d Dir) Threads() (threads []Dir) {
	entries, _ := os.ReadDir(d.Path("task"))
	for _, entry := range entries {
		threads = append(threads, Dir(d.Path("task/"+entry.Name())))
	}
	return threads
}

// Field returns the value on a "key: value" line of a file such as status.
func Field(text, key string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+key+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// Stat reads a process's stat file.
func Stat(pid int) (stat procfs.ProcStat) {
	if process, err := procfs.NewProc(pid); err == nil {
		stat, _ = process.Stat()
	}
	return stat
}
