// Package driver has the program that stands in for a harness: it needs one library, and makes the calls that each
// input lists. It is an ordinary program that reads two files, so every executor runs it as it runs any other, and so does triage.
// Given a function's address in place of an input, it calls that.
//
// The driver is compiled once for each processor. File adds a segment to that, with the names of its loader and
// libraries, and with the symbols that a plug-in expects of its host.
package driver

import (
	"bytes"
	"debug/elf"
	"embed"
	"encoding/binary"
	"fmt"
	"slices"

	"spotfuzz/internal/binary/elfimage"
)

//go:generate go run spotfuzz/internal/dev/cbuild x86_64-program x86_64.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild aarch64-program aarch64.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild arm-program arm.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild i386-program i386.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild mips-program mips.elf c/*.c
//go:generate go run spotfuzz/internal/dev/cbuild mipsel-program mipsel.elf c/*.c

//go:embed *.elf
var objects embed.FS

// Name is that of its file, by which its code is left uncovered and out of a bug's id.
const Name = "libspotfuzz-driver"

// standIn is the function that each of a host's leads to.
const standIn = "spotfuzz_stand_in"

// Is reports whether a program is a driver.
func Is(program *elfimage.Image) bool {
	return bytes.Contains(program.Table(elf.DT_STRTAB, elf.DT_STRSZ), []byte("\x00"+standIn+"\x00"))
}

// Links is what the loader is to be told.
type Links struct {
	Loader string
	Needed []string
	// SearchPath may be empty.
	SearchPath string
	// Each of the Functions returns 0, and each of the Variables is a page of zeros.
	Functions, Variables []string
}

const pageSize = 4096

// File returns the driver for a library's processor.
func File(library *elfimage.Image, links Links) ([]byte, error) {
	image, err := objectFor(library)
	if err != nil {
		return nil, err
	}
	last := image.Loads()[len(image.Loads())-1]
	s := &segment{image: image, start: (max(last.Vaddr+last.Memsz, uint64(len(image.Data))) + pageSize - 1) &^ (pageSize - 1)}
	s.order, s.wordSize = image.Format()
	s.texts = slices.Clone(image.Table(elf.DT_STRTAB, elf.DT_STRSZ))

	// The loader looks for a symbol in the libraries in this order.
	dynamic := []elf.Dyn64{{Tag: int64(elf.DT_DEBUG)}, {Tag: int64(elf.DT_FLAGS_1), Val: uint64(elf.DF_1_PIE)}}
	for _, name := range links.Needed {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_NEEDED), Val: s.text(name)})
	}
	if links.SearchPath != "" {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(elf.DT_RPATH), Val: s.text(links.SearchPath)})
	}
	s.add(make([]byte, pageSize*len(links.Variables)))
	moved := s.addSymbols(links)
	moved[elf.DT_STRTAB], moved[elf.DT_STRSZ] = s.add(s.texts), uint64(len(s.texts))
	for _, d := range image.Dynamic {
		if value, ok := moved[elf.DynTag(d.Tag)]; ok {
			d.Val = value
		}
		dynamic = append(dynamic, d)
	}
	loader := s.add(append([]byte(links.Loader), 0))

	file := slices.Concat(image.Data, make([]byte, int(s.start)-len(image.Data)), s.bytes)
	at := file[image.Prog(elf.PT_DYNAMIC).Off:][:0] // which has spare entries
	for _, d := range dynamic {
		at = s.appendWords(at, uint64(d.Tag), d.Val)
	}
	s.setHeader(file, elf.PT_INTERP, elf.PT_INTERP, loader, uint64(len(links.Loader)+1), 1)
	s.setHeader(file, elf.PT_NOTE, elf.PT_LOAD, s.start, uint64(len(s.bytes)), pageSize)
	s.takeFlags(file, library)
	s.moveTexts(file, moved[elf.DT_STRTAB], moved[elf.DT_STRSZ])
	return file, nil
}

// moveTexts tells the section of the dynamic strings where they are now. Only the loader does without sections.
func (s *segment) moveTexts(file []byte, addr, size uint64) {
	h, old := s.image.Header, s.appendWords(nil, s.image.Tag(elf.DT_STRTAB))
	for header := range slices.Chunk(file[h.Shoff:][:h.Shnum*h.Shentsize], max(int(h.Shentsize), 1)) { // those of 32 bits are not read
		if place := header[8+s.wordSize:]; bytes.HasPrefix(place, old) { // after its name, type and flags
			s.appendWords(place[:0], addr, addr, size)
		}
	}
}

