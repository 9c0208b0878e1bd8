package edgemap

import "golang.org/x/sys/cpu"

func skipZeroLines(b []byte) int {
	if cpu.X86.HasAVX2 {
		return skipZeroLinesAVX2(b)
	}
	return skipZeroLinesPortable(b)
}

//go:noescape
func skipZeroLinesAVX2(b []byte) int
