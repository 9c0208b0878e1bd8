package guest

import (
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/tracer"
)

// process is one QEMU, with all its threads.
type process struct {
	// logger is the address of the system call by which QEMU writes its messages. The guest's own go another way.
	logger uint64
	// base is QEMU's address for the guest's 0. It is known once started is set.
	base    uint64
	started bool
	// code has the ranges that the guest may execute. QEMU only reads them, so the kernel does not know.
	code []elfimage.Range
}

func (p *process) fork() *process {
	child := *p
	child.code = slices.Clone(p.code)
	return &child
}

// protect notes whether the guest may execute a range.
func (p *process) protect(start, size uint64, isCode bool) {
	const pageSize = 4096
	changed, kept := elfimage.Range{Start: start, End: (start + size + pageSize - 1) &^ (pageSize - 1)}, []elfimage.Range(nil)
	for _, r := range p.code {
		kept = append(kept, elfimage.Range{Start: r.Start, End: min(r.End, changed.Start)}, elfimage.Range{Start: max(r.Start, changed.End), End: r.End})
	}
	if isCode {
		kept = append(kept, changed)
	}
	p.code = slices.DeleteFunc(kept, func(r elfimage.Range) bool { return r.Start >= r.End })
}

// mappings turns QEMU's own mappings into those of a guest whose address 0 is at base, and whose last is last.
// The kernel joins neighbours that differ only in whether they are code, so they are cut apart again.
func mappings(host tracer.Mappings, base, last uint64, code []elfimage.Range) (all tracer.Mappings) {
	for _, m := range host {
		if m.End <= base || m.Start > base && m.Start-base > last {
			continue
		}
		for at := max(m.Start, base) - base; at < m.End-base; {
			part := m
			part.Start, part.End, part.Offset, part.Exec = at, m.End-base, m.Offset+at+base-m.Start, false
			for _, r := range code {
				if r.Has(at) {
					part.End, part.Exec = min(part.End, r.End), true
				} else if r.Start > at {
					part.End = min(part.End, r.Start)
				}
			}
			all, at = append(all, part), part.End
		}
	}
	return all
}
