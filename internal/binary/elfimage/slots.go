package elfimage

import (
	"debug/elf"
	"iter"
)

// Slot is what the loader puts in a word: the address Target of this file, or else that of an imported Symbol.
type Slot struct {
	Target uint64
	Symbol string
}

// Slots returns the words that the loader fills, by address, in a file for any processor. Thumb code's address is odd.
func (im *Image) Slots() map[uint64]Slot {
	slots, word := map[uint64]Slot{}, uint64(im.wordSize)
	bind := func(addr uint64, index uint32, addend uint64) {
		if s := im.dynamicSymbol(index); index == 0 {
			slots[addr] = Slot{Target: addend}
		} else if named := im.symbol(im.String(uint64(s.Name)), s); s.Shndx == 0 {
			slots[addr] = Slot{Symbol: named.Name}
		} else {
			slots[addr] = Slot{Target: named.Pointer()}
		}
	}
	for _, table := range []iter.Seq[record]{
		im.records(im.Table(elf.DT_REL, elf.DT_RELSZ), false), im.records(im.Table(elf.DT_RELA, elf.DT_RELASZ), true), im.pltRecords(),
	} {
		for r := range table {
			bind(r.addr, r.symbol, r.addend)
		}
	}
	if im.IsNative() {
		for _, r := range im.packedRelocations() {
			bind(r.Addr, 0, r.Target)
		}
	}
	if im.Machine() == elf.EM_MIPS { // its offset table has local addresses, and then the last symbols in order
		table, local, first := im.Tag(elf.DT_PLTGOT), im.Tag(elf.DT_MIPS_LOCAL_GOTNO), im.Tag(elf.DT_MIPS_GOTSYM)
		for i := range uint64(len(im.At(table))) / word {
			if addr := table + i*word; i < local {
				bind(addr, 0, im.Word(addr))
			} else if index := first + i - local; index < uint64(im.dynamicSymbolCount()) {
				bind(addr, uint32(index), 0)
			}
		}
	}
	return slots
}

// Pointer is the value of a pointer to a symbol.
func (s Symbol) Pointer() uint64 {
	if s.Thumb {
		return s.Addr + 1
	}
	return s.Addr
}

// Exports returns the functions that other files can call.
func (im *Image) Exports() (functions []Symbol) {
	const hidden = 0x8000 // in a version: it is only for programs that were linked with an older release
	for i := range im.dynamicSymbolCount() {
		s, version := im.dynamicSymbol(i), im.Slice(im.Tag(elf.DT_VERSYM)+2*uint64(i), 2)
		isOld := im.Tag(elf.DT_VERSYM) != 0 && len(version) == 2 && im.order.Uint16(version)&hidden != 0
		if t := elf.ST_TYPE(s.Info); s.Shndx != 0 && !isOld && elf.ST_BIND(s.Info) != elf.STB_LOCAL && (t == elf.STT_FUNC || t == elf.STT_GNU_IFUNC) {
			functions = append(functions, im.symbol(im.String(uint64(s.Name)), s))
		}
	}
	return functions
}
