package triage

import (
	"fmt"
	osexec "os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/rewrite"
)

// checkedConfig compiles and rewrites a file of testdata.
func checkedConfig(t *testing.T, source, command, allocator string) exec.Config {
	words := append(strings.Fields(command), "-w", "-pthread", "-fstack-protector-strong", "-fno-builtin", "-U_FORTIFY_SOURCE")
	c := config(t, exec.Program{Path: testprog.BuildWith(t, words[0], filepath.Join("testdata", source), words[1:]...)})
	if _, err := rewrite.Program(c.Program.Path, rewrite.Options{Dir: c.TargetDir, Allocator: allocator}); err != nil {
		t.Fatal(err)
	}
	return c
}

// brief gives a crash's kind, access, offset and function.
func brief(c *Crash) string {
	if c == nil {
		return ""
	}
	if c.Heap == nil {
		return fmt.Sprintf("%s, %s, %s", c.Class, c.Access, c.Site.Function)
	}
	return fmt.Sprintf("%s, %s at %d, %s", c.Heap.Misuse, c.Access, c.Heap.Offset, c.Site.Function)
}

var memoryErrors = map[string]string{
	"sound":              "",
	"read past":          "overflow, read at 19, peek",
	"write past":         "overflow, write at 19, poke",
	"read before":        "underflow, read at -1, peek",
	"write before":       "underflow, write at -1, poke",
	"read far past":      "overflow, read at 3000, peek",
	"read to the next":   "overflow, read at 90, peek",
	"vector read":        "overflow, read at 19, peek_vector",
	"vector write":       "overflow, write at 19, poke_vector",
	"live flags":         "overflow, read at 19, peek_between",
	"large block":        "overflow, write at 1048576, poke",
	"late block":         "overflow, write at 60000, poke",
	"after free":         "use after free, read at 3, peek",
	"after realloc":      "use after free, write at 3, poke",
	"double free":        "double free,  at 0, drop_again",
	"other double free":  "double free,  at 0, drop",
	"inner free":         "invalid free,  at 4, drop",
	"memcpy":             "overflow, read at 19, main",
	"memset":             "overflow, write at 19, main",
	"strlen":             "overflow, read at 19, main",
	"strcpy":             "overflow, write at 19, main",
	"printf":             "overflow, read at 19, main",
	"sprintf":            "overflow, write at 19, main",
	"frame read":         "stack over-read, read, peek",
	"frame write":        "smashed stack, write, in_frame",
	"uninitialised":      "uninitialised value, read at 7, decide",
	"uninitialised word": "uninitialised value, read at 4, match",
	"thread":             "overflow, write at 19, poke",
}

func wantErrors(t *testing.T, c exec.Config, want map[string]string, inputs ...string) {
	t.Helper()
	c.Program.HeapCheck = true
	x := examiner(t, c)
	for input, want := range want {
		if len(inputs) > 0 && !strings.Contains("|"+strings.Join(inputs, "|")+"|", "|"+input+"|") {
			continue
		}
		if got := examine(t, x, input); brief(got.Crash) != want || want == "" && got.ExitCode != 0 {
			t.Errorf("%q: got %q (%+v), want %q", input, brief(got.Crash), got.Result, want)
		}
	}
}

func TestCheckedBuildSeesEachKind(t *testing.T) {
	t.Parallel()
	wantErrors(t, checkedConfig(t, "memory.c", "gcc -O2", ""), memoryErrors)
}

func TestCheckedBuildOfEachToolchain(t *testing.T) {
	for _, command := range []string{"gcc -O0 -no-pie", "clang -O2", "musl-gcc -O2", "musl-gcc -O2 -static", "gcc -O2 -static"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			wantErrors(t, checkedConfig(t, "memory.c", command, ""), memoryErrors,
				"sound", "read past", "after realloc", "double free", "strlen", "frame read", "uninitialised word", "thread")
		})
	}
}

func TestStrippedStaticAllocatorIsRecognised(t *testing.T) {
	t.Parallel()
	wantErrors(t, checkedConfig(t, "memory.c", "gcc -O2 -static -s", ""), map[string]string{
		"sound": "", "read past": "overflow, read at 19, ", "after realloc": "use after free, write at 3, ", "double free": "double free,  at 0, ",
	})
}

func TestCheckedCPlusPlus(t *testing.T) {
	t.Parallel()
	wantErrors(t, checkedConfig(t, "memory.cc", "g++ -O1", ""), map[string]string{
		"sound": "", "vector": "overflow, read at 20, index_past", "deleted": "use after free, read at 0, ask", "string": "overflow, read at 5, copy_past",
	})
}

func TestOwnAllocator(t *testing.T) {
	t.Parallel()
	wantErrors(t, checkedConfig(t, "memory.c", "gcc -O1", "pool_take,pool_give"), map[string]string{
		"sound": "", "pool": "overflow, write at 19, poke", "pool after free": "use after free, read at 0, peek",
	})
}

func TestBlockStacksSkipWrappers(t *testing.T) {
	t.Parallel()
	c := crashOf(t, examiner(t, checkedConfig(t, "memory.c", "gcc -O2", "")), "after free")
	if h := c.Heap; h.Allocated[0].Function != "xmalloc" || h.AllocatedAt.Function != "make" || h.Freed[0].Function != "xfree" || h.FreedAt.Function != "drop" ||
		c.Confirmed != byGuardPages || c.Severity != High || !strings.HasSuffix(c.Title(), ": read of 1 byte") {
		t.Error(c.Text())
	}
}

// Valgrind is the oracle for the cases themselves. It does not watch the stack.
func TestValgrindAgrees(t *testing.T) {
	t.Parallel()
	path := checkedConfig(t, "memory.c", "gcc -O2", "").Program.Path
	for _, input := range []string{"sound", "uninitialised"} {
		cmd := osexec.Command(testprog.Tool(t, "valgrind"), "-q", "--error-exitcode=9", path)
		cmd.Stdin = strings.NewReader(input)
		if out, err := cmd.CombinedOutput(); (err != nil) != (memoryErrors[input] != "") {
			t.Errorf("%q: %v\n%s", input, err, out)
		}
	}
}

// The preloaded allocator serves where a program is not rewritten.
func TestPreloadedAllocatorWithOtherLibraries(t *testing.T) {
	t.Parallel()
	const uses = `#include <stdlib.h>
		#include <string.h>
		void *mallocx(size_t, int), *rallocx(void *, size_t, int);
		void dallocx(void *, int);
		int main(void) {
			char *p = rallocx(mallocx(10, 0x40), 100, 0x40 | 6);
			int bad = p[99] || (long)p % 64;
			free(p);
			dallocx(strdup("x"), 0);
			return bad;
		}`
	jemalloc := config(t, exec.Program{Path: testprog.C(t, uses, "-l:libjemalloc.so.2")})
	wantErrors(t, jemalloc, map[string]string{"": ""})
	if _, err := rewrite.Program(jemalloc.Program.Path, rewrite.Options{Dir: jemalloc.TargetDir}); err != nil {
		t.Fatal(err)
	}
	wantErrors(t, jemalloc, map[string]string{"": ""})
	musl := config(t, exec.Program{Path: testprog.BuildWith(t, "musl-gcc", "testdata/memory.c", "-O1", "-w", "-fno-builtin")})
	wantErrors(t, musl, memoryErrors, "sound", "write past", "after free")
}
