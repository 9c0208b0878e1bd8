// Package paths compares file names by what they lead to.
package paths

import "os"

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}
