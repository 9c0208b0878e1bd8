package cfg

import (
	"cmp"
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"sort"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
)

// extent is a function whose bounds the file states.
type extent struct {
	Function
	swept    bool
	switches bool // it has an indirect jump
	strays   bool // it has one whose table is not known, and which may share another's
}

func (r *recovery) readRelocations() {
	r.slots, r.stubs, r.pointers = map[uint64]string{}, map[uint64]Import{}, map[uint64]uint64{}
	for _, rel := range r.Image.Relocations() {
		if rel.Bound {
			r.slots[rel.Addr] = rel.Symbol
		}
		if rel.Target != 0 {
			r.pointers[rel.Addr] = rel.Target
		}
		// A copy of code that the loader writes to would miss the change.
		r.markRange(rel.Addr, rel.Addr+8, markData)
	}
}

// pointerAt returns what the word at addr points at once the file is loaded, or 0.
func (r *recovery) pointerAt(addr uint64) uint64 {
	if target, ok := r.pointers[addr]; ok || r.Image.PositionIndependent() {
		return target
	}
	return r.Image.Word(addr)
}

// eachPointer yields the address and the value of every word that may be a
// pointer into the file, in address order.
func (r *recovery) eachPointer(yield func(addr, target uint64) bool) {
	loads := r.Image.Loads()
	last := loads[len(loads)-1]
	image := elfimage.Range{Start: max(1, r.Image.Base()), End: last.Vaddr + last.Memsz}
	for _, p := range loads {
		if r.Image.PositionIndependent() && elf.ProgFlag(p.Flags)&elf.PF_W == 0 {
			continue
		}
		for addr := (p.Vaddr + 7) &^ 7; addr+8 <= p.Vaddr+p.Filesz; addr += 8 {
			if r.is(addr, markCode) {
				continue
			}
			if target := r.pointerAt(addr); image.Has(target) && !yield(addr, target) {
				return
			}
		}
	}
}

// findExtents gathers the functions that Go's table, the unwind table and the
// symbols state. Where two overlap, the one that starts first wins.
func (r *recovery) findExtents() (err error) {
	if r.Frames, err = r.Image.Frames(); err != nil {
		return fmt.Errorf("its unwind table is damaged: %w", err)
	}
	r.names = map[uint64]string{}
	all, err := r.goFunctions()
	if err != nil {
		return err
	}
	for i := range r.Frames {
		fde := &r.Frames[i]
		all = append(all, Function{Range: elfimage.Range{Start: fde.Start, End: fde.End}, FDE: fde})
	}
	for _, s := range r.Image.Symbols() {
		if s.Type != elf.STT_FUNC && s.Type != elf.STT_GNU_IFUNC || !r.inText(s.Addr) {
			continue
		}
		if r.names[s.Addr] == "" {
			r.names[s.Addr] = s.Name
		}
		r.mark(s.Addr, markTaken)
		if r.Frames.Find(s.Addr) == nil {
			all = append(all, Function{Range: elfimage.Range{Start: s.Addr, End: s.Addr + s.Size}})
		}
	}
	r.markLinkageTable()
	slices.SortStableFunc(all, func(a, b Function) int { return cmp.Compare(a.Start, b.Start) })
	end := uint64(0)
	for _, f := range all {
		if f.Start >= end && f.End > f.Start && r.inText(f.Start) && r.inText(f.End-1) && !r.is(f.Start, markStub) {
			f.known, end = true, f.End
			r.extents = append(r.extents, extent{Function: f})
		}
	}
	return nil
}

// extentAt returns the known function that holds addr, or nil.
func (r *recovery) extentAt(addr uint64) *extent {
	i := sort.Search(len(r.extents), func(i int) bool { return r.extents[i].End > addr })
	if i == len(r.extents) || addr < r.extents[i].Start {
		return nil
	}
	return &r.extents[i]
}

