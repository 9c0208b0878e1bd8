package elfimage

import (
	"debug/elf"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// A 32-bit file's records are widened as they are read, so that no user of an Image needs two kinds.

// Machine is the processor that the file is for.
func (im *Image) Machine() elf.Machine { return elf.Machine(im.Header.Machine) }

// Format gives the file's byte order, and the size of its addresses.
func (im *Image) Format() (order binary.ByteOrder, wordSize int) { return im.order, im.wordSize }

// IsNative reports whether the file is for x86-64.
func (im *Image) IsNative() bool { return im.Machine() == elf.EM_X86_64 && im.wordSize == 8 }

// SameProcessor reports whether two files can be loaded into one process.
func (im *Image) SameProcessor(other *Image) bool {
	return im.Machine() == other.Machine() && im.order == other.order && im.wordSize == other.wordSize
}

// Interpreter is the path of the program's loader, or empty if it has none.
func (im *Image) Interpreter() string {
	p := im.Prog(elf.PT_INTERP)
	if p == nil {
		return ""
	}
	return unix.ByteSliceToString(im.Slice(p.Vaddr, p.Filesz))
}

// Word returns the address-sized number stored at addr, or 0.
func (im *Image) Word(addr uint64) uint64 { return im.word(im.At(addr)) }

func (im *Image) word(b []byte) uint64 {
	switch {
	case len(b) < im.wordSize:
		return 0
	case im.wordSize == 4:
		return uint64(im.order.Uint32(b))
	}
	return im.order.Uint64(b)
}

func (im *Image) word32(addr uint64) uint64 {
	if b := im.At(addr); len(b) >= 4 {
		return uint64(im.order.Uint32(b))
	}
	return 0
}

func (im *Image) decodeHeader() error {
	im.order, im.wordSize = binary.LittleEndian, 8
	if len(im.Data) > elf.EI_DATA && elf.Data(im.Data[elf.EI_DATA]) == elf.ELFDATA2MSB {
		im.order = binary.BigEndian
	}
	if len(im.Data) <= elf.EI_CLASS || elf.Class(im.Data[elf.EI_CLASS]) != elf.ELFCLASS32 {
		_, err := binary.Decode(im.Data, im.order, &im.Header)
		return err
	}
	var h elf.Header32
	_, err := binary.Decode(im.Data, im.order, &h)
	im.wordSize, im.Header = 4, elf.Header64{
		Ident: h.Ident, Type: h.Type, Machine: h.Machine, Entry: uint64(h.Entry), Phoff: uint64(h.Phoff),
		Flags: h.Flags, Phentsize: h.Phentsize, Phnum: h.Phnum,
	}
	return err
}

func (im *Image) decodeProgs(b []byte) error {
	im.Progs = make([]elf.Prog64, im.Header.Phnum)
	if im.wordSize == 8 {
		_, err := binary.Decode(b, im.order, im.Progs)
		return err
	}
	narrow := make([]elf.Prog32, len(im.Progs))
	_, err := binary.Decode(b, im.order, narrow)
	for i, p := range narrow {
		im.Progs[i] = elf.Prog64{
			Type: p.Type, Flags: p.Flags, Off: uint64(p.Off), Vaddr: uint64(p.Vaddr), Paddr: uint64(p.Paddr),
			Filesz: uint64(p.Filesz), Memsz: uint64(p.Memsz), Align: uint64(p.Align),
		}
	}
	return err
}

// sized chooses between the sizes that a record has in a 32-bit file and in a 64-bit one.
func (im *Image) sized(narrow, wide int) int {
	if im.wordSize == 4 {
		return narrow
	}
	return wide
}

func (im *Image) dynamicSymbol(index uint32) elf.Sym64 {
	size, o := im.sized(elf.Sym32Size, symSize), im.order
	switch b := im.At(im.Tag(elf.DT_SYMTAB) + uint64(index)*uint64(size)); {
	case len(b) < size:
		return elf.Sym64{}
	case im.wordSize == 4:
		return elf.Sym64{Name: o.Uint32(b), Value: uint64(o.Uint32(b[4:])), Size: uint64(o.Uint32(b[8:])), Info: b[12], Other: b[13], Shndx: o.Uint16(b[14:])}
	default:
		return elf.Sym64{Name: o.Uint32(b), Info: b[4], Other: b[5], Shndx: o.Uint16(b[6:]), Value: o.Uint64(b[8:]), Size: o.Uint64(b[16:])}
	}
}
