package elfimage

import (
	"debug/elf"
	"slices"
)

// NeedFirst adds a library in which the loader looks for symbols before any other.
func (e *Extension) NeedFirst(name string) {
	e.dynamic = slices.Insert(e.dynamic, 0, elf.Dyn64{Tag: int64(elf.DT_NEEDED), Val: e.addString(name)})
}
