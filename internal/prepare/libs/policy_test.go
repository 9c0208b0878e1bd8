package libs

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

// system lays out a program whose libraries all count as the system's:
//
//	front needs libshell, which needs libparser, libgate, libidle, libhuge and libunused
//	front needs libstartup, which is big and has only a constructor
//
// libshell hands the input to libparser, libgate and libhuge, and calls libidle
// without it. It opens plug-in.so for an input that starts with P. The input is
// read in a child, after the first process has ended.
func system(t *testing.T) exec.Program {
	dir := t.TempDir()
	old := systemFolder
	systemFolder = regexp.MustCompile("^" + regexp.QuoteMeta(dir))
	t.Cleanup(func() { systemFolder = old })
	link := func(name string, padding int, text string, flags ...string) {
		text += fmt.Sprintf("\nasm(\".text; .skip %d, 0x90\");", padding+1)
		flags = append([]string{"-O1", "-fPIC", "-L" + dir, "-Wl,--no-as-needed,-rpath-link," + dir}, flags...)
		testprog.Compile(t, "gcc", testprog.Source(t, "x.c", text), filepath.Join(dir, name), flags...)
	}
	const branches = `volatile int n; void %s(char *s) { if (*s == 'a') n++; }`
	link("libparser.so", small, fmt.Sprintf(branches, "parse"), "-shared")
	link("libhuge.so", big, fmt.Sprintf(branches, "sniff"), "-shared")
	link("plug-in.so", 0, fmt.Sprintf(branches, "plug"), "-shared")
	link("libgate.so", 0, `int gate(char *s) { return *(int *)s == 0x12345678; }`, "-shared")
	link("libidle.so", small, `volatile int k; void idle(void) { k++; }`, "-shared")
	link("libunused.so", 0, `volatile int u; __attribute__((destructor)) void end(void) { u++; }`, "-shared")
	link("libstartup.so", big, `volatile int m; __attribute__((constructor)) void begin(void) { m++; }`, "-shared")
	link("libshell.so", 0, `#include <dlfcn.h>
		void parse(char *), sniff(char *), idle(void); int gate(char *);
		void shell(char *s) {
			parse(s), sniff(s), idle(), gate(s);
			if (*s == 'P') ((void (*)(char *))dlsym(dlopen("./plug-in.so", RTLD_NOW), "plug"))(s);
		}`, "-shared", "-lparser", "-lgate", "-lidle", "-lhuge", "-lunused")
	link("front", 0, `#include <unistd.h>
		void shell(char *);
		int main(void) {
			char s[8] = "";
			if (fork()) return 0;
			if (read(0, s, 7) >= 0) shell(s);
		}`, "-lshell", "-lstartup")
	return exec.Program{Path: filepath.Join(dir, "front"), Dir: dir, Env: []string{"LD_LIBRARY_PATH=" + dir}}
}

func TestEvidenceChooses(t *testing.T) {
	p := system(t)
	wantLibs(t, p, Options{}, "libshell.so", "libstartup.so")
	c, err := Choose(p, Options{Inputs: [][]byte{[]byte("a")}, Note: t.Errorf})
	if err != nil {
		t.Fatal(err)
	}
	want := func(chosen, uncovered string) []string {
		t.Helper()
		files, err := c.Paths()
		var names []string
		for _, path := range files {
			names = append(names, filepath.Base(path))
		}
		if got := strings.Join(names, " "); got != chosen || err != nil {
			t.Errorf("chose %q, %v; want %q", got, err, chosen)
		}
		if got := strings.Join(c.Uncovered(files), " "); got != uncovered {
			t.Errorf("%q run uncovered; want %q", got, uncovered)
		}
		return files
	}
	want("libshell.so libparser.so libgate.so", "libc.so.6 libidle.so libhuge.so")
	if err := c.Try([]byte("P")); err != nil {
		t.Fatal(err)
	}
	files := want("libshell.so libparser.so libgate.so plug-in.so", "libc.so.6 libidle.so libhuge.so")

	// A later session has the same, although its inputs show less.
	later := Options{Found: c.Remembered(files), Inputs: [][]byte{nil}}
	wantLibs(t, p, later, "libshell.so", "libparser.so", "libgate.so", "plug-in.so")

	if c.GiveUp(files[0]) || !c.GiveUp(files[1]) {
		t.Error("only a library that the evidence chose may be given up")
	}
	want("libshell.so libgate.so plug-in.so", "libc.so.6 libparser.so libidle.so libhuge.so")
}
