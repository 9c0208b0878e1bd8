package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/base/proc"
	"spotfuzz/internal/target/abi"
)

// A Mount says whether a path and what lies below it can be changed.
type Mount struct {
	Path string
	Kind abi.MountKind
}

// ReadOnlyMounts lists the machine's own read-only mounts, and the writable places in them,
// among which are the covered folders. Of two with one path, the later holds.
func ReadOnlyMounts(covered []string) []Mount {
	mounts := listMounts()
	for _, path := range covered {
		if folder, err := filepath.EvalSymlinks(path); err == nil && folder != "/" {
			mounts = append(mounts, Mount{folder, abi.MountWritable})
		}
	}
	readOnly := slices.DeleteFunc(slices.Clone(mounts), func(m Mount) bool { return m.Kind == abi.MountWritable })
	return slices.DeleteFunc(mounts, func(m Mount) bool {
		return !slices.ContainsFunc(readOnly, func(outer Mount) bool { return paths.Within(m.Path, outer.Path) })
	})
}

// listMounts reads the format of proc_pid_mountinfo(5).
func listMounts() (mounts []Mount) {
	const pointField, optionsField = 4, 5
	for line := range strings.Lines(proc.Self.Text("mountinfo")) {
		fields := strings.Split(line, " ")
		if len(fields) <= optionsField {
			continue
		}
		m := Mount{unescape.Replace(fields[pointField]), abi.MountWritable}
		if strings.HasPrefix(fields[len(fields)-1], "ro") {
			m.Kind = abi.MountFrozen
		} else if strings.HasPrefix(fields[optionsField], "ro") {
			m.Kind = abi.MountReadOnly
		}
		mounts = append(mounts, m)
	}
	return mounts
}
