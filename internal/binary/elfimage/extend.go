package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// addedHeaders bounds the program headers that an Extension adds: three
// segments, and those of an Addition.
const addedHeaders = 5

// programGap keeps an access past a program's last variable a fault, as it is in
// the original, whose heap lies a random distance away. It covers any 16-bit index
// into an array of 16-byte elements. A library needs none: another one follows it.
const programGap = 1 << 20

// Addition is the code and data that a file gains.
type Addition struct {
	// Bytes are loaded read-only and executable at the Extension's Start.
	Bytes []byte
	// ZeroAddr and ZeroSize place zeroed, writable pages after them.
	ZeroAddr, ZeroSize uint64
	// Entry and Init, where not 0, replace the entry point and DT_INIT.
	Entry, Init uint64
	// Headers, at most two, are added or replace the one of their type.
	Headers []Header
	Patches []Patch
}

// Header is a program header that points into an Addition's bytes.
type Header struct {
	Type       elf.ProgType
	Addr, Size uint64
}

// Patch replaces bytes of the original.
type Patch struct {
	Addr  uint64
	Bytes []byte
}

// Extension is a file that is about to gain segments.
//
// The program headers move to the first new page, and each new byte's offset in
// the file is its distance from Base. Older kernels and QEMU find the headers
// only by that rule; the hole that it leaves for the bss takes no room on disk.
type Extension struct {
	im      *Image
	gap     uint64 // unmapped bytes before the new segments
	dynamic []elf.Dyn64
	strings []byte // the whole new string table, if any string is added
	patches []Patch
}

// Extend starts an extension. A library's gains a DT_INIT if it has none.
func (im *Image) Extend(library bool) *Extension {
	e := &Extension{im: im, dynamic: slices.Clone(im.Dynamic)}
	if library {
		e.set(elf.DT_INIT, im.Tag(elf.DT_INIT))
	} else {
		e.gap = programGap
	}
	return e
}

func (e *Extension) set(tag elf.DynTag, value uint64) {
	i := slices.IndexFunc(e.dynamic, func(d elf.Dyn64) bool { return d.Tag == int64(tag) })
	if i < 0 {
		i, e.dynamic = len(e.dynamic), append(e.dynamic, elf.Dyn64{Tag: int64(tag)})
	}
	e.dynamic[i].Val = value
}

func (e *Extension) addString(s string) uint64 {
	if e.strings == nil {
		e.strings = slices.Clone(e.im.Table(elf.DT_STRTAB, elf.DT_STRSZ))
	}
	offset := len(e.strings)
	e.strings = append(append(e.strings, s...), 0)
	return uint64(offset)
}

// SetSearchPath replaces DT_RPATH and DT_RUNPATH by one entry with either tag.
func (e *Extension) SetSearchPath(tag elf.DynTag, path string) {
	e.dynamic = slices.DeleteFunc(e.dynamic, func(d elf.Dyn64) bool {
		return d.Tag == int64(elf.DT_RPATH) || d.Tag == int64(elf.DT_RUNPATH)
	})
	e.set(tag, e.addString(path))
}

// AddNeeded makes the file need one more library, after all others.
func (e *Extension) AddNeeded(name string) {
	e.dynamic = append(e.dynamic, elf.Dyn64{Tag: int64(elf.DT_NEEDED), Val: e.addString(name)})
}

// RenameNeeded passes the name of each needed library through rename.
func (e *Extension) RenameNeeded(rename func(string) string) {
	for i, d := range e.dynamic {
		if d.Tag == int64(elf.DT_NEEDED) {
			if old := e.im.String(d.Val); rename(old) != old {
				e.dynamic[i].Val = e.addString(rename(old))
				e.renameVersionNeeds(old, e.dynamic[i].Val)
			}
		}
	}
}

// renameVersionNeeds goes through DT_VERNEED, whose records name their library again.
func (e *Extension) renameVersionNeeds(old string, name uint64) {
	const size, file, next = 16, 4, 12 // of a record, and the offsets of two fields
	for at, more := e.im.Tag(elf.DT_VERNEED), true; at != 0 && more && len(e.im.At(at)) >= size; {
		record := e.im.At(at)
		if e.im.String(uint64(binary.LittleEndian.Uint32(record[file:]))) == old {
			e.patches = append(e.patches, Patch{at + file, binary.LittleEndian.AppendUint32(nil, uint32(name))})
		}
		step := binary.LittleEndian.Uint32(record[next:])
		at, more = at+uint64(step), step != 0
	}
}

func pageUp(n uint64) uint64 { return (n + pageSize - 1) &^ (pageSize - 1) }

// layout returns the address of the dynamic section, which moves to a writable
// page of its own if it outgrows its place, and that of the program headers.
func (e *Extension) layout() (dynamic, headers uint64) {
	im, size := e.im, uint64(len(e.dynamic)+1)*dynSize
	last := im.loads[len(im.loads)-1]
	free := pageUp(max(last.Vaddr+last.Memsz, im.Base()+uint64(len(im.Data)))) + e.gap
	if p := im.Prog(elf.PT_DYNAMIC); p == nil {
		return 0, free
	} else if size <= uint64(len(im.Slice(p.Vaddr, p.Filesz))) {
		return p.Vaddr, free
	}
	return free, free + pageUp(size)
}

