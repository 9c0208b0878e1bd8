package libs

import (
	"slices"

	"spotfuzz/internal/base/paths"
)

// Named reports whether the user asked for a library.
func (c *Choice) Named(path string) bool {
	return slices.ContainsFunc(c.Extra, func(name string) bool {
		found, err := c.resolve(name, c.all())
		return err == nil && paths.Same(found, path)
	})
}
