package symbols

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"spotfuzz/internal/binary/elfimage"
)

// Functions holds the named functions of one ELF file, in address order.
type Functions []elfimage.Symbol

// ReadFunctions gathers what names the file has. A stripped file may have none, unless it is Go's.
func ReadFunctions(image *elfimage.Image) Functions {
	all := slices.DeleteFunc(image.Symbols(), func(s elfimage.Symbol) bool { return s.Type != elf.STT_FUNC || s.Addr == 0 || s.Size == 0 })
	if image.Section(".symtab") == nil {
		if table := image.GoTable(); table != nil {
			for _, fn := range table.Funcs {
				all = append(all, elfimage.Symbol{Name: fn.Name, Addr: fn.Entry, Size: fn.End - fn.Entry})
			}
		}
	}
	// Of several names for one address, the shortest is the one that people know.
	slices.SortStableFunc(all, func(a, b elfimage.Symbol) int {
		return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(len(a.Name), len(b.Name)))
	})
	return slices.CompactFunc(all, func(a, b elfimage.Symbol) bool { return a.Addr == b.Addr })
}

// At returns the demangled name and the bounds of the function that holds addr.
func (f Functions) At(addr uint64) (name string, start, end uint64, ok bool) {
	i := sort.Search(len(f), func(i int) bool { return f[i].Addr > addr }) - 1
	if i < 0 || addr-f[i].Addr >= f[i].Size {
		return "", 0, 0, false
	}
	return Readable(f[i].Name), f[i].Addr, f[i].Addr + f[i].Size, true
}
