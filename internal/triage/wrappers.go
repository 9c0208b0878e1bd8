package triage

import (
	"regexp"
	"slices"

	"spotfuzz/internal/triage/unwind"
)

var (
	// allocatorName matches the runtime's own functions.
	allocatorName = regexp.MustCompile(`^(__libc_|_int_|c)?(malloc|calloc|realloc|free)$|^operator (new|delete)`)
	// allocatingName matches the wrappers that do too much to be told by their code.
	// There is none for free, since many a destructor is named so.
	allocatingName = regexp.MustCompile(`(?i)(malloc|calloc|realloc|_alloc\d?$|strn?dup$|memdup$)`)
)

func inAllocator(frames []unwind.Frame) bool {
	return slices.ContainsFunc(frames, func(f unwind.Frame) bool { return allocatorName.MatchString(f.Function) })
}

// pastWrappers is culprit for a stack that ends in the allocator. A function like
// xmalloc or jas_free is on every such stack, and would make all their bugs one.
func pastWrappers(frames []unwind.Frame) unwind.Frame {
	first := culprit(frames, false)
	for _, f := range frames[slices.Index(frames, first):] {
		hooked := f.PC == f.Start // the checker has stood in for it
		if f.Module != "" && !f.InRuntime() && !hooked && !allocatingName.MatchString(f.Function) && !f.PassesArgumentOn() {
			return f
		}
	}
	return first
}

func placeOf(f unwind.Frame) Frame { return frameAt(f.Place, f.PC) }
