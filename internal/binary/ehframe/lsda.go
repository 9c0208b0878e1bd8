package ehframe

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// CallSite says what happens when an exception passes through a range of code.
type CallSite struct {
	Start, End uint64
	LandingPad uint64 // 0 if the exception passes on
	Action     uint64
}

// LSDA is a function's exception table, in the format that C, C++ and Rust share.
type LSDA struct {
	Sites []CallSite // in address order

	typeEncoding byte
	types        uint64 // the address from which the type table is indexed
	actions      []byte
}

// ParseLSDA reads the exception table of fde.
func ParseLSDA(mem Memory, fde *FDE) (*LSDA, error) {
	r := readAt(mem, fde.LSDA)
	pads := fde.Start
	if enc := r.u8(); enc != encOmit {
		pads = r.pointer(enc)
	}
	l := &LSDA{typeEncoding: r.u8()}
	if l.typeEncoding != encOmit {
		offset := r.uleb()
		l.types = r.addr + offset
	}
	enc := r.u8()
	sites := r.sub(r.uleb())
	for last := fde.Start; len(sites.data) > 0; {
		s := CallSite{Start: fde.Start + sites.pointer(enc)}
		s.End = s.Start + sites.pointer(enc)
		if pad := sites.pointer(enc); pad != 0 {
			s.LandingPad = pads + pad
		}
		s.Action = sites.uleb()
		if s.Start < last || s.End < s.Start || s.End > fde.End {
			sites.fail(errors.New("its call sites are out of order or outside the function"))
		}
		if s.LandingPad == fde.Start {
			sites.fail(errors.New("a landing pad is at the function's start, where an offset of 0 would mean none"))
		}
		last = s.End
		l.Sites = append(l.Sites, s)
	}
	if err := errors.Join(sites.err, l.takeActions(r.data)); err != nil {
		return nil, fmt.Errorf("exception table at %#x: %w", fde.LSDA, err)
	}
	return l, nil
}

// takeActions keeps as much of table as the call sites lead to; nothing else gives its size.
func (l *LSDA) takeActions(table []byte) error {
	seen := map[uint64]bool{}
	for _, s := range l.Sites {
		for at, more := s.Action-1, s.Action != 0; more && !seen[at]; {
			seen[at] = true
			r := reader{data: table}
			r.bytes(at)
			r.sleb()
			at = r.addr
			next := r.sleb()
			if r.err != nil {
				return r.err
			}
			l.actions = table[:max(r.addr, uint64(len(l.actions)))]
			at, more = at+uint64(next), next != 0
		}
	}
	return nil
}

// Append writes the table again with other call sites, for a function that
// starts at start, where no landing pad may lie. b begins at base.
//
// The type table stays where it is. Its offset and those of the pads are unsigned,
// but wrap around in the personality routines' 64-bit arithmetic, so they can point
// backwards. The pads get no base of their own, since Rust 1.63 misreads a relative one.
func (l *LSDA) Append(b []byte, base, start uint64, sites []CallSite) []byte {
	b = append(b, encOmit, l.typeEncoding)
	if l.typeEncoding != encOmit {
		// The types lie below the new table, so the offset takes all ten bytes.
		b = binary.AppendUvarint(b, l.types-(base+uint64(len(b))+binary.MaxVarintLen64))
	}
	var table []byte
	for _, s := range sites {
		pad := s.LandingPad
		if pad != 0 {
			pad -= start
		}
		for _, field := range [...]uint64{s.Start - start, s.End - s.Start, pad, s.Action} {
			table = binary.AppendUvarint(table, field)
		}
	}
	b = binary.AppendUvarint(append(b, encULEB), uint64(len(table)))
	return append(append(b, table...), l.actions...)
}
