package unwind

import (
	"iter"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/panicking"
)

// Catches reports whether an exception or a panic that leaves the call at the site is caught there.
func (s *Site) Catches() bool {
	if s.fde == nil || s.fde.LSDA == 0 {
		return false
	}
	table, err := ehframe.ParseLSDA(s.module.code(), s.fde)
	return err == nil && table.Catches(s.Addr)
}

// Constants yields the addresses in memory that the function of a frame takes.
func (s *Space) Constants(f Frame) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.fde == nil {
			return
		}
		for addr := range panicking.Loaded(f.module.code(), f.fde) {
			if !yield(addr + s.bias(f.Site)) {
				return
			}
		}
	}
}

// bias is what has been added to the addresses of a site's module.
func (s *Space) bias(site *Site) uint64 {
	for key, known := range s.sites {
		if known == site {
			return key.addr - site.Addr
		}
	}
	return 0
}
