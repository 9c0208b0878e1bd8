// Package generators brings into the world the random bytes that do not follow from
// the kernel's: OpenSSL mixes in addresses, which differ between builds, and
// std::random_device asks the processor. A preloaded library stands in for both.
package generators

import (
	"debug/elf"
	_ "embed"
	"slices"
	"strings"

	"spotfuzz/internal/target"
)

//go:generate go run spotfuzz/internal/dev/cbuild shared generators.elf c/generators.c -nostdlib -fno-builtin

// Library is the stand-in.
//
//go:embed generators.elf
var Library []byte

// Used reports whether the covered code in a target's folder calls one of them.
func Used(dir string) bool {
	manifest, err := target.Open(dir)
	return err == nil && slices.ContainsFunc(manifest.Modules, imports)
}

func imports(module target.Module) bool {
	file, err := elf.Open(module.Path)
	if err != nil {
		return false // starting it will say why
	}
	defer func() { _ = file.Close() }()
	symbols, _ := file.DynamicSymbols() // a static program has none
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		isGenerator := strings.HasPrefix(s.Name, "RAND_") && strings.Contains(s.Name, "bytes") || s.Name == "_ZNSt13random_device9_M_getvalEv"
		return s.Section == elf.SHN_UNDEF && isGenerator
	})
}