func (r *recovery) markLinkageTable() {
	for _, name := range []string{".plt", ".plt.sec", ".plt.got", ".iplt"} {
		if s := r.Image.Section(name); s != nil {
			r.markRange(s.Addr, s.Addr+s.Size, markStub)
		}
	}
	for _, fde := range r.Frames {
		var in x86.Inst
		pushesTable := r.decode(&in, fde.Start) && in.Is(0xff) && in.Ext() == 6 && in.RIPRelative() &&
			in.RIPTarget() == r.Image.Tag(elf.DT_PLTGOT)+8
		if pushesTable {
			r.markRange(fde.Start, fde.End, markStub)
		}
	}
}

// stubAt reports whether addr holds a stub that jumps to an import, and notes which.
func (r *recovery) stubAt(addr uint64) bool {
	imp := Import{Direct: true}
	var in x86.Inst
	ok := r.decode(&in, addr)
	if ok && in.IsEndBranch() {
		ok = r.decode(&in, in.End())
	}
	if ok && in.Is(0xbb) && r.is(addr, markStub) { // mold passes the slot's number in r11
		imp.Direct, ok = false, r.decode(&in, in.End())
	}
	if ok && in.Flow() == x86.IndirectJump && in.RIPRelative() {
		imp.Slot = in.RIPTarget()
		if imp.Name, ok = r.slots[imp.Slot]; ok {
			r.stubs[addr] = imp
			r.markRange(addr, in.End(), markStub)
		}
	}
	return r.is(addr, markStub)
}

func (r *recovery) decode(in *x86.Inst, addr uint64) bool {
	return r.inText(addr) && in.Decode(r.Image.At(addr), addr)
}

// exploreRoots explores from every address that the file states to be code.
func (r *recovery) exploreRoots() {
	im := r.Image
	for i := range r.extents {
		e := &r.extents[i]
		if e.FDE != nil && e.FDE.CIE.Signal {
			// Its FDE starts a byte early, and debuggers know it by its bytes.
			r.markRange(e.Start, e.End, markStub)
			continue
		}
		r.addEntry(e.Start)
		r.addLandingPads(&e.Function)
	}
	for _, addr := range slices.Sorted(maps.Keys(r.names)) {
		r.addEntry(addr)
	}
	for _, addr := range []uint64{im.Header.Entry, im.Tag(elf.DT_INIT), im.Tag(elf.DT_FINI)} {
		r.addEntry(addr)
	}
	for _, array := range r.initArrays() {
		for addr := array.Start; addr < array.End; addr += 8 {
			r.addEntry(r.pointerAt(addr))
		}
	}
	r.explore(markProven)
}

func (r *recovery) initArrays() []elfimage.Range {
	var arrays []elfimage.Range
	add := func(addr, size uint64) {
		arrays = append(arrays, elfimage.Range{Start: addr, End: addr + uint64(len(r.Image.Slice(addr, size)))})
	}
	add(r.Image.Tag(elf.DT_PREINIT_ARRAY), r.Image.Tag(elf.DT_PREINIT_ARRAYSZ))
	add(r.Image.Tag(elf.DT_INIT_ARRAY), r.Image.Tag(elf.DT_INIT_ARRAYSZ))
	add(r.Image.Tag(elf.DT_FINI_ARRAY), r.Image.Tag(elf.DT_FINI_ARRAYSZ))
	return arrays
}

func (r *recovery) addEntry(addr uint64) {
	if addr != 0 {
		r.mark(addr, markEntry|markFunction)
		r.addTarget(addr)
	}
}

func (r *recovery) addLandingPads(f *Function) {
	if f.FDE == nil || f.FDE.LSDA == 0 {
		return
	}
	var err error
	if f.LSDA, err = ehframe.ParseLSDA(r.Image, f.FDE); err != nil {
		f.keep = keptUnwind
		return
	}
	for _, site := range f.LSDA.Sites {
		if site.LandingPad != 0 {
			r.addTarget(site.LandingPad)
		}
	}
}
