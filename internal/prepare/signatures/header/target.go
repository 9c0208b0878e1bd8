package header

import (
	"debug/elf"
	_ "embed"
	"encoding/binary"
	"fmt"

	"spotfuzz/internal/binary/elfimage"
)

//go:embed prelude.h
var prelude string

// target is a processor, as headers see it.
type target struct {
	// like is Go's name for one whose types have the same sizes.
	like, triple, macro string
	// jumpWords is the size of glibc's jmp_buf, which some structures hold.
	jumpWords int
}

var targets = map[elf.Machine]target{
	elf.EM_X86_64:  {"amd64", "x86_64-linux-gnu", "__x86_64__", 25},
	elf.EM_386:     {"386", "i386-linux-gnu", "__i386__", 39},
	elf.EM_AARCH64: {"arm64", "aarch64-linux-gnu", "__aarch64__", 39},
	elf.EM_ARM:     {"arm", "arm-linux-gnueabihf", "__arm__", 98},
	elf.EM_MIPS:    {"arm", "mipsel-linux-gnu", "__mips__", 58},
}

func targetOf(library *elfimage.Image) target { return targets[library.Machine()] }

func (t target) macros(library *elfimage.Image) string {
	order, word := library.Format()
	text := fmt.Sprintf("#define %s 1\n#define __SIZEOF_POINTER__ %d\n#define __JUMP_WORDS %d\n", t.macro, word, t.jumpWords)
	if order == binary.BigEndian {
		return text + "#define __BYTE_ORDER__ 4321\n"
	}
	return text + "#define __BYTE_ORDER__ 1234\n"
}
