package bench

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/binary/x86"
)

// qemuBase is where afl-qemu-trace loads a position-independent x86-64 program.
const qemuBase = 0x4000000000

func openProgram(path string) (*elf.File, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not an ELF program (%w); name the binary itself", path, err)
	}
	return file, nil
}

var errNoPlace = errors.New("give main, a function that it defines or imports, or an address as objdump -d shows it")

// underQemu returns the address that a function, or an address in the file, has under afl-qemu-trace.
func underQemu(path, place string) (uint64, error) {
	file, err := openProgram(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	spec, err := symbols.ParsePoint(place, filepath.Base(path))
	if err != nil {
		return 0, err
	}
	addr := spec.Start
	if spec.Name != "" {
		table, _ := file.Symbols() // a stripped program has none
		switch i := slices.IndexFunc(table, func(s elf.Symbol) bool { return spec.Names(s.Name) && s.Value != 0 }); {
		case i >= 0:
			addr = table[i].Value
		case spec.Name == "main":
			addr = findMain(file)
		default:
			addr = findStub(path, spec.Name)
		}
	}
	if codeSegment(file, addr) == nil {
		return 0, fmt.Errorf("%s has no code at %q; %w", path, place, errNoPlace)
	}
	if file.Type == elf.ET_DYN {
		addr += qemuBase
	}
	return addr, nil
}

// findStub returns the entry of the procedure linkage table that calls an import, or 0.
func findStub(path, name string) uint64 {
	image, err := elfimage.Open(path)
	if err != nil {
		return 0
	}
	relocations := image.Relocations()
	slot := slices.IndexFunc(relocations, func(r elfimage.Relocation) bool { return r.Symbol == name })
	for _, section := range []*elf.Section{image.Section(".plt.sec"), image.Section(".plt.got"), image.Section(".plt")} {
		if section == nil || slot < 0 {
			continue
		}
		var in x86.Inst
		for at, start := section.Addr, section.Addr; at < section.Addr+section.Size && in.Decode(image.At(at), at); at = in.End() {
			if in.Flow() == x86.IndirectJump && in.RIPRelative() && in.RIPTarget() == relocations[slot].Addr {
				return start
			}
			if !in.IsEndBranch() {
				start = in.End()
			}
		}
	}
	return 0
}

func codeSegment(file *elf.File, addr uint64) *elf.Prog {
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && addr != 0 && addr-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}

// findMain takes the first argument that the entry point passes to __libc_start_main.
func findMain(file *elf.File) uint64 {
	segment := codeSegment(file, file.Entry)
	if segment == nil || file.Machine != elf.EM_X86_64 {
		return 0
	}
	code := make([]byte, 64) // glibc's entry point is under 50 bytes
	n, _ := segment.ReadAt(code, int64(file.Entry-segment.Vaddr))
	return firstArgument(code[:n], file.Entry)
}

// firstArgument returns the constant that is in rdi at the first call, or 0.
func firstArgument(code []byte, pc uint64) (rdi uint64) {
	if rest, found := bytes.CutPrefix(code, []byte("\xf3\x0f\x1e\xfa")); found { // endbr64, which the decoder does not know
		code, pc = rest, pc+4
	}
	for {
		inst, err := x86asm.Decode(code, 64)
		if err != nil {
			return 0
		}
		code, pc = code[inst.Len:], pc+uint64(inst.Len)
		if inst.Op == x86asm.CALL {
			return rdi
		}
		if inst.Args[0] != x86asm.RDI && inst.Args[0] != x86asm.EDI {
			continue
		}
		rdi = 0
		if imm, ok := inst.Args[1].(x86asm.Imm); ok && inst.Op == x86asm.MOV {
			rdi = uint64(imm)
		} else if mem, ok := inst.Args[1].(x86asm.Mem); ok && inst.Op == x86asm.LEA && mem.Base == x86asm.RIP {
			rdi = pc + uint64(int32(mem.Disp))
		}
	}
}
