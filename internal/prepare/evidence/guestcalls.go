package evidence

import (
	"fmt"
	"maps"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/guest"
)

// guestCalls is one run of a program of another processor. A breakpoint that is written into a guest's code cannot be lifted,
// since QEMU keeps its translation. But QEMU can log each arrival at some addresses, which it must be given at the start.
// So the first run finds the library's functions, the second those that are called and from where, and the third is reported.
type guestCalls struct {
	calls
	*guest.Watch
	convention abi.Processor
	// next has the addresses for the run after this one.
	next map[uint64]bool
}

func watchGuestCalls(p exec.Program, input []byte, like calls, processor *isa.Processor) error {
	const runs = 3
	qemu, err := emulator.Find(p)
	if err != nil {
		return err
	}
	var addrs []uint64
	for run := 1; run <= runs; run++ {
		w := &guestCalls{like, guest.NewWatch(processor), qemu.Guest(abi.Fast).Processor, map[uint64]bool{}}
		if w.tracing = (&tracing{emulates: true, qemuOptions: guest.OptionsFor(addrs), stopped: w.stopped}); run < runs {
			w.watch = nil
		}
		if err := w.outcome(w.trace(p, input, w)); err != nil {
			return err
		}
		if run == 1 {
			addrs, like.origin = slices.Sorted(maps.Keys(w.exports)), w.origin
		} else if addrs = slices.Sorted(maps.Keys(w.next)); w.origin != like.origin {
			return fmt.Errorf("%s loads the library at another address in each run, so its calls cannot be followed under QEMU; use --header or --call", p.Args[0])
		}
		if len(addrs) == 0 {
			break
		}
	}
	return nil
}

func (*guestCalls) trap(tracer.Task) bool { return false }

// returned takes the first mapping of the library for its place.
func (w *guestCalls) returned(task tracer.Task, regs tracer.Registers) {
	if w.exports != nil || !mapsFile(regs) || regs.R9 != 0 || !w.Runs(task) {
		return
	}
	if image := w.libraryAt(task, regs.R8); image != nil {
		first, last := image.Loads()[0], image.Loads()[len(image.Loads())-1]
		w.origin = regs.Rax - w.Base(task) - (first.Vaddr - first.Off)
		w.code = tracer.Mapping{Start: w.origin + first.Vaddr, End: w.origin + last.Vaddr + last.Memsz}
		w.listExports(image, func(addr uint64) uint64 { return w.origin + addr })
	}
}

func (w *guestCalls) stopped(e tracer.Event) {
	if e.Gone() || !e.InSyscall() {
		w.Note(e)
		return
	}
	regs := e.Task.Registers()
	event := w.Syscall(e.Task, &regs)
	switch call, isUnderWay := w.under[e.Task]; {
	case event.Kind != guest.Arrived:
	case isUnderWay && event.Addr == call.site:
		w.finish(e.Task, w.Registers(e.Task)[w.convention.Result])
	case !isUnderWay && w.exports[event.Addr] != "":
		w.enter(e.Task, event.Addr)
	}
	if w.count >= maxCalls {
		e.Task.Kill()
	}
}

func (w *guestCalls) enter(task tracer.Task, addr uint64) {
	p, regs := w.Processor, w.Registers(task)
	call := Call{
		Processor: p, Read: func(addr uint64, size int) []byte { return w.Read(task, addr, size) },
		Mappings: func() tracer.Mappings { return w.Space(task, nil).Mappings },
	}
	if call.Site = call.Word(regs[p.SP]); p.Link != isa.None {
		call.Site, _ = p.Split(regs[p.Link])
	}
	if w.isInLibrary(call.Site) {
		return
	}
	if w.next[addr], w.next[call.Site] = true, true; w.watch == nil {
		w.count++
		return
	}
	for _, r := range w.convention.Arguments[:w.convention.ArgumentCount] {
		call.Words = append(call.Words, regs[r])
	}
	if p == isa.ARM64 {
		const forResult = 8
		call.Apart = regs[forResult]
	}
	w.begin(task, addr, call, regs[p.SP]+uint64(w.convention.StackArguments))
}
