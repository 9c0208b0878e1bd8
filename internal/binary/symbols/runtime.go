package symbols

import (
	"slices"
	"strings"
)

// RuntimeLibraries holds how the file names of the C and C++ runtimes start.
// Their code is seldom what is being tested.
var RuntimeLibraries = []string{
	"libc.so", "libc-2.", "libc.musl", "libuClibc", "ld-", "ld.so", "libm-0.", "libm-1.", "libm.so", "libm-2.", "libpthread", "libdl.", "libdl-2.", "librt.",
	"libstdc++", "libc++", "libgcc_s", "libunwind.", "libatomic.",
	"libasan", "liblsan", "libtsan", "libubsan", "libclang_rt.", "libspotfuzz-",
}

// runtimePrefixes and runtimeNames find the same code, and Go's and Rust's
// runtimes, where it is linked into the program.
var (
	runtimePrefixes = []string{"__", "_IO_", "_int_", "std::", "core::", "alloc::", "<core::", "<std::", "<alloc::", "panic_abort::", "runtime.", "operator new", "operator delete"}
	runtimeNames    = strings.Fields(`abort raise gsignal pthread_kill malloc calloc realloc free cfree malloc_printerr
		memcpy memmove memset memcmp strlen strcpy strcat strcmp rust_panic rust_begin_unwind`)
)

// InRuntime reports whether the place belongs to a language's runtime.
func (p Place) InRuntime() bool {
	return hasAnyPrefix(p.Module, RuntimeLibraries) || hasAnyPrefix(p.Function, runtimePrefixes) ||
		slices.Contains(runtimeNames, p.Function)
}

func hasAnyPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
