package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"
)

// Sizes of the records in a 64-bit file.
const (
	pageSize = 4096
	progSize = 56
	dynSize  = 16
	symSize  = 24

	narrowProgSize = 32 // in a 32-bit one
)

// The tags of packed relative relocations, which debug/elf lacks.
const (
	tagRelrSize elf.DynTag = 35
	tagRelr     elf.DynTag = 36
)

func (im *Image) parseDynamic() error {
	p := im.Prog(elf.PT_DYNAMIC)
	if p == nil {
		return nil
	}
	for b := im.Slice(p.Vaddr, p.Filesz); len(b) >= 2*im.wordSize; b = b[2*im.wordSize:] {
		d := elf.Dyn64{Tag: int64(im.word(b)), Val: im.word(b[im.wordSize:])}
		if d.Tag == int64(elf.DT_NULL) {
			return nil
		}
		im.Dynamic = append(im.Dynamic, d)
	}
	return damaged("the dynamic section has no end")
}

// Tag returns the value of a dynamic entry, or 0.
func (im *Image) Tag(tag elf.DynTag) uint64 {
	for _, d := range im.Dynamic {
		if d.Tag == int64(tag) {
			return d.Val
		}
	}
	return 0
}

// Table returns the bytes that two dynamic entries give the address and size of.
func (im *Image) Table(addr, size elf.DynTag) []byte { return im.Slice(im.Tag(addr), im.Tag(size)) }

// String returns the dynamic string at an offset.
func (im *Image) String(offset uint64) string {
	s, _, _ := bytes.Cut(im.At(im.Tag(elf.DT_STRTAB)+offset), []byte{0})
	return string(s)
}

// Strings returns the strings of every dynamic entry with a tag.
func (im *Image) Strings(tag elf.DynTag) []string {
	var all []string
	for _, d := range im.Dynamic {
		if d.Tag == int64(tag) {
			all = append(all, im.String(d.Val))
		}
	}
	return all
}

// record is an entry of a REL or RELA table.
type record struct {
	addr, addend uint64
	symbol, kind uint32
}

// records reads such a table, in a file for any processor. A REL entry's addend is the word that it fills.
func (im *Image) records(table []byte, hasAddends bool) iter.Seq[record] {
	size, kindBits := 2*im.wordSize, im.sized(8, 32)
	if hasAddends {
		size += im.wordSize
	}
	return func(yield func(record) bool) {
		for b := table; len(b) >= size; b = b[size:] {
			info := im.word(b[im.wordSize:])
			r := record{addr: im.word(b), symbol: uint32(info >> kindBits), kind: uint32(info & (1<<kindBits - 1))}
			if hasAddends {
				r.addend = im.word(b[2*im.wordSize:])
			} else {
				r.addend = im.Word(r.addr)
			}
			if !yield(r) {
				return
			}
		}
	}
}

func (im *Image) pltRecords() iter.Seq[record] {
	return im.records(im.Table(elf.DT_JMPREL, elf.DT_PLTRELSZ), im.Tag(elf.DT_PLTREL) == uint64(elf.DT_RELA))
}

// Relocation is a word that the loader fills.
type Relocation struct {
	Addr uint64
	// Target is the address in this file that it will point at, or 0.
	Target uint64
	// Bound is set for a slot of the global offset table.
	Bound bool
	// Symbol is the name that a Bound slot is bound to, if it has one.
	Symbol string
	// Resolver is the function that chooses what a Bound slot with no name gets.
	Resolver uint64
}

// Relocations returns the dynamic relocations of a file for x86-64, and none of any other.
func (im *Image) Relocations() []Relocation {
	if !im.IsNative() {
		return nil
	}
	all := im.packedRelocations()
	tables := [][]byte{im.Table(elf.DT_RELA, elf.DT_RELASZ), im.Table(elf.DT_JMPREL, elf.DT_PLTRELSZ)}
	if s := im.Section(".rela.plt"); s != nil && im.Dynamic == nil { // a static program's ifuncs
		tables = append(tables, im.Slice(s.Addr, s.Size))
	}
	for _, b := range tables {
		for given := range im.records(b, true) {
			r, addend := Relocation{Addr: given.addr}, given.addend
			switch elf.R_X86_64(given.kind) {
			case elf.R_X86_64_NONE:
				continue
			case elf.R_X86_64_RELATIVE:
				r.Target = addend
			case elf.R_X86_64_IRELATIVE:
				r.Bound, r.Resolver = true, addend
			case elf.R_X86_64_64:
				if s := im.dynamicSymbol(given.symbol); s.Shndx != 0 {
					r.Target = s.Value + addend
				}
			case elf.R_X86_64_JMP_SLOT, elf.R_X86_64_GLOB_DAT:
				r.Bound, r.Symbol = true, im.String(uint64(im.dynamicSymbol(given.symbol).Name))
			}
			all = append(all, r)
		}
	}
	return all
}

// packedRelocations reads RELR: an even word is an address, and an odd one a
// bitmap of the 63 words that follow.
func (im *Image) packedRelocations() []Relocation {
	var all []Relocation
	add := func(addr uint64) { all = append(all, Relocation{Addr: addr, Target: im.Word(addr)}) }
	next := uint64(0)
	for b := im.Table(tagRelr, tagRelrSize); len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b)
		if word&1 == 0 {
			add(word)
			next = word + 8
			continue
		}
		for bit := 1; bit < 64; bit, next = bit+1, next+8 {
			if word>>bit&1 != 0 {
				add(next)
			}
		}
	}
	return all
}
