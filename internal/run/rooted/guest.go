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
}

// Words are what comes between the wrapper and the program's path. More are options for the first program alone.
func (g Guest) Words(more ...string) []string {
	return slices.Concat([]string{string(g.Root), strconv.Itoa(len(g.QEMU))}, g.QEMU, more)
}

// Untraced makes options start the program under QEMU and the wrapper.
func (g Guest) Untraced(o launch.Options) (launch.Options, error) {
	file, err := wrapperFile()
	o, _ = g.Traced(o)
	files := map[int]*os.File{wrapperFD: file}
	maps.Copy(files, o.Files)
	o.Wrapper, o.Files = slices.Concat([]string{launch.DescriptorPath(wrapperFD)}, g.Words()), files
	return o, err
}

// Traced makes options start the program under QEMU. The tracer must show each system call to the Redirect.
func (g Guest) Traced(o launch.Options) (launch.Options, *Redirect) {
	if o.Wrapper = g.QEMU; g.Root != "/" {
		o.Covered = append(slices.Clip(o.Covered), string(g.Root))
	}
	return o, &Redirect{g, map[tracer.Task]tracer.Registers{}}
}
