package inject

import _ "embed"

//go:generate go run spotfuzz/internal/dev/cbuild blob checker.elf checker/*.c
//go:generate go run spotfuzz/internal/dev/cbuild shared checker-library.elf checker/library/*.c checker/state.c checker/heap.c checker/blocks.c checker/judge.c checker/frames.c -nostdlib -fno-builtin -fno-strict-aliasing -fno-tree-loop-distribute-patterns -Wl,-z,initfirst -Wl,-z,now

//go:embed checker.elf
var checkerELF []byte

// CheckerLibrary is the file that abi.CheckLibrary names.
//
//go:embed checker-library.elf
var CheckerLibrary []byte

// Checker returns a copy of the checked build's runtime. It has no bss.
func Checker() (Blob, error) { return Load(checkerELF) }
