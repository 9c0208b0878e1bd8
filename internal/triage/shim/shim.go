// Package shim has a small library for each processor that QEMU emulates, so that the user needs no cross compiler.
// Under plain QEMU it gives a function its input, and puts guard pages around heap blocks. It shares no code with
// the simulated kernel, so a crash that both show is confirmed.
//
// It is preloaded into a dynamic program, and a copy of a static one names it as its loader. Its orders are written into the file.
package shim

import (
	"bytes"
	"debug/elf"
	"embed"
	"encoding/binary"
	"errors"
	"slices"

	"spotfuzz/internal/binary/elfimage"
)

//go:generate go run spotfuzz/internal/dev/cbuild aarch64 aarch64.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild arm arm.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild i386 i386.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild mips mips.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild mipsel mipsel.elf c/*.c

//go:embed *.elf
var objects embed.FS

// How the shim is given to a program, and what it tells.
const (
	// Name is its file's, and Path is where the program finds that.
	Name, Path = "libspotfuzz-shim.so", "/proc/self/fd/7"
	// FD is the descriptor of that path, and InputFD has the function's input. A shell can open both.
	FD, InputFD = 7, 9
	// Called is the descriptor that it closes as it calls the function.
	Called = -0x5f07
	// Report starts its last line before an abort.
	Report = "spotfuzz-guard: "
)

// Guard says where a block lies in its pages. A freed one is unmapped under each.
type Guard uint64

// The guards.
const (
	NoGuard Guard = iota
	Tight         // its last byte is followed by an unmapped page, so it may be misaligned
	Aligned       // it is as near to that as malloc's alignment allows
	Before        // its first byte follows an unmapped page
	Canary        // it is followed by bytes that free and exit check, which shows what a system call has written
)

// Blocks are those of one size, with their guard.
type Blocks struct {
	Guard Guard
	Size  uint64
}

// Allocator has the functions that are replaced.
var Allocator = [8]string{"malloc", "calloc", "realloc", "free", "malloc_usable_size", "memalign", "aligned_alloc", "posix_memalign"}

// Plan is what the shim is to do. A place is a pointer to a function, or 0 for none. It is as in abi.Guest,
// but in a static program it is the distance from the entry point.
type Plan struct {
	Blocks
	// The Function starts with Code. Its arguments count from 1.
	Function, DataArg, SizeArg uint64
	Code                       [8]byte
	// HostEntry is the address at which a library's host starts, and LibcStart is the place that calls a program's main.
	HostEntry, LibcStart uint64
	IsStatic             uint64
	// Allocator is set for a static program.
	Allocator [len(Allocator)]uint64
}

// File returns the shim with a plan, for a program of the processor that QEMU knows by a name.
func File(processor string, program *elfimage.Image, plan Plan) ([]byte, error) {
	const magic, flagsAt = uint64(0x6e616c702d6d6873), 24 // the flags follow three more words
	file, err := objects.ReadFile(processor + ".elf")
	if err != nil {
		return nil, err
	}
	image, err := elfimage.ParseAny(file)
	if err != nil {
		return nil, err
	}
	order, wordSize := image.Format()
	start, _ := binary.Append(nil, order, magic) // it is a number
	if _, err := binary.Encode(file[bytes.Index(file, start)+len(start):], order, plan); err != nil {
		return nil, err
	}
	// A loader refuses a library that differs from the program in its use of floats, of which this has none.
	order.PutUint32(file[flagsAt+3*wordSize:], program.Header.Flags)
	if table := image.At(image.Tag(elf.DT_HASH)); plan.Guard == NoGuard { // with empty buckets, its malloc is not found
		clear(table[8:][:4*order.Uint32(table)])
	}
	return file, nil
}

// Adopt returns a copy of a static program that has the shim as its loader, in the place of a header that it can do without.
func Adopt(program *elfimage.Image) ([]byte, error) {
	order, wordSize := program.Format()
	for _, spare := range []elf.ProgType{elf.PT_NOTE, elf.PT_NULL, elf.PT_MIPS_REGINFO, elf.PT_GNU_RELRO, elf.PT_GNU_STACK} {
		i := slices.IndexFunc(program.Progs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == spare })
		if i < 0 {
			continue
		}
		file, at, size := slices.Concat(program.Data, []byte(Path+"\x00")), len(program.Data), len(Path)+1
		var header any = elf.Prog64{Type: uint32(elf.PT_INTERP), Off: uint64(at), Filesz: uint64(size)}
		if wordSize == 4 {
			header = elf.Prog32{Type: uint32(elf.PT_INTERP), Off: uint32(at), Filesz: uint32(size)}
		}
		_, err := binary.Encode(file[int(program.Header.Phoff)+i*int(program.Header.Phentsize):], order, header)
		return file, err
	}
	return nil, errors.New("it has no program header to spare")
}
