package evidence

import (
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/run/tracer"
)

// Function is one that gets the input as its arguments, in place of a program that reads it.
type Function struct {
	Path   string // of its file
	Offset uint64 // in the file
	// DataArg and SizeArg count from 1.
	DataArg, SizeArg int
	// StartInput is what the program is given, to get as far as the function.
	StartInput []byte
}

// longestArgument is half of the stack that a process starts with, at whose far end the input is put.
const longestArgument = 64 << 10

// awaitFunction puts a breakpoint on the function, if it lies in the region.
func (r *run) awaitFunction(task tracer.Task, g *region) {
	f := r.Function
	if f != nil && paths.Same(g.lib.Path, f.Path) && g.has(g.addr(f.Offset)) {
		r.entry = g.addr(f.Offset)
		g.points.Set(task, r.entry)
	}
}

// call hands the input to the function, at whose entry the task stands. The run ends when it returns.
func (r *run) call(task tracer.Task, regs tracer.Registers) {
	input, data := r.input[:min(len(r.input), longestArgument)], task.Mappings().At(regs.Rsp).Start
	task.Poke(data, input...)
	task.SetArgument(&regs, r.Function.DataArg, data)
	task.SetArgument(&regs, r.Function.SizeArg, uint64(len(input)))
	task.SetRegisters(&regs)
	r.entry = 0
	r.back, _ = task.Word(regs.Rsp)
	if caller := r.regionAt(r.back); caller != nil {
		caller.points.Set(task, r.back)
	}
	r.beginParsing()
	r.beginWatch(task)
}
