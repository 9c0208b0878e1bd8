// Package generators makes two sources of random bytes repeatable. OpenSSL mixes in
// addresses, which differ between builds, and std::random_device asks the processor.
// A preloaded library replaces both with getrandom, which the stored world answers.
package generators

import (
	"debug/elf"
	_ "embed"
	"slices"
	"strings"
	"sync"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target"
)

//go:generate go run spotfuzz/internal/dev/cbuild shared generators.elf c/generators.c -nostdlib -fno-builtin

// Library is the stand-in.
//
//go:embed generators.elf
var Library []byte

// Used reports whether any of the covered modules calls one of them.
func Used(modules []target.Module) bool {
	return slices.ContainsFunc(modules, func(m target.Module) bool {
		uses, known := answers.Load(m.Path + m.SHA256)
		if !known {
			uses = slices.ContainsFunc(elfimage.DynamicSymbols(m.Path), isGenerator)
			answers.Store(m.Path+m.SHA256, uses)
		}
		return uses.(bool)
	})
}

// answers is a cache by path and hash, since every build and every worker asks.
var answers sync.Map

func isGenerator(s elf.Symbol) bool {
	return s.Section == elf.SHN_UNDEF && (strings.HasPrefix(s.Name, "RAND_") && strings.Contains(s.Name, "bytes") || s.Name == "_ZNSt13random_device9_M_getvalEv")
}
