package emulator

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target/abi"
)

// module is one of the guest's files.
type module struct {
	*elfimage.Image
	path      string // with no links
	functions []elfimage.Symbol
}

// Modules are the files that a guest has loaded, the program first.
type Modules []module

// ReadModules reads the program and those of the other files that are for its processor.
func (e *Emulator) ReadModules(others []string) (modules Modules, _ error) {
	for _, path := range append([]string{e.program}, others...) {
		path, err := filepath.EvalSymlinks(path)
		m := module{path: path}
		if err == nil {
			m.Image, err = elfimage.OpenAny(path)
		}
		if err != nil && modules == nil {
			return nil, err
		}
		if err == nil && (modules == nil || m.SameProcessor(modules[0].Image)) && !slices.ContainsFunc(modules, func(old module) bool { return old.path == path }) {
			m.functions = slices.DeleteFunc(m.Symbols(), func(s elfimage.Symbol) bool { return s.Type != elf.STT_FUNC && s.Type != elf.STT_GNU_IFUNC })
			modules = append(modules, m)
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

// hook is for the first byte of a function. It has no kind if the module lacks that.
func (m module) hook(name string, kind abi.HookKind) (h abi.Hook) {
	if i := slices.IndexFunc(m.functions, func(s elfimage.Symbol) bool { return s.Name == name }); i >= 0 {
		h = abi.Hook{Place: placeIn(m.path, m.Offset(m.functions[i].Addr)), Size: 1, Kind: kind}
		if m.functions[i].Type == elf.STT_GNU_IFUNC {
			h.IsIndirect = 1
		}
	}
	return h
}

// names are those by which a user may mean a module.
func (m module) names() []string {
	return append(m.Strings(elf.DT_SONAME), filepath.Base(m.path), m.path)
}

// Find resolves a PLACE. With no module named, an address is the program's, and a name is looked for in every module.
// pointer is one more than the hook's place for code in Thumb or MIPS16.
func (modules Modules) Find(place string, kind abi.HookKind) (_ abi.Hook, pointer uint64, _ error) {
	var all []string
	for _, m := range modules {
		all = append(all, m.names()...)
	}
	spec, err := symbols.ParsePoint(place, all...)
	if err != nil {
		return abi.Hook{}, 0, err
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
				return abi.Hook{}, 0, err
			} else if !found {
				continue
			}
		}
		if !slices.ContainsFunc(m.Loads(), func(p elf.Prog64) bool { return p.Flags&uint32(elf.PF_X) != 0 && addr-p.Vaddr < p.Filesz }) {
			return abi.Hook{}, 0, fmt.Errorf("%s has no code there; give the address as objdump -d shows it", filepath.Base(m.path))
		}
		if slices.ContainsFunc(m.functions, func(f elfimage.Symbol) bool { return f.Addr == addr && f.Thumb }) {
			addr |= 1
		}
		pointer = placeIn(m.path, m.Offset(addr))
		if m.Machine() == elf.EM_ARM || m.Machine() == elf.EM_MIPS {
			addr &^= 1
		}
		return abi.Hook{Place: placeIn(m.path, m.Offset(addr)), Size: 1, Kind: kind}, pointer, nil
	}
	return abi.Hook{}, 0, errors.New("no function has that name; give its address, as 0x1234 or MODULE+0x1234")
}

// The functions of a C library that the checked build knows. An allocator's first four are in the order that it needs.
var (
	allocator = []struct {
		name string
		kind abi.HookKind
	}{
		{"malloc", abi.HookMalloc}, {"calloc", abi.HookCalloc}, {"realloc", abi.HookRealloc}, {"free", abi.HookFree}, {"malloc_usable_size", abi.HookSize},
		{"memalign", abi.HookAligns}, {"aligned_alloc", abi.HookAligns}, {"posix_memalign", abi.HookAligns}, {"valloc", abi.HookAligns},
	}
	// The limit is as in abi.Hook.
	accessors = []struct {
		kind  abi.HookKind
		limit uint8
		names string
	}{
		{abi.HookCopies, 3, "memcpy memmove mempcpy __memcpy_chk __memmove_chk __aeabi_memcpy"}, {abi.HookFills, 3, "memset __memset_chk"}, {abi.HookCompares, 3, "memcmp"},
		{abi.HookString, 0, "strlen strrchr strdup"}, {abi.HookString, 2, "strnlen"},
		{abi.HookSource, 0, "strcpy stpcpy strcat"}, {abi.HookSource, 3, "strncpy stpncpy strncat"},
		{abi.HookMatches, 0, "strcmp"}, {abi.HookMatches, 3, "strncmp"}, {abi.HookMatchesAnyCase, 0, "strcasecmp"}, {abi.HookMatchesAnyCase, 3, "strncasecmp"},
		{abi.HookFinds, 0, "strchr strchrnul"}, {abi.HookFindsByte, 0, "rawmemchr"}, {abi.HookFindsByte, 3, "memchr"},
		{abi.HookSpans, 0, "strspn"}, {abi.HookSpansOthers, 0, "strcspn strpbrk"}, {abi.HookSearches, 0, "strstr"},
	}
	scanner = regexp.MustCompile(`^_+(GI_+|aeabi_|new_)?(str|stp|mem|wcs|wcp|wmem|rawmem)|^(str|stp|wcs|wcp)n?(case)?(len|cmp|cpy|cat|r?chr(nul)?|c?spn|pbrk|str)$|^w?mem(r?chr|cmp|p?cpy|ccpy|move|mem)$|^(two|three|four)(way|byte)_`)
)

// HeapHooks returns the hooks of the checked build, or none if no allocator is found.
func (modules Modules) HeapHooks() (hooks []abi.Hook) {
	for _, m := range modules {
		// Older loaders have a small allocator of their own, but musl's is the C library.
		name := filepath.Base(m.path)
		if m.hook("malloc", abi.HookMalloc).Size == 0 || m.hook("free", abi.HookFree).Size == 0 || strings.HasPrefix(name, "ld") && !strings.Contains(name, "musl") && m.IsLibrary() {
			continue
		}
		for _, f := range allocator {
			hooks = append(hooks, m.hook(f.name, f.kind))
		}
		for _, a := range accessors {
			for name := range strings.FieldsSeq(a.names) {
				if h := m.hook(name, a.kind); h.Size != 0 {
					h.Limit = a.limit
					hooks = append(hooks, h)
				}
			}
		}
		for _, f := range m.functions {
			if h := (abi.Hook{Place: placeIn(m.path, m.Offset(f.Addr)), Size: uint32(cmp.Or(f.Size, 1)), Kind: abi.HookScans}); !m.IsLibrary() && scanner.MatchString(f.Name) && !slices.Contains(hooks, h) {
				hooks = append(hooks, h)
			}
		}
	}
	return hooks
}

// CanCheck reports whether a program has a checked build. That takes an allocator that can be found, and a
// processor on which a function has one entry. For x86-64 there is an allocator to preload.
func CanCheck(path string) bool {
	image, err := elfimage.OpenAny(path)
	if err != nil || !slices.Contains([]elf.Machine{elf.EM_AARCH64, elf.EM_ARM, elf.EM_MIPS, elf.EM_386, elf.EM_RISCV, elf.EM_S390}, image.Machine()) {
		return false
	}
	return len(image.Strings(elf.DT_NEEDED)) > 0 || slices.ContainsFunc(image.Symbols(), func(s elfimage.Symbol) bool { return s.Name == "malloc" })
}
