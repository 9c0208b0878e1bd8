// Package elfimage reads an ELF file as the loader sees it, and writes one for x86-64
// again with more segments. Program headers are the truth; sections only help.
package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"spotfuzz/internal/binary/ehframe"
)

// MaxSpan bounds a file's size and the span of its addresses. New code reaches
// old code and data with signed 32-bit offsets, and needs room of its own.
const MaxSpan = 1536 << 20

// ErrOtherArchitecture marks a sound ELF file that is not for x86-64.
var ErrOtherArchitecture = errors.New("it is for another architecture")

// ErrTooLarge marks a file that exceeds MaxSpan.
var ErrTooLarge = fmt.Errorf("it spans more than %d MiB", MaxSpan>>20)

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Has reports whether addr is in the range.
func (r Range) Has(addr uint64) bool { return r.Start <= addr && addr < r.End }

// Image is a parsed ELF file.
type Image struct {
	Data    []byte
	Header  elf.Header64
	Progs   []elf.Prog64
	Dynamic []elf.Dyn64 // without the closing DT_NULL

	order    binary.ByteOrder
	wordSize int
	loads    []elf.Prog64
	// file is nil if the section headers are damaged; the loader ignores them too.
	file *elf.File
}

// Open reads the file at path, which must be for x86-64.
func Open(path string) (*Image, error) { return open(path, Parse) }

// OpenAny is Open for a file of any processor.
func OpenAny(path string) (*Image, error) { return open(path, ParseAny) }

func open(path string, parse func([]byte) (*Image, error)) (*Image, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file; name the program itself")
	case info.Size() > MaxSpan:
		return nil, ErrTooLarge
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(data)
}

// Parse reads the bytes of a file for x86-64, which it keeps and never changes.
func Parse(data []byte) (*Image, error) {
	if im := (&Image{Data: data}); bytes.HasPrefix(data, []byte(elf.ELFMAG)) && im.decodeHeader() == nil && !im.IsNative() {
		return nil, fmt.Errorf("%w (%v, %v), not x86-64", ErrOtherArchitecture, im.Machine(), elf.Class(data[elf.EI_CLASS]))
	}
	return ParseAny(data)
}

// ParseAny is Parse for a file of any processor.
func ParseAny(data []byte) (*Image, error) {
	im := &Image{Data: data}
	for _, step := range []func() error{im.parseHeader, im.parseSegments, im.parseDynamic} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	im.file, _ = elf.NewFile(bytes.NewReader(data))
	return im, nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("it is cut short or damaged: %s; get a whole copy", fmt.Sprintf(format, args...))
}

func (im *Image) parseHeader() error {
	if bytes.HasPrefix(im.Data, []byte("#!")) {
		return errors.New("it is a script, not an ELF program; name the program that the script starts")
	}
	if !bytes.HasPrefix(im.Data, []byte(elf.ELFMAG)) {
		return errors.New("it is not an ELF file; name a compiled Linux program")
	}
	if im.decodeHeader() != nil {
		return damaged("the ELF header is incomplete")
	}
	if t := elf.Type(im.Header.Type); t != elf.ET_EXEC && t != elf.ET_DYN {
		return fmt.Errorf("it is of type %v, not a program or shared library; name a linked one", t)
	}
	return nil
}

func (im *Image) parseSegments() error {
	h, size := &im.Header, uint64(len(im.Data))
	if int(h.Phentsize) != im.sized(narrowProgSize, progSize) || h.Phoff > size {
		return damaged("the program headers are misplaced")
	}
	if im.decodeProgs(im.Data[h.Phoff:]) != nil {
		return damaged("the program headers are incomplete")
	}
	end := uint64(0)
	for _, p := range im.Progs {
		if elf.ProgType(p.Type) != elf.PT_LOAD {
			continue
		}
		if p.Filesz > 0 && (p.Off > size || p.Filesz > size-p.Off) {
			return damaged("the segment at %#x lies beyond the file's %d bytes", p.Vaddr, size)
		}
		if p.Filesz > p.Memsz || p.Vaddr < end || p.Vaddr+p.Memsz < p.Vaddr || (p.Vaddr-p.Off)%pageSize != 0 {
			return damaged("the segment at %#x has an impossible size or place", p.Vaddr)
		}
		end = p.Vaddr + p.Memsz
		im.loads = append(im.loads, p)
	}
	if len(im.loads) == 0 || im.loads[0].Off > im.loads[0].Vaddr {
		return damaged("it has no segment that can be loaded")
	}
	if end-im.Base() > MaxSpan {
		return ErrTooLarge
	}
	return nil
}

