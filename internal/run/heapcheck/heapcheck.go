// Package heapcheck is our side of the checking allocator, in a checked build or preloaded.
package heapcheck

import (
	"errors"
	"fmt"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
)

// Library is the allocator's file, to preload.
var Library = inject.Preloaded

// Name is the library's name in a process.
const Name = "libspotfuzz-heap.so"

// Setting is the environment setting that chooses a mode. With none, it is abi.HeapCanary.
func Setting(mode abi.HeapMode) string { return fmt.Sprint("SPOTFUZZ_HEAP=", mode) }

// Applies says why the allocator cannot replace a program's own, if it cannot.
func Applies(path string) error {
	image, err := elfimage.Open(path)
	switch {
	case err != nil:
	case image.IsStatic() && image.Packing() == "": // a packed one may load the C library itself
		err = errors.New("it is statically linked, so its malloc cannot be replaced")
	case slices.ContainsFunc(image.Symbols(), func(s elfimage.Symbol) bool { return s.Name == "malloc" && s.Size > 0 }):
		err = errors.New("it has a malloc of its own")
	}
	if err != nil {
		return fmt.Errorf("--heap-check cannot be used with %s: %w", path, err)
	}
	return nil
}
