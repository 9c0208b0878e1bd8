package evidence

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/base/proc"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/run/tracer"
)

// Call is one that a program makes into a library.
type Call struct {
	Symbol    string
	Processor *isa.Processor
	Proc      proc.Dir
	// Read and Mappings show the program's memory as it is now.
	Read     func(addr uint64, size int) []byte
	Mappings func() tracer.Mappings
	// Site is where it returns to.
	Site uint64
	// Words has the arguments: the integer registers, and then the stack.
	Words []uint64
	// Apart is the address for a result, where that is no argument.
	Apart uint64
	// IsInput reports whether a path is that of the program's input.
	IsInput func(path string) bool
	// Exports has the library's functions, by address.
	Exports map[uint64]string
}

// Word reads one. It is 0 where there is no memory.
func (c Call) Word(addr uint64) uint64 {
	word, _ := c.Processor.Number(c.Read(addr, int(c.Processor.Word)))
	return word
}

// Text reads a string as long as a path may be.
func (c Call) Text(addr uint64) string {
	text, _, _ := bytes.Cut(c.Read(addr, unix.PathMax), []byte{0})
	return string(text)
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
	image, err := elfimage.OpenAny(library)
	if err != nil {
		return err
	}
	if program, err := elfimage.OpenAny(p.Path); err == nil && !program.SameProcessor(image) || err != nil && !image.IsNative() {
		return fmt.Errorf("%s is no program for the processor of %s", p.Args[0], filepath.Base(library))
	}
	c := calls{tracing: new(tracing), library: library, sonames: image.Strings(elf.DT_SONAME), watch: watch, under: map[tracer.Task]underWay{}}
	if order, word := image.Format(); !image.IsNative() {
		return watchGuestCalls(p, input, c, isa.For(image.Machine(), order, word))
	}
	w := &nativeCalls{calls: c, points: tracer.Breakpoints{}}
	return w.outcome(w.trace(p, input, w))
}

// calls is what a run knows of the library, and of the calls into it.
type calls struct {
	*tracing
	library string
	sonames []string
	watch   CallWatcher

	// origin is where a guest has the library's address 0.
	origin  uint64
	code    tracer.Mapping
	exports map[uint64]string
	under   map[tracer.Task]underWay
	count   int
}

type underWay struct {
	site     uint64
	returned func(uint64)
}

func (*calls) started(tracer.Task)         {}
func (w *calls) executed(task tracer.Task) { delete(w.under, task) }

func (w *calls) outcome(err error) error {
	if err != nil && w.count == 0 {
		return err
	} else if w.exports == nil {
		return ErrNotLoaded
	}
	return nil
}

// libraryAt returns the file of a descriptor if that is the library, or nil.
func (w *calls) libraryAt(task tracer.Task, fd uint64) *elfimage.Image {
	path := task.Proc().Descriptor(fd)
	image, err := elfimage.OpenAny(path)
	if err != nil || !paths.Same(path, w.library) && filepath.Base(path) != filepath.Base(w.library) && (w.sonames == nil || !slices.Equal(image.Strings(elf.DT_SONAME), w.sonames)) {
		return nil
	}
	return image
}

func (w *calls) listExports(image *elfimage.Image, place func(addr uint64) uint64) {
	w.exports = map[uint64]string{}
	for _, s := range image.Exports() {
		if addr := place(s.Addr); w.isInLibrary(addr) && s.Type == elf.STT_FUNC && s.Name != "_init" && s.Name != "_fini" {
			if old := w.exports[addr]; old == "" || s.Name < old { // of a C++ constructor's symbols, that for a whole object is the first
				w.exports[addr] = s.Name
			}
		}
	}
}

func (w *calls) isInLibrary(addr uint64) bool { return w.code.Start <= addr && addr < w.code.End }

// begin completes a call that has the arguments from its registers, and reports it.
func (w *calls) begin(task tracer.Task, entry uint64, call Call, stack uint64) {
	w.count++
	w.beginParsing()
	for at := stack; len(call.Words) < uses.MaxArgs; at += call.Processor.Word {
		call.Words = append(call.Words, call.Word(at))
	}
	call.Symbol, call.Proc, call.IsInput, call.Exports = w.exports[entry], task.Proc(), w.isInput, w.exports
	w.under[task] = underWay{call.Site, w.watch(call)}
}

func (w *calls) finish(task tracer.Task, result uint64) {
	call := w.under[task]
	if delete(w.under, task); call.returned != nil {
		call.returned(result)
	}
}
