package ptrace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
)

// command is how a parent gives each run its own arguments and variables. As on the simulated kernel, the parent
// stops where its loader has finished, and each run gets a first stack below the one that the loader saw.
type command struct {
	// stop is that place. No system call shows it, so one is planted there.
	stop     uint64
	replaced []byte
	vector   []byte   // the auxiliary one
	bare     []string // the parent's environment
	layout   layout
}

// layout is Linux's struct prctl_mm_map.
type layout struct {
	Code, Data, Heap       span
	Stack                  uint64
	Arguments, Environment span
	Vector                 uint64
	VectorSize, Program    int32
}

type span struct{ Start, End uint64 }

const wordSize = 8

// planCommands is called at the stop after exec.
func planCommands(task tracer.Task) (*command, error) {
	const atBase, atEntry = 7, 9
	var files [3][]byte
	for i, name := range []string{"auxv", "environ", "stat"} {
		var err error
		if files[i], err = os.ReadFile(fmt.Sprintf("/proc/%d/%s", task, name)); err != nil {
			return nil, err
		}
	}
	c := &command{vector: files[0], bare: strings.Split(strings.TrimSuffix(string(files[1]), "\x00"), "\x00"), layout: layoutIn(files[2])}
	entries := map[uint64]uint64{}
	for rest := c.vector; len(rest) >= 2*wordSize; rest = rest[2*wordSize:] {
		entries[binary.LittleEndian.Uint64(rest)] = binary.LittleEndian.Uint64(rest[wordSize:])
	}
	if c.stop = entries[atEntry]; c.stop == 0 {
		return nil, errors.New("cannot find the program's entry point")
	}
	// glibc's loader opens with a call that does all but run the constructors, perhaps after an endbr64.
	const opening, callSize, reach = "\x48\x89\xe7\xe8", 8, 12
	rip := task.Registers().Rip
	if at := bytes.Index(task.Read(rip, reach), []byte(opening)); at >= 0 && entries[atBase] != 0 {
		c.stop = rip + uint64(at) + callSize
	}
	c.replaced = task.Read(c.stop, len(tracer.SyscallCode))
	task.Poke(c.stop, tracer.SyscallCode...)
	return c, nil
}

// layoutIn reads the bounds of code and data from /proc/PID/stat, whose fields proc(5) numbers.
func layoutIn(stat []byte) layout {
	const firstAfterName = 3
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	field := func(number int) (value uint64) {
		if number-firstAfterName < len(fields) {
			value, _ = strconv.ParseUint(fields[number-firstAfterName], 10, 64) // the kernel refuses a layout with a 0
		}
		return value
	}
	return layout{Code: span{field(26), field(27)}, Data: span{field(45), field(46)}, Heap: span{Start: field(47)}, Stack: field(28), Program: -1}
}

// reached reports whether the system call that ends at rip is the planted one.
func (c *command) reached(rip uint64) bool {
	return c != nil && rip == c.stop+uint64(len(tracer.SyscallCode))
}

// give is for a child that has yet to run.
func (c *command) give(child tracer.Task, args, env []string) {
	texts := launch.AppendTexts(launch.AppendTexts(nil, args), env)
	r, layout := child.Registers(), c.layout
	at := r.Rsp - uint64(len(texts))
	stack := binary.LittleEndian.AppendUint64(nil, uint64(len(args)))
	point := func(list []string) span {
		start := at
		for _, text := range list {
			stack, at = binary.LittleEndian.AppendUint64(stack, at), at+uint64(len(text))+1
		}
		stack = binary.LittleEndian.AppendUint64(stack, 0)
		return span{start, at}
	}
	layout.Arguments = point(args)
	layout.Environment = point(env)
	stack = append(stack, c.vector...)
	r.Rsp = (layout.Arguments.Start - uint64(len(stack))) &^ (2*wordSize - 1)

	// The kernel is told, for /proc/self/cmdline and environ. It must be told the heap's end too.
	layout.Heap.End = child.Syscall(unix.SYS_BRK, 0)
	told, _ := binary.Append(nil, binary.LittleEndian, layout) // its size is fixed
	child.Poke(layout.Arguments.Start, texts...)
	child.Poke(r.Rsp-uint64(len(told)), append(told, stack...)...)
	child.Syscall(unix.SYS_PRCTL, unix.PR_SET_MM, unix.PR_SET_MM_MAP, r.Rsp-uint64(len(told)), uint64(len(told)), 0)
	child.SetRegisters(&r)
}
