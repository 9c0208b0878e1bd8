package executors

import (
	"slices"

	"spotfuzz/exec"
)

// Names lists the executors in the order in which auto falls back, fastest first.
var Names = []string{Snapshot, Fork, Ptrace, Qemu}

// First names the fastest executor whose abilities fit. There must be one.
func First(fits func(exec.Abilities) bool) string {
	return Names[slices.IndexFunc(Names, func(name string) bool { return fits(Can(name)) })]
}
