package panicking

import (
	"bytes"
	"encoding/binary"
	"iter"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
)

// rustTexts are last words of Rust's standard library, each of which one function alone can say.
var rustTexts = map[Role]string{
	Raises:  "thread panicked while processing panic", // std::panicking::panic_with_hook
	Unwinds: "failed to initiate panic",               // rust_panic; it is optimised away where panics abort
}

// lead is how far into a format a text may lie. Before it come at most a few
// other pieces: their bytes in newer releases, and a pointer and a length each in older ones.
const lead = 64

// RustStatus is what a program exits with once its main has panicked.
const RustStatus = 101

// IsRust reports whether a file, for any processor, holds Rust's standard library.
func IsRust(file []byte) bool { return bytes.Contains(file, []byte(rustTexts[Raises])) }

func (r *Runtime) findRust(image *elfimage.Image) {
	if !IsRust(image.Data) {
		return
	}
	frames, _ := image.Frames() // without them no function is found
	var pointers, loads []reference
	for addr, target := range image.Pointers().All {
		pointers = append(pointers, reference{addr, target})
	}
	for i := range frames {
		for target := range Loaded(image, &frames[i]) {
			loads = append(loads, reference{frames[i].Start, target})
		}
	}
	for role, text := range rustTexts {
		addr := addressOf(image, text)
		load, piece := nearest(loads, addr), nearest(pointers, addr)
		if piece.to > load.to { // the function loads the list of pieces
			load = nearest(loads, piece.from)
		}
		if load.from != 0 {
			r.Roles[load.from] = role
		}
	}
}

type reference struct{ from, to uint64 }

// nearest returns the reference to the object that holds addr, or a zero one.
func nearest(all []reference, addr uint64) (best reference) {
	for _, r := range all {
		if addr-r.to < lead && r.to > best.to {
			best = r
		}
	}
	return best
}

// addressOf returns 0 if the file does not load the text.
func addressOf(image *elfimage.Image, text string) uint64 {
	for _, load := range image.Loads() {
		if i := bytes.Index(image.At(load.Vaddr), []byte(text)); i >= 0 {
			return load.Vaddr + uint64(i)
		}
	}
	return 0
}

// Loaded yields the addresses that a function takes.
func Loaded(image *elfimage.Image, f *ehframe.FDE) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		var in x86.Inst
		code := image.Slice(f.Start, f.End-f.Start)
		for at := 0; at < len(code) && in.Decode(code[at:], f.Start+uint64(at)); at += int(in.Len) {
			var addr uint64
			if in.IsLEA() && in.RIPRelative() {
				addr = in.RIPTarget()
			} else if !image.PositionIndependent() && in.Len >= 5 && (in.Is(0xc7) || in.Is(0xb8|in.Op&7)) { // mov of a constant
				addr = uint64(binary.LittleEndian.Uint32(code[at+int(in.Len)-4:]))
			}
			if addr != 0 && !yield(addr) {
				return
			}
		}
	}
}