func (e *Extension) stringsAddr() uint64 {
	_, headers := e.layout()
	return headers + uint64(len(e.im.Progs)+addedHeaders)*progSize
}

// Start is where an Addition's bytes will lie, once the dynamic section is edited.
func (e *Extension) Start() uint64 { return e.stringsAddr() + uint64(len(e.strings)) }

// WriteTo writes the original with the addition.
func (e *Extension) WriteTo(file io.WriterAt, add *Addition) error {
	im := e.im
	dynamic, headers := e.layout()
	if add.Init != 0 {
		e.set(elf.DT_INIT, add.Init)
	}
	if e.strings != nil {
		e.set(elf.DT_STRTAB, e.stringsAddr())
		e.set(elf.DT_STRSZ, uint64(len(e.strings)))
	}
	progs := e.programHeaders(add)
	h := im.Header
	h.Phoff, h.Phnum = headers-im.Base(), uint16(len(progs))
	if add.Entry != 0 {
		h.Entry = add.Entry
	}

	old := slices.Clone(im.Data)
	for _, p := range slices.Concat(e.patches, add.Patches) {
		copy(old[im.Offset(p.Addr):], p.Bytes)
	}
	var err error
	write := func(offset uint64, value any) {
		data, raw := value.([]byte)
		if !raw {
			data, _ = binary.Append(nil, binary.LittleEndian, value) // cannot fail on a fixed-size type
		}
		_, writeErr := file.WriteAt(data, int64(offset))
		err = errors.Join(err, writeErr)
	}
	write(0, old)
	write(0, h)
	if dynamic != 0 {
		write(im.Offset(dynamic), append(e.dynamic, elf.Dyn64{}))
	}
	write(h.Phoff, progs)
	write(im.Offset(e.stringsAddr()), e.strings)
	write(im.Offset(e.Start()), add.Bytes)
	// A program may look for its payload from either end of the file.
	write(im.Offset(e.Start())+uint64(len(add.Bytes)), im.appended())
	return err
}

// Offset returns the place in the file of an old or a new address.
func (im *Image) Offset(addr uint64) uint64 {
	for _, p := range im.loads {
		if addr-p.Vaddr < p.Filesz {
			return p.Off + addr - p.Vaddr
		}
	}
	return addr - im.Base()
}

func (e *Extension) programHeaders(add *Addition) []elf.Prog64 {
	im := e.im
	dynamic, headers := e.layout()
	header := func(t elf.ProgType, flags elf.ProgFlag, addr, size, align uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(t), Flags: uint32(flags), Off: im.Offset(addr), Vaddr: addr, Paddr: addr, Filesz: size, Memsz: size, Align: align}
	}
	progs := slices.Clone(im.Progs)
	replace := func(p elf.Prog64, required bool) {
		if i := slices.IndexFunc(progs, func(old elf.Prog64) bool { return old.Type == p.Type }); i >= 0 {
			progs[i] = p
		} else if required {
			progs = append(progs, p)
		}
	}
	var loads []elf.Prog64
	if dynamic != 0 && dynamic != im.Prog(elf.PT_DYNAMIC).Vaddr {
		size := uint64(len(e.dynamic)+1) * dynSize
		loads = append(loads, header(elf.PT_LOAD, elf.PF_R|elf.PF_W, dynamic, size, pageSize))
		replace(header(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, dynamic, size, 8), true)
	}
	zero := header(elf.PT_LOAD, elf.PF_R|elf.PF_W, add.ZeroAddr, add.ZeroSize, pageSize)
	zero.Off, zero.Filesz = 0, 0
	loads = append(loads, header(elf.PT_LOAD, elf.PF_R|elf.PF_X, headers, e.Start()+uint64(len(add.Bytes))-headers, pageSize), zero)
	afterLoads := slices.Index(progs, im.loads[len(im.loads)-1]) + 1
	progs = slices.Insert(progs, afterLoads, loads...)
	for _, h := range add.Headers {
		replace(header(h.Type, elf.PF_R, h.Addr, h.Size, 4), true)
	}
	replace(header(elf.PT_PHDR, elf.PF_R, headers, uint64(len(progs))*progSize, 8), false)
	return progs
}

// appended returns the bytes after everything that the ELF headers describe.
func (im *Image) appended() []byte {
	end := uint64(0)
	for _, p := range im.Progs {
		end = max(end, p.Off+p.Filesz)
	}
	if im.file != nil && len(im.file.Sections) > 0 {
		end = max(end, im.Header.Shoff+uint64(len(im.file.Sections))*uint64(im.Header.Shentsize))
		for _, s := range im.file.Sections {
			if s.Type != elf.SHT_NOBITS {
				end = max(end, s.Offset+s.FileSize)
			}
		}
	}
	return im.Data[min(end, uint64(len(im.Data))):]
}
