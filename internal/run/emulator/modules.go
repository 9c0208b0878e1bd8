package emulator

import (
	"debug/elf"
	"errors"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target/abi"
)

// module is one of the guest's files.
type module struct {
	*elfimage.Image
	path      string // with no links
	functions []elfimage.Symbol
	// These are set for a packed program; see Loaded.
	start  uint64
	isFile func(addr uint64) bool
}

func newModule(path string, image *elfimage.Image) module {
	functions := slices.DeleteFunc(image.Symbols(), func(s elfimage.Symbol) bool { return s.Type != elf.STT_FUNC && s.Type != elf.STT_GNU_IFUNC })
	return module{Image: image, path: path, functions: functions}
}

// Modules are the files that a guest has loaded, the program first.
type Modules []module

// ReadModules reads the program and those of the other files that are for its processor.
func (e *Emulator) ReadModules(others []string) (modules Modules, _ error) {
	for _, path := range append([]string{e.program}, others...) {
		path, err := filepath.EvalSymlinks(path)
		var image *elfimage.Image
		if err == nil {
			image, err = elfimage.OpenAny(path)
		}
		if err != nil && modules == nil {
			return nil, err
		}
		if err == nil && (modules == nil || image.SameProcessor(modules[0].Image)) && !slices.ContainsFunc(modules, func(old module) bool { return old.path == path }) {
			modules = append(modules, newModule(path, image))
		}
	}
	return modules, nil
}

// placeIn is a place as abi.Guest has them.
func placeIn(path string, offset uint64) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(filepath.Base(path)))
	return hash.Sum64() + offset
}

// names are those by which a user may mean a module.
func (m module) names() []string {
	return append(m.Strings(elf.DT_SONAME), filepath.Base(m.path), m.path)
}

// Loaded tells where the program started, and whether a file lies at an address. A packed program's code may be in none.
func (modules Modules) Loaded(start uint64, isFile func(addr uint64) bool) {
	if program := &modules[0]; program.Packing() != "" {
		program.start, program.isFile = start, isFile
	}
}

// Location is a place in a guest's code.
type Location struct {
	Path  string
	Image *elfimage.Image
	// Addr is the module's own address, and Place is as in abi.Guest. Both are one more for code in Thumb or MIPS16.
	Addr, Place uint64
}

// Hook is for the first byte there.
func (l Location) Hook(kind abi.HookKind) abi.Hook {
	return abi.Hook{Place: l.Place - l.mode(), Size: 1, Kind: kind}
}

// Code returns the file's bytes from there on.
func (l Location) Code() []byte { return l.Image.At(l.Addr - l.mode()) }

func (l Location) mode() uint64 {
	if machine := l.Image.Machine(); machine == elf.EM_ARM || machine == elf.EM_MIPS {
		return l.Addr & 1
	}
	return 0
}

// Find resolves a PLACE. With no module named, an address is the program's, and a name is looked for in every module.
func (modules Modules) Find(place string) (Location, error) {
	var all []string
	for _, m := range modules {
		all = append(all, m.names()...)
	}
	spec, err := symbols.ParsePoint(place, all...)
	if err != nil {
		return Location{}, err
	}
	for _, m := range modules {
		if spec.Module != "" && !slices.Contains(m.names(), spec.Module) {
			continue
		}
		addr := spec.Start
		if spec.Name != "" {
			var named []symbols.Named
			for _, f := range m.functions {
				named = append(named, symbols.Named{Symbol: f.Name, Addr: f.Addr})
			}
			var found bool
			if addr, found, err = spec.Pick(named); err != nil {
				return Location{}, err
			} else if !found {
				continue
			}
		}
		if m.Packing() == "" && !slices.ContainsFunc(m.Loads(), func(p elf.Prog64) bool { return p.Flags&uint32(elf.PF_X) != 0 && addr-p.Vaddr < p.Filesz }) {
			return Location{}, fmt.Errorf("%s has no code there; give the address as objdump -d shows it", filepath.Base(m.path))
		}
		if slices.ContainsFunc(m.functions, func(f elfimage.Symbol) bool { return f.Addr == addr && f.Thumb }) {
			addr |= 1
		}
		if at := m.start + addr - m.Header.Entry; m.isFile != nil && !m.isFile(at) {
			return Location{m.path, m.Image, addr, at}, nil
		}
		return Location{m.path, m.Image, addr, placeIn(m.path, m.Offset(addr))}, nil
	}
	return Location{}, errors.New("no function has that name; give its address, as 0x1234 or MODULE+0x1234")
}

// Preloading returns the modules with one more, which the loader searches first.
func (modules Modules) Preloading(name string, image *elfimage.Image) Modules {
	return append(Modules{newModule(name, image)}, modules...)
}
