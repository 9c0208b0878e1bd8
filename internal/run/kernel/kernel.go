// Package kernel holds the simulated kernel: a freestanding C program that loads the
// target, answers its system calls, and puts it back as it was after each run.
package kernel

import _ "embed"

//go:generate go run spotfuzz/internal/dev/cbuild agent kernel.elf */*.c */*.S

// ELF is the program.
//
//go:embed kernel.elf
var ELF []byte
