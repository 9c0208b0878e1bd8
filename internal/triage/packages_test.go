package triage

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestPackageInAnUnpackedRoot(t *testing.T) {
	const status = "Package: other\nVersion: 9\n\nPackage: tool\nArchitecture: i386\nVersion: 1.0\n\nPackage: tool\nArchitecture: armhf\nVersion: 2:1.5-3\n"
	for want, files := range map[owner]map[string]string{
		{"tool", "2:1.5-3"}: {"var/lib/dpkg/status": status, "var/lib/dpkg/info/other.list": "/usr/bin/tool2\n", "var/lib/dpkg/info/tool:armhf.list": "/usr\n/bin/tool\n"},
		{"tool", "1.0"}:     {"usr/lib/opkg/status": status, "usr/lib/opkg/info/tool.list": "/usr/bin/tool\t0755\n"},
		{"tool", "3-r0"}:    {"lib/apk/db/installed": "P:other\nV:9\nF:usr/bin\nR:x\nF:etc\nR:tool\n\nC:sum\nP:tool\nV:3-r0\nF:usr\nF:usr/bin\nR:tool\na:0:0:755\n"},
		{"tool", "4-1"}:     {"var/lib/pacman/local/tool-4-1/files": "%FILES%\nusr/\nusr/bin/tool\n", "var/lib/pacman/local/tool-4-1/desc": "%NAME%\ntool\n\n%VERSION%\n4-1\n"},
	} {
		root := t.TempDir()
		files["usr/bin/tool"], files["usr/bin/stray"] = "", ""
		for name, text := range files {
			path := filepath.Join(root, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.Symlink("usr/bin", filepath.Join(root, "bin")); err != nil {
			t.Fatal(err)
		}
		if got := (packages{}).ownerOf(filepath.Join(root, "usr/bin/tool")); got == nil || *got != want {
			t.Errorf("got %v, want %v", got, want)
		}
		if got := (packages{}).ownerOf(filepath.Join(root, "usr/bin/stray")); got != nil {
			t.Errorf("a file of no package belongs to %v", got)
		}
	}
}
