package failing

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
)

// allocator is a function with a breakpoint.
type allocator struct {
	call     *failure.Call
	isGlibcs bool
}

// plantAllocators is for the program's entry point.
func (r *Run) plantAllocators(task tracer.Task) {
	// The loader maps each library below those that it searches first, and the program may lie on either side.
	files := slices.DeleteFunc(task.Mappings(), func(m tracer.Mapping) bool { return m.Offset != 0 || r.modules.Image(m.Path) == nil })
	slices.Reverse(files)
	rank := func(m tracer.Mapping) int {
		switch {
		case m.Path == r.program:
			return 0
		case strings.Contains(m.Path, "libspotfuzz-"):
			return 1
		case strings.HasPrefix(filepath.Base(m.Path), "ld"), strings.HasPrefix(filepath.Base(m.Path), "libc."):
			return 3
		}
		return 2
	}
	slices.SortStableFunc(files, func(a, b tracer.Mapping) int { return rank(a) - rank(b) })
	for _, f := range r.faults {
		for _, symbol := range f.Call.Symbols {
			for _, file := range files {
				image := r.modules.Image(file.Path)
				addr, isGlibcs := defined(image, symbol), filepath.Base(file.Path) == "libc.so.6"
				if own := r.linked.Functions[f.Call.Name]; own != 0 && file.Path == r.program {
					addr, isGlibcs = own, r.linked.IsGlibcs
				}
				if addr != 0 {
					addr += file.Start - image.Base()
					r.allocators[addr] = allocator{f.Call, isGlibcs}
					r.planted.Set(task, addr)
					break
				}
			}
		}
	}
}

func defined(image *elfimage.Image, name string) uint64 {
	for _, s := range image.Symbols() {
		if s.Name == name && s.Type == elf.STT_FUNC && !s.Private {
			return s.Addr
		}
	}
	return 0
}

// allocating is called at an allocator's entry.
func (r *Run) allocating(task tracer.Task, regs *tracer.Registers) {
	a, known := r.allocators[regs.Rip]
	if !known || !r.awaits(a.call) {
		r.planted.Lift(task, regs.Rip)
		return
	}
	returnsTo, _ := task.Word(regs.Rsp)
	from, cached := r.callers[returnsTo]
	if !cached {
		if from = r.callerOf(task, regs, false); from.isDirect {
			r.callers[returnsTo] = from
		}
	}
	if _, fails := r.judge(a.call, from, func() abi.Situation { return a.growth(task, regs) }); !fails {
		return
	}
	for i := range 3 {
		if a.call.Sizes>>i&1 != 0 {
			task.SetArgument(regs, i+1, abi.HugeSize)
		}
	}
	task.SetRegisters(regs)
}

// growth is as in the simulated kernel's failure/calls.c.
func (a allocator) growth(task tracer.Task, regs *tracer.Registers) abi.Situation {
	const flags, isMapped, word = 7, 2, 8
	size, room := regs.Rsi, uint64(0)
	if a.call.Sizes>>2 != 0 {
		size *= regs.Rdx
	}
	if header, ok := task.Word(regs.Rdi - word); ok && a.isGlibcs {
		room = header&^flags - word - (header&isMapped)/isMapped*word
	}
	if size > room {
		return abi.Grows
	}
	return 0
}
