package evidence

import (
	"debug/elf"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/run/tracer"
)

// code is one file's instructions, and which of them have been reached. Places
// in it are offsets in the file.
type code struct {
	path string
	// reached has every place that gets a breakpoint, and whether one was hit there.
	reached map[uint64]bool
	hooks   map[uint64]hook
}

// hook is a place at which the run steps in, whichever libraries are watched.
type hook uint8

const (
	noHook hook = iota
	atExit
	atLoader
)

var hookNames = map[string]hook{"exit": atExit, "dlopen": atLoader, "dlclose": atLoader}

// inspect finds the file's functions and hooks. It returns the size of its
// code, or 0 if the file is no shared library.
func (c *code) inspect() (size int) {
	image, err := elfimage.Open(c.path)
	if err != nil || !image.IsLibrary() {
		return 0
	}
	c.reached, c.hooks = map[uint64]bool{}, map[uint64]hook{}
	text := image.Text()
	add := func(addr uint64, h hook) {
		if !slices.ContainsFunc(text, func(r elfimage.Range) bool { return r.Has(addr) }) {
			return
		}
		offset := image.Offset(addr)
		c.reached[offset] = false
		if h != noHook {
			c.hooks[offset] = h
		}
	}
	frames, _ := image.Frames() // without them, the symbols lead to the rest
	for _, frame := range frames {
		if !frame.CIE.Signal { // its range starts a byte before its code
			add(frame.Start, noHook)
		}
	}
	for _, symbol := range image.Symbols() {
		if symbol.Type == elf.STT_FUNC {
			add(symbol.Addr, hookNames[symbol.Name])
		}
	}
	for _, r := range text {
		size += int(r.End - r.Start)
	}
	return size
}

// longestBlock bounds the search for the branch that ends a block. Few are longer.
const longestBlock = 1024

// successors returns where control can go from a place, up to and with the first branch.
func (g *region) successors(task tracer.Task, offset uint64) (next []uint64) {
	var in x86.Inst
	for bytes := g.points.Code(task, g.addr(offset), longestBlock); in.Decode(bytes, offset); bytes, offset = bytes[in.Len:], in.End() {
		flow := in.Flow()
		if flow.Direct() {
			next = append(next, in.Target())
		}
		if flow.Conditional() {
			return append(next, in.End())
		}
		if !flow.Continues() {
			break
		}
	}
	return next
}

// followsCall reports whether a call instruction ends at addr.
func (g *region) followsCall(task tracer.Task, addr uint64) bool {
	const longestCall = 7
	before := g.points.Code(task, addr-longestCall, longestCall)
	for i := range before {
		var in x86.Inst
		if in.Decode(before[i:], 0) && in.Flow().Calls() && i+int(in.Len) == longestCall {
			return true
		}
	}
	return false
}
