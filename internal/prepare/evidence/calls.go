package evidence

import (
	"debug/elf"
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/tracer"
)

// Call is one that a program makes into a library.
type Call struct {
	Task   tracer.Task
	Symbol string
	// Site is where it returns to.
	Site uint64
	// Words has the arguments: the integer registers, and then the stack.
	Words []uint64
	// IsInput reports whether a path is that of the program's input.
	IsInput func(path string) bool
	// Exports has the library's functions, by address.
	Exports map[uint64]string
}

// CallWatcher is told of a call while its task stands at the entry. It returns what to tell of the result.
type CallWatcher func(Call) (returned func(result uint64))

// maxCalls is enough to show each loop of a client many times over.
const maxCalls = 3000

// ErrNotLoaded is for a program that never loads the library.
var ErrNotLoaded = errors.New("it does not load the library")

// WatchCalls runs a program, and reports the calls that it makes into a library, or into another build of it.
// Those that the library makes itself, or that a callback makes, are left out.
func WatchCalls(p exec.Program, input []byte, library string, watch CallWatcher) error {
	image, err := elfimage.Open(library)
	if err != nil {
		return err
	}
	w := &callWatch{tracing: new(tracing), library: library, sonames: image.Strings(elf.DT_SONAME), watch: watch, points: tracer.Breakpoints{}, under: map[tracer.Task]underWay{}}
	if err := w.trace(p, input, w); err != nil && w.count == 0 {
		return err
	}
	if w.exports == nil {
		return ErrNotLoaded
	}
	return nil
}

// callWatch has a breakpoint at each exported function between calls, and during one only where that returns to.
type callWatch struct {
	*tracing
	library string
	sonames []string
	watch   CallWatcher

	code    tracer.Mapping
	exports map[uint64]string
	entries tracer.Patch
	points  tracer.Breakpoints
	under   map[tracer.Task]underWay
	count   int
}

type underWay struct {
	site     uint64
	returned func(uint64)
}

func (*callWatch) started(tracer.Task)         {}
func (w *callWatch) executed(task tracer.Task) { delete(w.under, task) }

// returned plants the breakpoints in the first process that maps the library.
func (w *callWatch) returned(task tracer.Task, regs tracer.Registers) {
	if w.count > 0 || !mapsFile(regs) || regs.Rdx&unix.PROT_EXEC == 0 {
		return
	}
	path := task.Proc().Descriptor(regs.R8)
	image, err := elfimage.Open(path)
	if err != nil || !paths.Same(path, w.library) && filepath.Base(path) != filepath.Base(w.library) && (w.sonames == nil || !slices.Equal(image.Strings(elf.DT_SONAME), w.sonames)) {
		return
	}
	w.code, w.exports = tracer.Mapping{Start: regs.Rax, End: regs.Rax + regs.Rsi}, map[uint64]string{}
	var addrs []uint64
	for _, s := range image.Exports() {
		if addr := image.Offset(s.Addr) - regs.R9 + regs.Rax; w.isInLibrary(addr) && s.Type == elf.STT_FUNC && s.Name != "_init" && s.Name != "_fini" {
			if old := w.exports[addr]; old == "" || s.Name < old { // of a C++ constructor's symbols, that for a whole object is the first
				w.exports[addr] = s.Name
			}
			addrs = append(addrs, addr)
		}
	}
	w.entries = w.points.Patch(task, addrs)
	_ = w.entries.Write(task, true) // it fails if the task is gone
}

func (w *callWatch) isInLibrary(addr uint64) bool { return w.code.Start <= addr && addr < w.code.End }

func (w *callWatch) trap(task tracer.Task) bool {
	regs := task.Registers()
	if !w.points.Hit(task, &regs) {
		return false
	}
	if w.exports[regs.Rip] != "" {
		w.enter(task, regs)
		return true
	}
	w.points.Lift(task, regs.Rip)
	if call := w.under[task]; call.site == regs.Rip {
		if delete(w.under, task); call.returned != nil {
			call.returned(regs.Rax)
		}
	}
	if w.count < maxCalls {
		_ = w.entries.Write(task, true)
	} else {
		task.Kill()
	}
	return true
}

func (w *callWatch) enter(task tracer.Task, regs tracer.Registers) {
	const stackWords = 10 // with the registers, as many as a list can pass
	_ = w.entries.Write(task, false)
	words, _ := tracer.Value[[1 + stackWords]uint64](task, regs.Rsp)
	call := underWay{site: words[0]}
	if !w.isInLibrary(call.site) { // as it is for a constructor's call
		w.count++
		w.beginParsing()
		args := append([]uint64{regs.Rdi, regs.Rsi, regs.Rdx, regs.Rcx, regs.R8, regs.R9}, words[1:]...)
		call.returned = w.watch(Call{task, w.exports[regs.Rip], call.site, args, w.isInput, w.exports})
	}
	w.under[task] = call
	w.points.Set(task, call.site)
}
