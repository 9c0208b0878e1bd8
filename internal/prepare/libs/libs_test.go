package libs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

// host opens, from a thread, the plug-in that its input names, and closes it again.
const host = `
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
void *load(void *name) { void *h = dlopen(name, RTLD_NOW); if (h) dlclose(h); return 0; }
int main(void) {
	char name[99];
	pthread_t thread;
	if (scanf("%98s", name) == 1) pthread_create(&thread, 0, load, name), pthread_join(thread, 0);
}`

// product builds bin/host, which needs lib/libouter.so, which needs
// lib/libinner.so. It is run through a link in another folder.
func product(t *testing.T, compiler string, flags ...string) exec.Program {
	root := filepath.Join(t.TempDir(), "odd (name) é")
	for _, dir := range []string{"bin", "lib"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	empty := testprog.Source(t, "empty.c", "int unused;")
	link := func(source, out string, flags ...string) {
		common := []string{"-fPIC", "-Wl,--no-as-needed,-rpath,$ORIGIN/../lib", "-L" + filepath.Join(root, "lib")}
		testprog.Compile(t, compiler, source, filepath.Join(root, out), append(common, flags...)...)
	}
	for _, lib := range []string{"libinner.so", "libplugin.so", "libpreload.so"} {
		link(empty, "lib/"+lib, "-shared")
	}
	link(empty, "lib/libouter.so", "-shared", "-linner")
	link(testprog.Source(t, "host.c", host), "bin/host", append(flags, "-louter", "-lm", "-Wl,-rpath-link,"+filepath.Join(root, "lib"))...)
	path := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(filepath.Join(root, "bin", "host"), path); err != nil {
		t.Fatal(err)
	}
	return exec.Program{Path: path, Dir: root}
}

func wantLibs(t *testing.T, p exec.Program, o Options, want ...string) {
	t.Helper()
	o.Note = t.Errorf
	paths, err := Find(p, o)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
			t.Errorf("%s is not the absolute path of a file", path)
		}
		got = append(got, filepath.Base(path))
	}
	if !slices.Equal(got, want) {
		t.Errorf("with %+v: got %q, want %q", o, got, want)
	}
}

func wantError(t *testing.T, p exec.Program, o Options, want string) {
	t.Helper()
	if _, err := Find(p, o); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("with %+v: got %v, want %q", o, err, want)
	}
}

func TestOwnLibraries(t *testing.T) {
	for _, compiler := range []string{"gcc", "musl-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			p := product(t, compiler)
			wantLibs(t, p, Options{}, "libouter.so", "libinner.so")
			wantLibs(t, p, Options{NoDefault: true})
			wantLibs(t, p, Options{NoDefault: true, Extra: []string{"libinner", "./lib/libinner.so"}}, "libinner.so", "libouter.so") // which must lead to the copy
			wantLibs(t, p, Options{NoDefault: true, Extra: []string{"lib/libplugin.so"}}, "libplugin.so")
			for _, name := range []string{"libplugin.so", "./lib/libplugin.so"} {
				wantLibs(t, p, Options{Inputs: [][]byte{nil, []byte(name)}}, "libouter.so", "libinner.so", "libplugin.so")
			}
			wantError(t, p, Options{Extra: []string{"libnone"}}, "one of: libouter.so")
			wantError(t, p, Options{Extra: []string{"./libnone.so"}}, "no such file")

			p.Env = []string{"LD_PRELOAD=./lib/libpreload.so"}
			wantLibs(t, p, Options{Inputs: [][]byte{nil}}, "libouter.so", "libinner.so")

			if err := os.Remove(filepath.Join(p.Dir, "lib", "libinner.so")); err != nil {
				t.Fatal(err)
			}
			wantError(t, p, Options{}, "libinner.so")
		})
	}
}

// Of the system's libraries only direct dependencies are taken, unless named or reached.
func TestSystemLibraries(t *testing.T) {
	p := exec.Program{Path: testprog.C(t, host, "-Wl,--no-as-needed", "-l:libxml2.so.2", "-lstdc++", "-lm")}
	wantLibs(t, p, Options{Inputs: [][]byte{[]byte("libbz2.so.1")}}, "libxml2.so.2") // which is opened, and never called
	wantLibs(t, p, Options{Extra: []string{"libz", "libbz2.so.1"}}, "libxml2.so.2", "libz.so.1", "libbz2.so.1")
	wantError(t, p, Options{Extra: []string{"/lib64/ld-linux-x86-64.so.2"}}, "loader")
}

func TestStaticProgram(t *testing.T) {
	p := exec.Program{Path: testprog.C(t, "int main(void) {}", "-static")}
	wantLibs(t, p, Options{})
	wantError(t, p, Options{Extra: []string{"libz"}}, "not dynamically linked")
}

func TestLibraryOfDataIsLeftAlone(t *testing.T) {
	tables := testprog.Build(t, testprog.Source(t, "tables.c", "const int table[99] = {1};"), "-shared", "-nostdlib")
	wantLibs(t, exec.Program{Path: testprog.C(t, "extern int table[]; int main(void) { return table[0]; }", tables)}, Options{})
}
