package elfimage

import "debug/elf"

// Symbol is a named address in the file.
type Symbol struct {
	Name       string
	Addr, Size uint64
	Type       elf.SymType
	// Private is set for one that only its own source file sees, as C's static does.
	Private bool
	// Thumb is set for a function in Thumb or MIPS16 code. Addr is even, and a pointer to it is Addr+1.
	Thumb bool
}

// Symbols returns the defined symbols: the exported ones, and the full table's
// if the file has kept it.
func (im *Image) Symbols() []Symbol {
	var all []Symbol
	for i := range im.dynamicSymbolCount() {
		if s := im.dynamicSymbol(i); s.Shndx != 0 {
			all = append(all, im.symbol(im.String(uint64(s.Name)), s))
		}
	}
	if im.file == nil {
		return all
	}
	full, _ := im.file.Symbols() // most files have none
	for _, s := range full {
		if s.Section != elf.SHN_UNDEF {
			all = append(all, im.symbol(s.Name, elf.Sym64{Info: s.Info, Other: s.Other, Value: s.Value, Size: s.Size}))
		}
	}
	return all
}

// Imports returns the names of the symbols that the file needs of others.
func (im *Image) Imports() (names []string) {
	for i := range im.dynamicSymbolCount() {
		if s := im.dynamicSymbol(i); s.Shndx == 0 && s.Name != 0 {
			names = append(names, im.String(uint64(s.Name)))
		}
	}
	return names
}

func (im *Image) symbol(name string, s elf.Sym64) Symbol {
	const mips16 = 0xf0 // in Other
	symbol := Symbol{Name: name, Addr: s.Value, Size: s.Size, Type: elf.ST_TYPE(s.Info)}
	symbol.Private = elf.ST_BIND(s.Info) == elf.STB_LOCAL && elf.ST_VISIBILITY(s.Other) == elf.STV_DEFAULT
	if isCode := symbol.Type == elf.STT_FUNC || symbol.Type == elf.STT_GNU_IFUNC; isCode && (im.Machine() == elf.EM_ARM || im.Machine() == elf.EM_MIPS) {
		symbol.Addr, symbol.Thumb = s.Value&^1, s.Value&1 != 0 || s.Other&mips16 == mips16
	}
	return symbol
}

// dynamicSymbolCount takes the size of the symbol table from a hash table, as
// no dynamic entry gives it.
func (im *Image) dynamicSymbolCount() uint32 {
	room := uint32(len(im.At(im.Tag(elf.DT_SYMTAB))) / im.sized(elf.Sym32Size, symSize))
	if count := im.Tag(elf.DT_MIPS_SYMTABNO); im.Machine() == elf.EM_MIPS {
		return min(room, uint32(count))
	}
	if hash := im.Tag(elf.DT_HASH); hash != 0 {
		return min(room, uint32(im.word32(hash+4)))
	}
	hash := im.Tag(elf.DT_GNU_HASH)
	if hash == 0 {
		return 0
	}
	count, first, buckets := im.word32(hash), im.word32(hash+4), hash+16+uint64(im.wordSize)*im.word32(hash+8)
	last := uint64(0)
	for b := im.Slice(buckets, 4*count); len(b) >= 4; b = b[4:] {
		last = max(last, uint64(im.order.Uint32(b)))
	}
	if last < first {
		return 0
	}
	// The last bucket's chain ends at a hash with its low bit set.
	for b := im.At(buckets + 4*(count+last-first)); len(b) >= 4 && im.order.Uint32(b)&1 == 0; b = b[4:] {
		last++
	}
	return uint32(min(uint64(room), last+1))
}
