// Package release says which release of spotfuzz this is.
package release

import "runtime/debug"

// Version is the module's version or commit, as the go command stamped it.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
