package libs

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
)

// runtimes matches the C, C++ and OpenMP runtimes, and allocators. They hold no code
// that is the program's own, and their edges would drown the ones that are.
var runtimes = regexp.MustCompile(`^(ld|ld-.*|lib(c|c\.musl.*|m|mvec|dl|rt|util|anl|resolv|pthread|nss_.*|` +
	`gcc_s|atomic|g?omp|iomp5|(je|mi|tc)malloc(_minimal)?|unwind|stdc\+\+|c\+\+|c\+\+abi|(a|l|t|ub|hwa)san|clang_rt\..*)(-[\d.]+)?)\.so(\.|$)`)

// systemFolder matches paths in the folders that the distribution fills.
var systemFolder = regexp.MustCompile(`^(/usr)?/(lib(32|64|exec)?|s?bin)/`)

// WithoutRuntimes drops the C and C++ runtimes from a list of libraries.
func WithoutRuntimes(names []string) []string { return slices.DeleteFunc(names, isRuntime) }

// isRuntime also takes in the character sets that the C library loads, which it would never load from a copy.
func isRuntime(path string) bool {
	return runtimes.MatchString(filepath.Base(path)) || filepath.Base(filepath.Dir(path)) == "gconv"
}

// inSystem reports whether a file belongs to the distribution, which is the one in sysroot if that is set.
func inSystem(path, sysroot string) bool {
	real, err := filepath.EvalSymlinks(path)
	if root, err := filepath.EvalSymlinks(sysroot); sysroot != "" && err == nil && root != "/" {
		real = strings.TrimPrefix(real, root)
	}
	return err == nil && systemFolder.MatchString(real)
}

// has reports whether one of files is the file at path.
func has(files []string, path string) bool {
	return slices.ContainsFunc(files, func(other string) bool { return paths.Same(path, other) })
}
