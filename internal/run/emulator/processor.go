package emulator

import (
	"debug/elf"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
)

func instructions(codes ...string) (list [2]abi.Instruction) {
	for i, code := range codes {
		list[i].Size = uint32(copy(list[i].Bytes[:], code))
	}
	return list
}

// mips takes what turns an instruction into its bytes, read as a little-endian number.
func mips(stored func(uint32) uint32) abi.Processor {
	return abi.Processor{
		FloatCompares: [2]abi.FloatCompare{{Mask: stored(0xffc000f0), Value: stored(0x46000030), Wide: stored(1 << 21)}}, FloatArgument: 1,
		RegisterCount: 32, HasDistantMode: 1, SplitsLoads: 1, Callee: 25, Stack: 29, Link: 31, Result: 2, ArgumentCount: 4, Arguments: [8]uint8{4, 5, 6, 7}, StackArguments: 16,
		SystemCalls: instructions(string(binary.LittleEndian.AppendUint32(nil, stored(0xc)))), ExitGroup: 4246, SignalReturns: [2]uint16{4119, 4193}, CallNumber: 2, ExitStatus: 4,
	}
}

// processors has each guest's calling conventions, with its registers in QEMU's order.
var processors = map[string]abi.Processor{
	"x86_64": {
		RegisterCount: 16, Callee: 11, Stack: 4, Link: abi.NoRegister, ArgumentCount: 6, Arguments: [8]uint8{7, 6, 2, 1, 8, 9}, StackArguments: 8,
		SystemCalls: instructions("\x0f\x05"), ExitGroup: 231, SignalReturns: [2]uint16{15, 15}, ExitStatus: 7, CallsAfterSystemCall: 1,
	},
	"i386": {
		RegisterCount: 8, Stack: 4, Link: abi.NoRegister, StackArguments: 4,
		SystemCalls: instructions("\xcd\x80"), ExitGroup: 252, SignalReturns: [2]uint16{119, 173}, ExitStatus: 3,
	},
	"aarch64": {
		Registers: 64, RegisterCount: 32, ChecksLandings: 1, Callee: 16, Stack: 31, Link: 30, ArgumentCount: 8, Arguments: [8]uint8{0, 1, 2, 3, 4, 5, 6, 7},
		SystemCalls: instructions("\x01\x00\x00\xd4"), ExitGroup: 94, SignalReturns: [2]uint16{139, 139}, CallNumber: 8,
		FloatCompares: [2]abi.FloatCompare{{Mask: 0xffa0fc07, Value: 0x1e202000, Wide: 1 << 22}},
	},
	"arm": {
		RegisterCount: 15, Callee: 12, Stack: 13, Link: 14, ArgumentCount: 4, Arguments: [8]uint8{0, 1, 2, 3},
		SystemCalls: instructions("\x00\x00\x00\xef", "\x00\xdf"), ExitGroup: 248, SignalReturns: [2]uint16{119, 173}, CallNumber: 7,
		FloatCompares: [2]abi.FloatCompare{{Mask: 0x0fbe0e50, Value: 0x0eb40a40, Wide: 1 << 8}, {Mask: 0x0e50ffbe, Value: 0x0a40eeb4, Wide: 1 << 24}},
	},
	"mips":   mips(bits.ReverseBytes32),
	"mipsel": mips(func(instruction uint32) uint32 { return instruction }),
	"ppc64le": {
		RegisterCount: 32, Stack: 1, Callee: 12, Link: 64, Result: 3, ArgumentCount: 8, Arguments: [8]uint8{3, 4, 5, 6, 7, 8, 9, 10}, StackArguments: 96,
		SystemCalls: instructions("\x02\x00\x00\x44"), ExitGroup: 234, SignalReturns: [2]uint16{172, 172}, ExitStatus: 3,
	},
	"riscv64": {
		RegisterCount: 32, Stack: 2, Callee: 6, Link: 1, Result: 10, ArgumentCount: 8, Arguments: [8]uint8{10, 11, 12, 13, 14, 15, 16, 17},
		SystemCalls: instructions("\x73\x00\x00\x00"), ExitGroup: 94, SignalReturns: [2]uint16{139, 139}, CallNumber: 17, ExitStatus: 10,
	},
	"s390x": {RegisterCount: 16, Stack: 15, Callee: 1, Link: 14, Result: 2, ArgumentCount: 5, Arguments: [8]uint8{2, 3, 4, 5, 6}, StackArguments: 160},
}

// Guest describes one build of the program to the simulated kernel.
func (e *Emulator) Guest(build abi.Build, options ...string) abi.Guest {
	g := abi.Guest{Processor: processors[e.name], Build: build, MemoryLimit: uint64(e.memoryMB) << 20}
	if build == abi.Checked && e.memoryMB != 0 {
		const freedBlocks = 64 << 20 // what that build keeps back, with room for its zones
		g.MemoryLimit += freedBlocks
	}
	g.Processor.WordSize = 4 * uint8(e.class)
	if e.order == elf.ELFDATA2MSB {
		g.Processor.IsBigEndian = 1
	}
	if e.machine != elf.EM_X86_64 { // whose programs need no QEMU
		g.Machine = [4]uint8{uint8(e.class), uint8(e.order)}
		g.Machine[2+g.Processor.IsBigEndian] = uint8(e.machine)
	}
	copy(g.Command[:len(g.Command)-2], strings.Join(slices.Concat(e.Command(), options, []string{"-0"}), "\x00"))
	uncovered := symbols.RuntimeLibraries
	if e.speaksTLS { // they get only valid records
		uncovered = slices.Concat(uncovered, tlspeer.Libraries, tlspeer.CryptoLibraries)
	}
	copy(g.Uncovered[:], strings.Join(uncovered, "\x00"))
	return g
}
