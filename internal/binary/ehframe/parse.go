package ehframe

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// Personality is the routine that a language gives the unwinder. The zero value is none.
type Personality struct {
	Addr     uint64
	Indirect bool // Addr holds a pointer to the routine
	absolute bool // the address may be changed by a relocation
}

// CIE is what several FDEs have in common.
type CIE struct {
	Personality Personality
	// Signal marks the frame of a signal trampoline, whose caller's address is
	// that of an interrupted instruction and not a return address.
	Signal bool
	// ReturnAddress is the register whose rule gives the caller's address.
	ReturnAddress uint64

	format       format
	codeAlign    uint64
	dataAlign    int64
	augmented    bool
	addrEncoding byte
	lsdaEncoding byte
	program      []byte
}

// FDE describes how to unwind one range of code.
type FDE struct {
	Addr       uint64 // of the FDE itself
	Start, End uint64
	LSDA       uint64 // 0 if it has none
	CIE        *CIE

	program []byte
}

// Table is a file's FDEs in address order.
type Table []FDE

// Find returns the FDE that covers pc, or nil.
func (t Table) Find(pc uint64) *FDE {
	i := sort.Search(len(t), func(i int) bool { return t[i].Start > pc }) - 1
	if i < 0 || pc >= t[i].End {
		return nil
	}
	return &t[i]
}

// ParseHeader reads the FDEs that the .eh_frame_hdr at addr leads to.
func ParseHeader(mem Memory, addr uint64) (Table, error) {
	r := readAt(mem, addr)
	version, frameEncoding, countEncoding, tableEncoding := r.u8(), r.u8(), r.u8(), r.u8()
	frame := r.pointer(frameEncoding)
	if r.err != nil || version != 1 {
		return nil, fmt.Errorf("bad .eh_frame_hdr at %#x", addr)
	}
	if countEncoding == encOmit || tableEncoding != encDataRel|encSData4 {
		return Parse(mem, frame, uint64(len(mem.At(frame))))
	}
	p := parser{mem: mem, cies: map[uint64]*CIE{}}
	for count := r.pointer(countEncoding); count > 0 && r.err == nil; count-- {
		r.bytes(4)
		if err := p.entry(readAt(mem, addr+uint64(int32(r.unsigned(4))))); err != nil {
			return nil, err
		}
	}
	return p.sorted(), r.err
}

// Parse reads the .eh_frame section at addr.
func Parse(mem Memory, addr, size uint64) (Table, error) {
	p := parser{mem: mem, cies: map[uint64]*CIE{}}
	r := readAt(mem, addr).sub(size)
	for len(r.data) >= 4 && [4]byte(r.data) != [4]byte{} {
		if err := p.entry(r); err != nil {
			return nil, err
		}
	}
	return p.sorted(), r.err
}

type parser struct {
	mem  Memory
	cies map[uint64]*CIE
	fdes Table
}

func (p *parser) sorted() Table {
	slices.SortStableFunc(p.fdes, func(a, b FDE) int { return cmp.Compare(a.Start, b.Start) })
	return p.fdes
}

// entry reads one record from section, and keeps it if it is an FDE.
func (p *parser) entry(section *reader) error {
	fde := FDE{Addr: section.addr}
	r := section.sub(section.unsigned(4))
	at := r.addr
	back := r.unsigned(4)
	if back == 0 && r.err == nil {
		return nil
	}
	cie, err := p.cie(at - back)
	if err == nil {
		fde.CIE, fde.Start = cie, r.pointer(cie.addrEncoding)
		fde.End = fde.Start + r.pointer(cie.addrEncoding&0x0f)
		if cie.augmented {
			if extra := r.sub(r.uleb()); cie.lsdaEncoding != encOmit {
				fde.LSDA = extra.pointer(cie.lsdaEncoding)
			}
		}
		fde.program, err = r.data, r.err
	}
	if err != nil {
		return fmt.Errorf("FDE at %#x: %w", fde.Addr, err)
	}
	if fde.Start != 0 && fde.End > fde.Start {
		p.fdes = append(p.fdes, fde)
	}
	return nil
}

func (p *parser) cie(addr uint64) (*CIE, error) {
	if cie := p.cies[addr]; cie != nil {
		return cie, nil
	}
	r := readAt(p.mem, addr)
	r = r.sub(r.unsigned(4))
	id, version := r.unsigned(4), r.u8()
	if id != 0 || version != 1 && version != 3 {
		return nil, errors.New("it points at no CIE")
	}
	augmentation, _, _ := bytes.Cut(r.data, []byte{0})
	r.bytes(uint64(len(augmentation)) + 1)
	cie := &CIE{format: r.format, codeAlign: r.uleb(), dataAlign: r.sleb(), ReturnAddress: r.uleb(), lsdaEncoding: encOmit}
	if len(augmentation) > 0 {
		if augmentation[0] != 'z' {
			return nil, fmt.Errorf("unknown CIE augmentation %q", augmentation)
		}
		if err := cie.augment(augmentation[1:], r.sub(r.uleb())); err != nil {
			return nil, err
		}
	}
	cie.program = r.data
	p.cies[addr] = cie
	return cie, r.err
}

func (c *CIE) augment(letters []byte, r *reader) error {
	c.augmented = true
	for _, letter := range letters {
		switch letter {
		case 'R':
			c.addrEncoding = r.u8()
		case 'L':
			c.lsdaEncoding = r.u8()
		case 'S':
			c.Signal = true
		case 'B', 'G': // AArch64's second key for return addresses, and its tagged stacks
		case 'P':
			enc := r.u8()
			c.Personality = Personality{r.pointer(enc), enc&encIndirect != 0, enc&encPCRel == 0}
		default:
			return fmt.Errorf("unknown CIE augmentation %q", letter)
		}
	}
	return r.err
}

// PositionIndependent reports whether the FDE's pointers need no relocation.
func (f *FDE) PositionIndependent() bool {
	return !f.CIE.Personality.absolute && (f.CIE.lsdaEncoding == encOmit || f.CIE.lsdaEncoding&encPCRel != 0)
}
