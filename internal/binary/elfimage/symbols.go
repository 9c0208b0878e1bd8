package elfimage

import (
	"debug/elf"
	"encoding/binary"
)

// Symbol is a named address in the file.
type Symbol struct {
	Name       string
	Addr, Size uint64
	Type       elf.SymType
	// Private is set for one that only its own source file sees, as C's static does.
	Private bool
}

// Symbols returns the defined symbols: the exported ones, and the full table's
// if the file has kept it.
func (im *Image) Symbols() []Symbol {
	var all []Symbol
	for i := range im.dynamicSymbolCount() {
		if s := im.dynamicSymbol(i); s.Shndx != 0 {
			all = append(all, Symbol{im.String(uint64(s.Name)), s.Value, s.Size, elf.ST_TYPE(s.Info), false})
		}
	}
	if im.file == nil {
		return all
	}
	full, _ := im.file.Symbols() // most files have none
	for _, s := range full {
		if s.Section != elf.SHN_UNDEF {
			private := elf.ST_BIND(s.Info) == elf.STB_LOCAL && elf.ST_VISIBILITY(s.Other) == elf.STV_DEFAULT
			all = append(all, Symbol{s.Name, s.Value, s.Size, elf.ST_TYPE(s.Info), private})
		}
	}
	return all
}

func (im *Image) dynamicSymbol(index uint32) elf.Sym64 {
	b := im.At(im.Tag(elf.DT_SYMTAB) + uint64(index)*symSize)
	if len(b) < symSize {
		return elf.Sym64{}
	}
	le := binary.LittleEndian
	return elf.Sym64{Name: le.Uint32(b), Info: b[4], Shndx: le.Uint16(b[6:]), Value: le.Uint64(b[8:]), Size: le.Uint64(b[16:])}
}

// dynamicSymbolCount takes the size of the symbol table from a hash table, as
// no dynamic entry gives it.
func (im *Image) dynamicSymbolCount() uint32 {
	room := uint32(len(im.At(im.Tag(elf.DT_SYMTAB))) / symSize)
	if hash := im.Tag(elf.DT_HASH); hash != 0 {
		return min(room, uint32(im.Word(hash)>>32))
	}
	hash := im.Tag(elf.DT_GNU_HASH)
	if hash == 0 {
		return 0
	}
	word := func(addr uint64) uint64 { return im.Word(addr) & 0xffffffff }
	count, first, buckets := word(hash), word(hash+4), hash+16+8*word(hash+8)
	last := uint64(0)
	for b := im.Slice(buckets, 4*count); len(b) >= 4; b = b[4:] {
		last = max(last, uint64(binary.LittleEndian.Uint32(b)))
	}
	if last < first {
		return 0
	}
	// The last bucket's chain ends at a hash with its low bit set.
	for b := im.At(buckets + 4*(count+last-first)); len(b) >= 4 && b[0]&1 == 0; b = b[4:] {
		last++
	}
	return uint32(min(uint64(room), last+1))
}
