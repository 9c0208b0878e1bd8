package forkserver

import (
	"debug/elf"
	"slices"

	"spotfuzz/internal/binary/elfimage"
)

// needsAgentsAddresses reports whether a program was built with MemorySanitizer. Its shadow
// memory lies where the agent does, and it aborts, as for a finding, if it cannot have that.
func needsAgentsAddresses(path string) bool {
	return slices.ContainsFunc(elfimage.DynamicSymbols(path), func(s elf.Symbol) bool { return s.Name == "__msan_init" })
}
