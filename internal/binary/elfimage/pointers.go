package elfimage

import (
	"bytes"
	"debug/elf"
	"debug/gosym"
)

// Pointers holds what the words of a file point at once it is loaded.
type Pointers struct {
	image     *Image
	relocated map[uint64]uint64
}

// Pointers reads the relocations.
func (im *Image) Pointers() Pointers {
	p := Pointers{im, map[uint64]uint64{}}
	for _, r := range im.Relocations() {
		if r.Target != 0 {
			p.relocated[r.Addr] = r.Target
		}
	}
	return p
}

// At returns what the word at addr points at, or 0.
func (p Pointers) At(addr uint64) uint64 {
	if target, ok := p.relocated[addr]; ok || p.image.PositionIndependent() {
		return target
	}
	return p.image.Word(addr)
}

// All yields the address and the value of every word that may be a pointer into the file, in address order.
func (p Pointers) All(yield func(addr, target uint64) bool) {
	last := p.image.loads[len(p.image.loads)-1]
	whole := Range{max(1, p.image.Base()), last.Vaddr + last.Memsz}
	for _, load := range p.image.loads {
		if p.image.PositionIndependent() && elf.ProgFlag(load.Flags)&elf.PF_W == 0 {
			continue
		}
		for addr := (load.Vaddr + 7) &^ 7; addr+8 <= load.Vaddr+load.Filesz; addr += 8 {
			if target := p.At(addr); whole.Has(target) && !yield(addr, target) {
				return
			}
		}
	}
}

// goTextField is the offset of runtime.moduledata's text, since Go 1.16. Older
// tables hold whole addresses and do not need it.
const goTextField = 176

// GoTable reads the table of functions and lines that the Go runtime keeps even in a stripped
// program. It finds the table as the runtime does, from moduledata's first word. It is nil if there is none.
func (im *Image) GoTable() *gosym.Table {
	if !bytes.Contains(im.Data, []byte("runtime.goexit")) {
		return nil
	}
	if !im.IsNative() {
		return im.goSection()
	}
	pointers := im.Pointers()
	for addr, target := range pointers.All {
		data := im.At(target)
		if len(data) < 8 || data[0] < 0xf0 || string(data[1:8]) != "\xff\xff\xff\x00\x00\x01\x08" {
			continue
		}
		table, err := gosym.NewTable(nil, gosym.NewLineTable(data, pointers.At(addr+goTextField)))
		if err != nil || len(table.Funcs) == 0 {
			continue
		}
		for _, text := range im.Text() {
			if text.Has(table.Funcs[0].Entry) {
				return table
			}
		}
	}
	return nil
}

// goSection finds that table by its section, which is enough unless the program was linked with C.
func (im *Image) goSection() *gosym.Table {
	section, text := im.Section(".gopclntab"), im.Section(".text")
	if section == nil || text == nil {
		return nil
	}
	table, _ := gosym.NewTable(nil, gosym.NewLineTable(im.Slice(section.Addr, section.Size), text.Addr)) // a damaged one counts as none
	return table
}
