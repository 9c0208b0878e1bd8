package emulator

import (
	"bytes"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
)

// Failures says which of a guest's calls can fail. An allocator's address is a place, as a hook's is.
func (modules Modules) Failures() abi.Failures {
	linked := failure.Linked{Functions: map[string]uint64{}}
	if i := slices.IndexFunc(modules, module.hasAllocator); i >= 0 {
		linked.IsGlibcs = bytes.Contains(modules[i].Data, []byte("realloc(): invalid pointer"))
		if modules[i].IsStatic() && i == 0 {
			linked.Main = modules[i].hook("main", abi.HookNone).Place
		}
		for _, call := range failure.Calls {
			if call.Symbols != nil {
				linked.Functions[call.Name] = modules[i].hook(call.Symbols[0], abi.HookNone).Place
			}
		}
	}
	table := failure.Table(linked)
	table.CallOf[unix.SYS_CLONE], table.CallOf[unix.SYS_CLONE3] = 0, 0 // QEMU waits for a thread that it could not make
	return table
}
