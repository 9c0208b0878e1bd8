package evidence

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/tracer"
)

// nativeCalls has a breakpoint at each exported function between calls, and during one only where that returns to.
type nativeCalls struct {
	calls
	entries tracer.Patch
	points  tracer.Breakpoints
}

// returned plants the breakpoints in the first process that maps the library.
func (w *nativeCalls) returned(task tracer.Task, regs tracer.Registers) {
	if w.count > 0 || !mapsFile(regs) || regs.Rdx&unix.PROT_EXEC == 0 {
		return
	}
	if image := w.libraryAt(task, regs.R8); image != nil {
		w.code = tracer.Mapping{Start: regs.Rax, End: regs.Rax + regs.Rsi}
		w.listExports(image, func(addr uint64) uint64 { return image.Offset(addr) - regs.R9 + regs.Rax })
		w.entries = w.points.Patch(task, slices.Collect(maps.Keys(w.exports)))
		_ = w.entries.Write(task, true) // it fails if the task is gone
	}
}

func (w *nativeCalls) trap(task tracer.Task) bool {
	regs := task.Registers()
	if !w.points.Hit(task, &regs) {
		return false
	}
	if w.exports[regs.Rip] != "" {
		w.enter(task, regs)
		return true
	}
	if w.points.Lift(task, regs.Rip); w.under[task].site == regs.Rip {
		w.finish(task, regs.Rax)
	}
	if w.count < maxCalls {
		_ = w.entries.Write(task, true)
	} else {
		task.Kill()
	}
	return true
}

func (w *nativeCalls) enter(task tracer.Task, regs tracer.Registers) {
	_ = w.entries.Write(task, false)
	call := Call{Processor: isa.AMD64, Read: task.Read, Mappings: task.Mappings, Words: []uint64{regs.Rdi, regs.Rsi, regs.Rdx, regs.Rcx, regs.R8, regs.R9}}
	if call.Site = call.Word(regs.Rsp); w.isInLibrary(call.Site) { // as it is for a constructor's call
		w.under[task] = underWay{site: call.Site}
	} else {
		w.begin(task, regs.Rip, call, regs.Rsp+8)
	}
	w.points.Set(task, call.Site)
}
