// Package paths compares file names by what they lead to.
package paths

import (
	"os"
	"path/filepath"
	"strings"
)

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// ResolveFolder follows the links in a path's folder, and keeps the file's name,
// by which a library is asked for. Cleaning alone would not do, since
// "link/../lib" is not what filepath.Clean makes of it.
func ResolveFolder(path string) string {
	dir, name := filepath.Split(path)
	if real, err := filepath.EvalSymlinks(dir); err == nil {
		return filepath.Join(real, name)
	}
	return path
}

// Within reports whether a clean, absolute path is folder or lies below it.
func Within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
