package elfimage

import "debug/elf"

// Need is a symbol without which a file cannot be loaded.
type Need struct {
	Name string
	// Type is STT_FUNC, STT_OBJECT or STT_TLS. The linker often does not know it, and it is then told by the symbol's use.
	Type elf.SymType
}

// Needs returns the Imports that are not weak.
func (im *Image) Needs() (needs []Need) {
	called := map[uint32]bool{}
	for r := range im.pltRecords() {
		called[r.symbol] = true
	}
	for i := range im.dynamicSymbolCount() {
		s := im.dynamicSymbol(i)
		if s.Shndx != 0 || s.Name == 0 || elf.ST_BIND(s.Info) == elf.STB_WEAK {
			continue
		}
		need := Need{im.String(uint64(s.Name)), elf.ST_TYPE(s.Info)}
		if need.Type == elf.STT_NOTYPE {
			// MIPS's linker marks what is called. Elsewhere, code with no PLT calls through the same slots as it reads.
			if need.Type = elf.STT_OBJECT; called[i] || len(called) == 0 && im.Machine() != elf.EM_MIPS {
				need.Type = elf.STT_FUNC
			}
		}
		needs = append(needs, need)
	}
	return needs
}