// takeFlags is needed since a loader refuses a library that differs from the program in its use of floats.
func (s *segment) takeFlags(file []byte, library *elfimage.Image) {
	const flagsAt = 24 // and three words
	s.order.PutUint32(file[flagsAt+3*s.wordSize:], library.Header.Flags)
	own, its := s.image.Prog(elf.PT_MIPS_ABIFLAGS), library.Prog(elf.PT_MIPS_ABIFLAGS)
	if own != nil && its != nil {
		copy(file[own.Off:][:own.Filesz], library.Slice(its.Vaddr, its.Filesz))
	} else if own != nil {
		s.setHeader(file, elf.PT_MIPS_ABIFLAGS, elf.PT_NULL, 0, 0, 0)
	}
}

func objectFor(library *elfimage.Image) (*elfimage.Image, error) {
	entries, _ := objects.ReadDir(".") // they are embedded
	for _, entry := range entries {
		file, _ := objects.ReadFile(entry.Name())
		if image, err := elfimage.ParseAny(file); err == nil && image.SameProcessor(library) {
			return image, nil
		}
	}
	return nil, fmt.Errorf("it is for %v, and libraries are fuzzed on x86, ARM, AArch64 and 32-bit MIPS; name a program that calls it", library.Machine())
}

// segment is what is added to the driver. Its addresses are its offsets in the file.
type segment struct {
	image        *elfimage.Image
	order        binary.ByteOrder
	wordSize     int
	start        uint64
	bytes, texts []byte
}

func (s *segment) add(data any) (addr uint64) {
	s.bytes = append(s.bytes, make([]byte, -len(s.bytes)&7)...)
	addr = s.start + uint64(len(s.bytes))
	s.bytes, _ = binary.Append(s.bytes, s.order, data) // all have a fixed size
	return addr
}

func (s *segment) text(text string) (offset uint64) {
	offset, s.texts = uint64(len(s.texts)), append(append(s.texts, text...), 0)
	return offset
}

func (s *segment) appendWords(to []byte, words ...uint64) []byte {
	for _, word := range words {
		to, _ = binary.Append(to, s.order, map[int]any{4: uint32(word), 8: word}[s.wordSize])
	}
	return to
}

// addSymbols adds the driver's table of symbols with the stand-ins, and a hash table in which all are on one chain.
func (s *segment) addSymbols(links Links) map[elf.DynTag]uint64 {
	count, size := s.order.Uint32(s.image.At(s.image.Tag(elf.DT_HASH)+4)), s.image.Tag(elf.DT_SYMENT)
	table := bytes.Clone(s.image.Slice(s.image.Tag(elf.DT_SYMTAB), uint64(count)*size))
	define := func(name string, addr uint64, kind elf.SymType) {
		const anySection = 1
		info, text := elf.ST_INFO(elf.STB_GLOBAL, kind), uint32(s.text(name))
		table, _ = binary.Append(table, s.order, map[int]any{
			4: elf.Sym32{Name: text, Info: info, Shndx: anySection, Value: uint32(addr)}, 8: elf.Sym64{Name: text, Info: info, Shndx: anySection, Value: addr},
		}[s.wordSize])
		count++
	}
	own := s.image.Symbols()
	code := own[slices.IndexFunc(own, func(symbol elfimage.Symbol) bool { return symbol.Name == standIn })].Addr
	for _, name := range links.Functions {
		define(name, code, elf.STT_FUNC)
	}
	for i, name := range links.Variables {
		define(name, s.start+uint64(i)*pageSize, elf.STT_OBJECT)
	}
	hash := []uint32{1, count, count - 1, 0}
	for i := range count - 1 {
		hash = append(hash, i)
	}
	return map[elf.DynTag]uint64{elf.DT_SYMTAB: s.add(table), elf.DT_HASH: s.add(hash)}
}

// setHeader replaces the first program header of a type.
func (s *segment) setHeader(file []byte, old, kind elf.ProgType, addr, size, alignment uint64) {
	const flags = uint32(elf.PF_R | elf.PF_W)
	i := slices.IndexFunc(s.image.Progs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == old })
	var header any = elf.Prog64{Type: uint32(kind), Flags: flags, Off: addr, Vaddr: addr, Paddr: addr, Filesz: size, Memsz: size, Align: alignment}
	if s.wordSize == 4 {
		header = elf.Prog32{Type: uint32(kind), Flags: flags, Off: uint32(addr), Vaddr: uint32(addr), Paddr: uint32(addr), Filesz: uint32(size), Memsz: uint32(size), Align: uint32(alignment)}
	}
	_, _ = binary.Encode(file[int(s.image.Header.Phoff)+i*int(s.image.Header.Phentsize):], s.order, header) // it has a fixed size
}
