// Package isa describes the code of several processors in one form, for walking and naming stacks.
//
// An instruction becomes where control goes next, and the few operations that move the stack pointer,
// return addresses, arguments and constants. Anything else only makes its result unknown. A State
// runs those operations on symbols, which shows how a function with no unwind table uses its frame.
//
// On ARM an odd address stands for Thumb code and on MIPS for MIPS16, as in a function pointer.
package isa

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// Reg is a register, by its number in unwind tables.
type Reg uint8

// Registers holds the general registers and the program counter of any processor.
type Registers [33]uint64

// Processor is an instruction set with its way of calling functions.
type Processor struct {
	Name  string
	Order binary.ByteOrder
	// Word is the size of an address.
	Word uint64
	// Names has each register's.
	Names  []string
	SP, PC Reg
	// Link gets the return address of a call. It is None where that is pushed.
	Link Reg
	// Frames may serve as the frame pointer.
	Frames []Reg
	// Arguments carry the first few. With none, they are all on the stack.
	Arguments []Reg
	// Align is what the address of an instruction is a multiple of, unless it is odd.
	Align uint64
	// CallSizes are the lengths that a call can have, the likeliest first.
	CallSizes []uint64

	twoSets bool
	decode  func(*decoder)
}

func numbered(prefix string, count int, more ...string) (names []string) {
	for n := range count {
		names = append(names, fmt.Sprint(prefix, n))
	}
	return append(names, more...)
}

// The processors.
var (
	AMD64 = &Processor{
		Name: "x86-64", Order: binary.LittleEndian, Word: 8, Names: append(strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp"), numbered("r", 16, "rip")[8:]...),
		SP: 7, PC: 16, Link: None, Frames: []Reg{6}, Arguments: []Reg{5, 4, 1, 2}, Align: 1, CallSizes: []uint64{5, 6, 2, 3, 4, 7}, decode: (*decoder).amd64,
	}
	I386 = &Processor{
		Name: "i386", Order: binary.LittleEndian, Word: 4, Names: strings.Fields("eax ecx edx ebx esp ebp esi edi eip"),
		SP: 4, PC: 8, Link: None, Frames: []Reg{5}, Align: 1, CallSizes: []uint64{5, 6, 2, 3, 4, 7}, decode: (*decoder).i386,
	}
	ARM64 = &Processor{
		Name: "AArch64", Order: binary.LittleEndian, Word: 8, Names: numbered("x", 31, "sp", "pc"),
		SP: 31, PC: 32, Link: 30, Frames: []Reg{29}, Arguments: []Reg{0, 1, 2, 3}, Align: 4, CallSizes: []uint64{4}, decode: (*decoder).arm64,
	}
	ARM = &Processor{
		Name: "ARM", Order: binary.LittleEndian, Word: 4, Names: numbered("r", 13, "sp", "lr", "pc"),
		SP: armSP, PC: armPC, Link: armLR, Frames: []Reg{7, 11}, Arguments: []Reg{0, 1, 2, 3}, Align: 4, CallSizes: []uint64{4, 2, 8}, twoSets: true, decode: (*decoder).arm,
	}
	MIPS   = newMIPS(binary.BigEndian)
	MIPSEL = newMIPS(binary.LittleEndian)
)

func newMIPS(order binary.ByteOrder) *Processor {
	return &Processor{
		Name: "MIPS", Order: order, Word: 4, Names: strings.Fields("zero at v0 v1 a0 a1 a2 a3 t0 t1 t2 t3 t4 t5 t6 t7 s0 s1 s2 s3 s4 s5 s6 s7 t8 t9 k0 k1 gp sp s8 ra pc"),
		SP: mipsSP, PC: mipsPC, Link: mipsRA, Frames: []Reg{30, 17}, Arguments: []Reg{4, 5, 6, 7}, Align: 4, CallSizes: []uint64{8, 6, 4, 2}, twoSets: true, decode: (*decoder).mips,
	}
}

// For returns the processor of an ELF file, or nil for one that is not described here.
func For(machine elf.Machine, order binary.ByteOrder, wordSize int) *Processor {
	for p, its := range map[*Processor]elf.Machine{AMD64: elf.EM_X86_64, I386: elf.EM_386, ARM64: elf.EM_AARCH64, ARM: elf.EM_ARM, MIPS: elf.EM_MIPS, MIPSEL: elf.EM_MIPS} {
		if its == machine && p.Order == order && p.Word == uint64(wordSize) {
			return p
		}
	}
	return nil
}

// Wrap cuts the result of arithmetic on addresses to their size.
func (p *Processor) Wrap(addr uint64) uint64 { return addr & (math.MaxUint64 >> (64 - 8*p.Word)) }

// Number reads a word from the start of data.
func (p *Processor) Number(data []byte) (uint64, bool) {
	switch {
	case uint64(len(data)) < p.Word:
		return 0, false
	case p.Word == 4:
		return uint64(p.Order.Uint32(data)), true
	}
	return p.Order.Uint64(data), true
}

// Split takes a pointer to code apart into the address and the bit that chooses the instruction set.
func (p *Processor) Split(pointer uint64) (addr, set uint64) {
	if p.twoSets {
		return pointer &^ 1, pointer & 1
	}
	return pointer, 0
}

// Unsigned takes from a saved return address the signature that AArch64 may have put in its top bits.
func (p *Processor) Unsigned(addr uint64) uint64 {
	if p.Link != None {
		return addr & (1<<48 - 1)
	}
	return addr
}
