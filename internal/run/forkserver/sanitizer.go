package forkserver

import (
	"debug/elf"
	"slices"
)

// needsAgentsAddresses reports whether a program was built with MemorySanitizer. Its shadow
// memory lies where the agent does, and it aborts, as for a finding, if it cannot have that.
func needsAgentsAddresses(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false // starting it will say why
	}
	defer func() { _ = program.Close() }()
	symbols, _ := program.DynamicSymbols() // a static program has none, and no sanitizer
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "__msan_init" })
}
