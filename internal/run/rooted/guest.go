package rooted

import (
	_ "embed"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"

	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
)

//go:generate go run spotfuzz/internal/dev/cbuild agent wrapper.elf wrapper/wrapper.c -s

// Wrapper is a static program that does Redirect's work with no spotfuzz. Guest.Words are its arguments.
//
//go:embed wrapper.elf
var Wrapper []byte

var wrapperFile = sync.OnceValues(func() (*os.File, error) { return launch.SealedFile("spotfuzz-rooted", Wrapper) })

const wrapperFD = 184

// Guest says how another processor's programs are run.
type Guest struct {
	// Root is "/" if there is none.
	Root Root
	// QEMU is its path and its options.
	QEMU []string
	// MemoryMB, if not 0, is how much each guest may map for writing.
	MemoryMB int
}

// Words are the wrapper's arguments for a command that starts QEMU.
func (g Guest) Words(command []string) []string {
	return slices.Concat([]string{string(g.Root), strconv.Itoa(g.MemoryMB), strconv.Itoa(len(g.QEMU))}, g.QEMU, command)
}

// Untraced makes options start the program under the wrapper, and under QEMU unless they have a command that is one.
func (g Guest) Untraced(o launch.Options) (launch.Options, error) {
	file, err := wrapperFile()
	command, files := o.Wrapper, map[int]*os.File{wrapperFD: file}
	if o, _ = g.Traced(o); command == nil {
		command = g.QEMU
	}
	maps.Copy(files, o.Files)
	o.Wrapper, o.Files = slices.Concat([]string{launch.DescriptorPath(wrapperFD)}, g.Words(command)), files
	return o, err
}

// Traced makes options start the program under QEMU. The tracer must show each system call to the Redirect.
func (g Guest) Traced(o launch.Options) (launch.Options, *Redirect) {
	if o.Wrapper = g.QEMU; g.Root != "/" {
		o.Covered = append(slices.Clip(o.Covered), string(g.Root))
	}
	return o, &Redirect{g, map[tracer.Task]tracer.Registers{}}
}
