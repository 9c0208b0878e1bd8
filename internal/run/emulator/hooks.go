package emulator

import (
	"cmp"
	"debug/elf"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target/abi"
)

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

// hasAllocator passes over the small one that older loaders have, but musl's loader is the C library.
func (m module) hasAllocator() bool {
	name := filepath.Base(m.path)
	isLoader := strings.HasPrefix(name, "ld") && !strings.Contains(name, "musl") && m.IsLibrary()
	return m.hook("malloc", abi.HookMalloc).Size != 0 && m.hook("free", abi.HookFree).Size != 0 && !isLoader
}

// HeapHooks returns the hooks of the checked build, or none if no allocator is found.
func (modules Modules) HeapHooks() (hooks []abi.Hook) {
	for _, m := range modules {
		if !m.hasAllocator() {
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
// processor on which a function has one entry. Whether a packed program loads a C library shows only as it runs.
func CanCheck(path string) bool {
	image, err := elfimage.OpenAny(path)
	if err != nil || image.Machine() == elf.EM_PPC64 {
		return false
	}
	return len(image.Strings(elf.DT_NEEDED)) > 0 || image.IsNative() && image.Packing() != "" ||
		slices.ContainsFunc(image.Symbols(), func(s elfimage.Symbol) bool { return s.Name == "malloc" })
}