// Base is the address of the file's first byte.
func (im *Image) Base() uint64 { return im.loads[0].Vaddr - im.loads[0].Off }

// Loads returns the loadable segments in address order.
func (im *Image) Loads() []elf.Prog64 { return im.loads }

// PositionIndependent reports whether the file can be loaded anywhere.
func (im *Image) PositionIndependent() bool { return elf.Type(im.Header.Type) == elf.ET_DYN }

// IsLibrary reports whether the file is a shared library and no program.
func (im *Image) IsLibrary() bool {
	return im.Dynamic != nil && im.PositionIndependent() && im.Tag(elf.DT_FLAGS_1)&uint64(elf.DF_1_PIE) == 0
}

// IsProgram reports whether the file is one to execute. Older linkers do not mark a
// program that can move, and a few libraries have a loader so that they can say their version.
func (im *Image) IsProgram() bool {
	return !im.IsLibrary() || im.Prog(elf.PT_INTERP) != nil && im.Strings(elf.DT_SONAME) == nil
}

// Prog returns the first program header of a type, or nil.
func (im *Image) Prog(t elf.ProgType) *elf.Prog64 {
	for i := range im.Progs {
		if elf.ProgType(im.Progs[i].Type) == t {
			return &im.Progs[i]
		}
	}
	return nil
}

// At returns the file's bytes from addr to the end of its segment, or none.
func (im *Image) At(addr uint64) []byte {
	for i := range im.loads {
		if p := &im.loads[i]; addr-p.Vaddr < p.Filesz {
			return im.Data[p.Off+addr-p.Vaddr : p.Off+p.Filesz : p.Off+p.Filesz]
		}
	}
	return nil
}

// Slice returns up to size bytes at addr.
func (im *Image) Slice(addr, size uint64) []byte {
	b := im.At(addr)
	return b[:min(size, uint64(len(b)))]
}

// Section returns the section of this name, or nil.
func (im *Image) Section(name string) *elf.Section {
	if im.file == nil {
		return nil
	}
	return im.file.Section(name)
}

// Text returns the ranges that may hold code: the executable segments, narrowed
// to their executable sections where those are known.
func (im *Image) Text() []Range {
	var text []Range
	for _, p := range im.loads {
		if elf.ProgFlag(p.Flags)&elf.PF_X == 0 || p.Filesz == 0 {
			continue
		}
		whole := Range{p.Vaddr, p.Vaddr + p.Filesz}
		code := Range{whole.End, whole.Start}
		if im.file != nil {
			for _, s := range im.file.Sections {
				if s.Flags&elf.SHF_EXECINSTR != 0 && whole.Has(s.Addr) {
					code = Range{min(code.Start, s.Addr), max(code.End, s.Addr+min(s.Size, whole.End-s.Addr))}
				}
			}
		}
		if code.Start >= code.End {
			code = whole
		}
		text = append(text, code)
	}
	return text
}

// Frames returns the unwind table, which is empty if the file has none.
func (im *Image) Frames() (ehframe.Table, error) {
	if p := im.Prog(elf.PT_GNU_EH_FRAME); p != nil && p.Filesz > 0 {
		return ehframe.ParseHeader(im, p.Vaddr)
	}
	if s := im.Section(".eh_frame"); s != nil && s.Size > 0 {
		return ehframe.Parse(im, s.Addr, s.Size)
	}
	return nil, nil
}

// Starts returns the two addresses at which a file is first run: the entry point
// and DT_INIT. One that it lacks is 0.
func (im *Image) Starts() [2]uint64 { return [2]uint64{im.Header.Entry, im.Tag(elf.DT_INIT)} }

// Packing says what shows that the program unpacks its code as it starts, or returns "".
func (im *Image) Packing() string {
	if bytes.Contains(im.Data[:min(len(im.Data), 1024)], []byte("UPX!")) {
		return "it is packed with UPX; unpack it with `upx -d`"
	}
	const writableCode = elf.PF_W | elf.PF_X
	for _, p := range im.loads {
		if elf.ProgFlag(p.Flags)&writableCode == writableCode && im.Header.Entry-p.Vaddr < p.Memsz {
			return "it starts in writable code, so it is packed or self-modifying"
		}
	}
	return ""
}

// LoadsOf returns the loadable segments that the start of a file lists, unchecked.
func LoadsOf(head []byte) []elf.Prog64 {
	im := &Image{Data: head}
	if im.parseHeader() != nil || im.Header.Phoff > uint64(len(head)) || im.decodeProgs(head[im.Header.Phoff:]) != nil {
		return nil
	}
	return slices.DeleteFunc(im.Progs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) != elf.PT_LOAD })
}
