package rooted

import (
	"bytes"
	"debug/elf"
	_ "embed"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/tracer"
)

//go:embed wrapper/calls.def
var callsText string

// pathArgument is a line of calls.def.
type pathArgument struct {
	path, folder, follows, flags int
	reverses                     uint64
}

var pathArguments = func() map[uint64][]pathArgument {
	all := map[uint64][]pathArgument{}
	for line := range strings.Lines(callsText) {
		var number uint64
		var a pathArgument
		if _, err := fmt.Sscanf(line, "PATH(%d, %d, %d, %d, %d, %v)", &number, &a.path, &a.folder, &a.follows, &a.flags, &a.reverses); err == nil {
			all[number] = append(all[number], a)
		}
	}
	return all
}()

// Paths returns those that a task's system call takes, made absolute.
func Paths(task tracer.Task, r *tracer.Registers) (paths []string) {
	args := []uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
	for _, a := range pathArguments[r.Orig_rax] {
		path := task.Path(args[a.path])
		if !filepath.IsAbs(path) && a.folder >= 0 && int32(args[a.folder]) != unix.AT_FDCWD {
			path = task.Proc().Descriptor(args[a.folder]) + "/" + path
		}
		paths = append(paths, filepath.Clean(task.Proc().Absolute(path)))
	}
	return paths
}

// GivenPaths returns them as the program has written them.
func GivenPaths(task tracer.Task, r *tracer.Registers) (paths []string) {
	for _, a := range pathArguments[r.Orig_rax] {
		paths = append(paths, task.Path(*tracer.Arguments(r)[a.path]))
	}
	return paths
}

// Redirect changes the paths in the system calls of one traced run. A nil one changes none.
type Redirect struct {
	guest Guest
	// before has the registers of each task whose present call was changed.
	before map[tracer.Task]tracer.Registers
}

// Syscall is called as a task enters a system call, and as it leaves.
func (d *Redirect) Syscall(task tracer.Task) {
	if d == nil {
		return
	}
	r := task.Registers()
	if before, changed := d.before[task]; changed {
		delete(d.before, task)
		if isExec(before.Orig_rax) && r.Rax == 0 {
			return
		}
		before.Rax = r.Rax
		task.SetRegisters(&before)
		return
	}
	if pathArguments[r.Orig_rax] == nil && sizeAsked(&r) == 0 || !tracer.Entering(&r) {
		return
	}
	const redZone = 128
	c := call{Guest: d.guest, task: task, registers: r, view: fmt.Sprintf("/proc/%d/root", task), free: r.Rsp - redZone}
	c.limit()
	for _, a := range pathArguments[r.Orig_rax] {
		c.change(a)
	}
	if c.registers != r && !inLoader(task, r.Rip) {
		d.before[task] = r
		task.SetRegisters(&c.registers)
	}
}

func isExec(number uint64) bool { return number == unix.SYS_EXECVE || number == unix.SYS_EXECVEAT }

// inLoader reports a call of this machine's loader, which is finding QEMU's own libraries.
func inLoader(task tracer.Task, pc uint64) bool {
	const atBase, largestLoader = 7, 256 << 10
	for b, _ := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", task)); len(b) >= 16; b = b[16:] {
		if binary.LittleEndian.Uint64(b) == atBase {
			return pc-binary.LittleEndian.Uint64(b[8:]) < largestLoader
		}
	}
	return false
}

// call is a system call that is being changed.
type call struct {
	Guest
	task      tracer.Task
	registers tracer.Registers
	view      string
	free      uint64 // the stack below it is ours
}

func (c *call) argument(n int) *uint64 {
	r := &c.registers
	return []*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8}[n]
}

func (c *call) push(data []byte) uint64 {
	c.free = (c.free - uint64(len(data)) - 1) &^ 7
	c.task.Poke(c.free, append(data, 0)...)
	return c.free
}

func (c *call) change(a pathArgument) {
	path, folder := c.task.Path(*c.argument(a.path)), "cwd"
	if a.folder >= 0 && int32(*c.argument(a.folder)) != unix.AT_FDCWD {
		folder = fmt.Sprint("fd/", int32(*c.argument(a.folder)))
	}
	folder, _ = os.Readlink(fmt.Sprintf("/proc/%d/%s", c.task, folder))
	if path == "" || !filepath.IsAbs(path) && !filepath.IsAbs(folder) { // the kernel will say what is wrong
		return
	}
	follow := (a.follows != 0) != (*c.argument(a.flags)&a.reverses != 0)
	real := c.Root.resolve(c.view, folder, path, follow)
	if isExec(c.registers.Orig_rax) && c.execute(folder, path, real, a.path) {
		return
	}
	if real != path && (filepath.IsAbs(path) || real != filepath.Join(folder, path)) && c.Root != "/" {
		*c.argument(a.path) = c.push([]byte(real))
	}
}

// execute puts QEMU before a guest's program, or before the guest's interpreter of a script. It reports whether it did.
func (c *call) execute(folder, path, real string, pathArgument int) bool {
	var given []uint64
	for at := *c.argument(pathArgument + 1); ; at += 8 {
		word, _ := c.task.Word(at)
		if given = append(given, word); word == 0 {
			break
		}
	}
	if len(given) == 1 {
		given = []uint64{c.push(nil), 0}
	}
	name, rest := c.task.Path(given[0]), []string(nil)
	head := c.head(real)
	if line, isScript := bytes.CutPrefix(head, []byte("#!")); isScript {
		line, _, _ = bytes.Cut(line, []byte("\n"))
		text := strings.Trim(string(line), " \t")
		name, rest = text, []string{path}
		if i := strings.IndexAny(text, " \t"); i >= 0 {
			name, rest = text[:i], []string{strings.TrimLeft(text[i:], " \t"), path}
		}
		real = c.Root.resolve(c.view, folder, name, true)
		head = c.head(real)
	}
	const machineAt = 18
	if len(head) <= machineAt || !bytes.HasPrefix(head, []byte(elf.ELFMAG)) || elf.Machine(head[machineAt]) == elf.EM_X86_64 {
		return false
	}
	var words []uint64
	for _, text := range slices.Concat(c.QEMU, []string{"-0", name, real}, rest) {
		words = append(words, c.push([]byte(text)))
	}
	list, _ := binary.Append(nil, binary.LittleEndian, append(words, given[1:]...)) // they are numbers
	*c.argument(pathArgument), *c.argument(pathArgument + 1) = words[0], c.push(list)
	return true
}

// head is as much of an executable file's start as the kernel reads to tell its kind.
func (c *call) head(real string) []byte {
	if own, ok := strings.CutPrefix(real, "/proc/self/"); ok {
		real = fmt.Sprintf("/proc/%d/%s", c.task, own)
	}
	if info, err := os.Stat(c.view + real); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return nil
	}
	file, err := os.Open(c.view + real)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, 255)
	n, _ := file.Read(head)
	return head[:n]
}
