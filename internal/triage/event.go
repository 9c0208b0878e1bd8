package triage

import (
	"encoding/binary"
	"slices"

	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// blockHistory has the stacks of one block's malloc and free.
type blockHistory struct{ allocated, freed []unwind.Frame }

// programState undoes the call of the checker, and gives the registers and the
// stack as the original would have had them.
func programState(space *unwind.Space, report *abi.CheckReport) (tracer.Registers, []unwind.Frame) {
	r := space.Task.Registers()
	saved, framed := tracer.Value[abi.CheckFrame](space.Task, report.Frame)
	if !framed { // it is in the allocator's library
		return r, slices.DeleteFunc(space.Stack(&r).Frames, func(f unwind.Frame) bool { return f.Module == abi.CheckLibrary })
	}
	for i, register := range []*uint64{&r.Rax, &r.Rcx, &r.Rdx, &r.Rbx, &r.Rsp, &r.Rbp, &r.Rsi, &r.Rdi, &r.R8, &r.R9, &r.R10, &r.R11, &r.R12, &r.R13, &r.R14, &r.R15} {
		*register = saved.Registers[i]
	}
	r.Rsp = report.Frame + uint64(binary.Size(saved)) - 8 + uint64(report.Pushed)
	r.Rip, r.Eflags = saved.Resume-1, saved.Flags
	frames := space.Stack(&r).Frames
	// At a function's boundary the place is a call's last byte, and is shown as in any caller.
	const atBoundary = 8
	if top := &frames[0]; report.Pushed == atBoundary && top.Addr != top.Start {
		top.PC++
	}
	return r, frames
}

// onEvent notes a block's history, or describes an error.
func onEvent(space *unwind.Space, report *abi.CheckReport, history map[uint32]blockHistory) *Crash {
	r, frames := programState(space, report)
	block := history[report.Serial]
	switch report.Event {
	case abi.EventAllocated:
		history[report.Serial] = blockHistory{frames, block.freed}
		return nil
	case abi.EventFreed:
		history[report.Serial] = blockHistory{block.allocated, frames}
		return nil
	}
	c := &Crash{Registers: registerMap(&r), Stack: framesOf(frames), checked: true}
	if c.setAccess(report); c.Access != "" {
		if top := frames[0]; top.PC == top.Addr {
			in := decodeBytes(top.Code(), top.Addr)
			c.Instruction, c.Value, c.compared = in.text(top.Addr), in.stored(&r), comparedWith(top)
		}
	}
	if report.Event == abi.EventFrameOverrun {
		c.overranFrame(frames, report.Addr)
		return c
	}
	c.misusedHeap(report, frames, block)
	return c
}

func (c *Crash) setAccess(report *abi.CheckReport) {
	if report.Access != 0 {
		c.Access, c.Address, c.Size = read, new(Address(report.Addr)), report.Width
	}
	if report.Access&abi.AccessWrites != 0 {
		c.Access = write
	}
}

func (c *Crash) misusedHeap(report *abi.CheckReport, frames []unwind.Frame, block blockHistory) {
	c.Class, c.Heap = HeapMisuse, heapOf(report, block.allocated, block.freed)
	site := placeOf(culprit(frames, false))
	if report.Access == 0 { // the allocator has seen it
		site = placeOf(pastWrappers(frames))
	}
	c.identify(c.Heap.Misuse, site)
}

// overranFrame names a write as the stack protector's own abort is named, so that the two are one bug.
func (c *Crash) overranFrame(frames []unwind.Frame, addr uint64) {
	owner := ownerOf(frames, addr)
	if c.Access == write {
		c.smashed(frames[max(owner, 0)])
		return
	}
	c.Class = StackOverread
	c.identify(string(c.Class), placeOf(culprit(frames, false)))
}
