package elfimage

import "debug/elf"

// IsStatic reports whether the file names no loader.
func (im *Image) IsStatic() bool { return im.Prog(elf.PT_INTERP) == nil }

// IsGo reports whether the file has Go's sections, even if its function table cannot be read.
func (im *Image) IsGo() bool {
	return im.Section(".gopclntab") != nil || im.Section(".go.buildinfo") != nil
}

// DynamicSymbols returns what a file imports and exports. It is empty for a static or unreadable file.
func DynamicSymbols(path string) []elf.Symbol {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	symbols, _ := file.DynamicSymbols()
	return symbols
}
