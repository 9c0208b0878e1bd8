//go:build !amd64

package edgemap

func skipZeroLines(b []byte) int { return skipZeroLinesPortable(b) }
