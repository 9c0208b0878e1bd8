package inject

import _ "embed"

// All three hold the allocator; see allocator/heap.h.
//
//go:generate go run spotfuzz/internal/dev/cbuild blob checker.elf checker/*.c allocator/*.c -iquote checker
//go:generate go run spotfuzz/internal/dev/cbuild shared checker-library.elf allocator/*.c allocator/library/*.c checker/library/*.c checker/state.c checker/judge.c checker/frames.c checker/gauge.c -iquote checker -nostdlib -fno-builtin -fno-strict-aliasing -fno-tree-loop-distribute-patterns -Wl,-z,initfirst -Wl,-z,now
//go:generate go run spotfuzz/internal/dev/cbuild shared preloaded.elf allocator/*.c allocator/library/*.c preloaded/*.c -iquote preloaded -nostdlib -fno-builtin -fno-strict-aliasing -fno-tree-loop-distribute-patterns -Wl,-z,now

var (
	//go:embed checker.elf
	checkerELF []byte
	// CheckerLibrary is the file that abi.CheckLibrary names.
	//
	//go:embed checker-library.elf
	CheckerLibrary []byte
	// Preloaded is the allocator for a program that has no checked build.
	//
	//go:embed preloaded.elf
	Preloaded []byte
)

// Checker returns the checked build's runtime. It has no bss.
var Checker = Embedded(checkerELF)
