package testprog

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// LinkedRoot makes a small root for 32-bit ARM whose links are absolute, as an image's are. Its program
// bin/paths tries many kinds of path, and prints "all is well" or the first that led astray.
func LinkedRoot(t testing.TB) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	errs := []error{err}
	for _, folder := range []string{"bin", "lib", "etc", "www", "state", "real"} {
		errs = append(errs, os.Mkdir(filepath.Join(root, folder), 0o755))
	}
	Compile(t, "arm-linux-gnueabihf-gcc", filepath.Join(Root(), "internal/dev/testprog/testdata/paths.c"), filepath.Join(root, "bin/paths"), "-O1")
	Run(t, "cp", "-L", "/usr/arm-linux-gnueabihf/lib/ld-linux-armhf.so.3", "/usr/arm-linux-gnueabihf/lib/libc.so.6", filepath.Join(root, "real"))
	for link, target := range map[string]string{
		"lib/ld-linux-armhf.so.3": "/real/ld-linux-armhf.so.3", "lib/libc.so.6": "/real/libc.so.6", "bin/named": "/bin/paths",
		"www/page": "/etc/passwd", "www/climb": "../../../../etc/passwd", "www/null": "/dev/null", "www/loop": "/www/loop", "var": "/state",
	} {
		errs = append(errs, os.Symlink(target, filepath.Join(root, link)))
	}
	errs = append(errs,
		os.WriteFile(filepath.Join(root, "etc/passwd"), []byte("inside\n"), 0o644),
		os.WriteFile(filepath.Join(root, "www/script"), []byte("#! /bin/named  -y \n"), 0o755))
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	return root
}
