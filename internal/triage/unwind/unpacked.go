package unwind

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/tracer"
)

// A packer puts the program's segments in memory of no file, with their ELF header and unwind tables.

// packedProgram is the key of the last such module that was found. Until then it has only a name.
const packedProgram = "packed program"

// NameUnpacked gives what is found there the name of the program's file.
func (all Modules) NameUnpacked(path string) {
	real, _ := filepath.EvalSymlinks(path) // it will fail to run too
	all[packedProgram] = &Module{Name: filepath.Base(cmp.Or(real, path))}
}

// UnpackedAt returns the mappings of that module if it is loaded with a bias, for a space whose memory is gone.
func (all Modules) UnpackedAt(bias uint64) (mappings tracer.Mappings) {
	if image := all.Image(packedProgram); image != nil {
		for _, p := range image.Loads() {
			mappings = append(mappings, tracer.Mapping{Start: bias + p.Vaddr, End: bias + p.Vaddr + p.Filesz, Offset: p.Off, Read: true, Path: packedProgram})
		}
	}
	return mappings
}

// unpacked returns the module whose header lies at the start of a mapping, or of one shortly before it, and that address.
func (s *Space) unpacked(code tracer.Mapping) (_ *Module, base uint64) {
	const farthest = 3 // mappings
	last := slices.Index(s.Mappings, code)
	for i := last; i >= max(0, last-farthest) && !s.Mappings[i].HasFile() && s.Mappings[i].Path != "[vdso]" && s.modules[packedProgram] != nil; i-- {
		if base = s.Mappings[i].Start; bytes.Equal(s.read(base, len(elf.ELFMAG)), []byte(elf.ELFMAG)) {
			if _, tried := s.images[base]; !tried {
				s.images[base] = s.readModule(base)
			}
			return s.images[base], base
		}
	}
	return nil, 0
}

// readModule rebuilds a file from the segments that cannot have changed.
func (s *Space) readModule(base uint64) *Module {
	const headers, largest = 4096, 256 << 20
	head := s.read(base, headers)
	key := fmt.Sprint(packedProgram, crc32.ChecksumIEEE(head))
	if m, known := s.modules[key]; known {
		return m
	}
	s.modules[key] = nil
	loads, size := elfimage.LoadsOf(head), uint64(0)
	for _, p := range loads {
		size = max(size, min(p.Off, largest)+min(p.Filesz, largest))
	}
	if size == 0 || size >= largest {
		return nil
	}
	file := make([]byte, size)
	for i, p := range loads {
		if i == 0 || elf.ProgFlag(p.Flags)&elf.PF_W == 0 {
			copy(file[p.Off:], s.read(base+p.Vaddr-(loads[0].Vaddr-loads[0].Off), int(p.Filesz)))
		}
	}
	if image, err := elfimage.ParseAny(file); err == nil {
		if m := NewModule(s.modules[packedProgram].Name, image); m.processor == s.Processor {
			s.modules[key], s.modules[packedProgram] = m, m
		}
	}
	return s.modules[key]
}
