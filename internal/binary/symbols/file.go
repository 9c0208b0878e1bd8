package symbols

import (
	"cmp"
	"debug/elf"
	"debug/gosym"
	"slices"
	"sort"
)

// Functions holds the named functions of one ELF file, in address order.
type Functions []elf.Symbol

// ReadFunctions gathers what names the file has. A stripped file may have none.
// goTable finds Go's table where its section does not tell enough, as after linking with C. It may be nil.
func ReadFunctions(f *elf.File, goTable func() *gosym.Table) Functions {
	static, _ := f.Symbols()
	dynamic, _ := f.DynamicSymbols()
	all := slices.Concat(dynamic, static)
	if len(static) == 0 {
		all = append(all, goFunctions(f, goTable)...)
	}
	all = slices.DeleteFunc(all, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Value == 0 || s.Size == 0
	})
	// Of several names for one address, the shortest is the one that people know.
	slices.SortStableFunc(all, func(a, b elf.Symbol) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(len(a.Name), len(b.Name)))
	})
	return slices.CompactFunc(all, func(a, b elf.Symbol) bool { return a.Value == b.Value })
}

// sectionTable reads the table that even a stripped Go program keeps, or returns nil.
func sectionTable(f *elf.File) *gosym.Table {
	section, text := f.Section(".gopclntab"), f.Section(".text")
	if section == nil || text == nil {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return nil
	}
	table, _ := gosym.NewTable(nil, gosym.NewLineTable(data, text.Addr)) // a damaged one counts as none
	return table
}

func goFunctions(f *elf.File, find func() *gosym.Table) []elf.Symbol {
	var table *gosym.Table
	if find != nil {
		table = find()
	} else {
		table = sectionTable(f)
	}
	if table == nil {
		return nil
	}
	var functions []elf.Symbol
	for _, fn := range table.Funcs {
		functions = append(functions, elf.Symbol{Name: fn.Name, Info: byte(elf.STT_FUNC), Value: fn.Entry, Size: fn.End - fn.Entry})
	}
	return functions
}

// At returns the demangled name and the bounds of the function that holds addr.
func (f Functions) At(addr uint64) (name string, start, end uint64, ok bool) {
	i := sort.Search(len(f), func(i int) bool { return f[i].Value > addr }) - 1
	if i < 0 || addr-f[i].Value >= f[i].Size {
		return "", 0, 0, false
	}
	return Readable(f[i].Name), f[i].Value, f[i].Value + f[i].Size, true
}
