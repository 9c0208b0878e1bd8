package triage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/rewrite"
)

// eachBuild runs a test on one build, and with THOROUGH set on that of each compiler and level.
func eachBuild(t *testing.T, usual string, test func(t *testing.T, command string)) {
	t.Parallel()
	commands := []string{usual}
	if os.Getenv("THOROUGH") != "" {
		commands = []string{"gcc -O1", "gcc -O2", "clang -O1", "clang -O2"}
	}
	for _, command := range commands {
		t.Run(command, func(t *testing.T) { test(t, command) })
	}
}

func TestWorkOnWholeStacksIsNoOverrun(t *testing.T) {
	eachBuild(t, "gcc -O2", func(t *testing.T, command string) {
		wantErrors(t, checkedConfig(t, "stacks.c", command, ""), map[string]string{
			"scans": "", "scans from its frame": "", "copies": "", "coroutines": "",
			"coroutine overruns": "smashed stack, write, overruns",
			"leak":               "stack over-read, read, leak",
			"one word past":      "stack over-read, read, word_at",
			"many bytes past":    "stack over-read, read, byte_at",
		})
	})
}

func TestOnlyBranchesThatChangeSomethingCount(t *testing.T) {
	eachBuild(t, "gcc -O1", func(t *testing.T, command string) {
		command = strings.NewReplacer("gcc", "g++", "clang", "clang++").Replace(command) + " -std=c++17"
		wantErrors(t, checkedConfig(t, "unwritten.cc", command, ""), map[string]string{
			"optional": "", "value first": "", "whole words": "", "look-alikes": "",
			"counts": "uninitialised value, read at 3, counts",
			"prints": "uninitialised value, read at 0, choose",
		})
	})
}

func TestBuffersOfTheCLibrary(t *testing.T) {
	want := map[string]string{"+": "", "recv in a wrapper": "overflow, write at 7, receive", "vsscanf": "overflow, write at 7, by_list"}
	for access, names := range map[string]string{
		"read":  "send,sendto,writev,sendmsg,sendmmsg,poll,sscanf from,printf,strtol,strtok,strsep,strcasestr,open",
		"write": "recv,recvfrom,readv,recvmsg,recvmmsg,getsockopt,sscanf %s,sscanf %ld,memccpy,strftime,inet_ntop",
	} {
		for name := range strings.SplitSeq(names, ",") {
			want[name] = "overflow, " + access + " at 7, main"
		}
	}
	eachBuild(t, "clang -O2", func(t *testing.T, command string) {
		c := checkedConfig(t, "buffers.c", command, "")
		wantErrors(t, c, want)
		if crash := crashOf(t, examiner(t, c), "setvbuf"); crash.Heap == nil || crash.Heap.Misuse != "overflow" || crash.Heap.Size != 7 {
			t.Error(crash.Text())
		}
	})
}

func TestLibrariesThatBindToGlibcShareTheAllocator(t *testing.T) {
	t.Parallel()
	plugin := testprog.C(t, `#include <stdlib.h>
		char *swap(char *p) { free(p); return malloc(5); }`, "-shared", "-fPIC")
	c := config(t, exec.Program{Path: testprog.C(t, `#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <stdio.h>
		#include <stdlib.h>
		int main(void) {
			int how = getchar(), past = getchar() == '!';
			void *library = how == 'd' ? dlopen(PLUGIN, RTLD_NOW | RTLD_DEEPBIND) : dlmopen(LM_ID_NEWLM, PLUGIN, RTLD_LAZY);
			char *(*swap)(char *) = dlsym(library, "swap"), *p = swap(malloc(100));
			p[4 + past] = 0;
			free(p);
		}`, `-DPLUGIN="`+plugin+`"`)})
	want := map[string]string{"d": "", "m": "", "d!": "overflow, write at 5, main", "m!": "overflow, write at 5, main"}
	wantErrors(t, c, want) // with the preloaded allocator alone
	if _, err := rewrite.Program(c.Program.Path, rewrite.Options{Dir: c.TargetDir}); err != nil {
		t.Fatal(err)
	}
	wantErrors(t, c, want)
}

func TestAllocationGoesOnWhenTheArenaIsFull(t *testing.T) {
	t.Parallel()
	for _, linking := range []string{"-pie", "-static"} {
		t.Run(linking, func(t *testing.T) { fillArena(t, linking) })
	}
}

func fillArena(t *testing.T, linking string) {
	c := config(t, exec.Program{Path: testprog.C(t, `#include <stdlib.h>
		int main(void) {
			char *first = calloc(1, 1), *last;
			for (int i = 0; i < 256; i++) malloc(1 << 17); // as many as get mappings of their own
			for (int i = 0; i < 40; i++)
				if (!(last = i % 2 ? malloc(60 << 20) : calloc(60, 1 << 20))) return 1;
			*first = 7;
			if (!(first = realloc(first, 60 << 20)) || *first != 7) return 2;
			free(first), free(last);
		}`, "-w", linking)})
	if _, err := rewrite.Program(c.Program.Path, rewrite.Options{Dir: c.TargetDir}); err != nil {
		t.Fatal(err)
	}
	if run := examiner(t, c).inquire(nil).first(); run.edges == nil || run.crash != nil || run.Status != exec.Exited || run.ExitCode != 0 {
		t.Errorf("%+v", run.Result)
	}
}

func TestStrippedStaticAllocatorOfNewerGlibc(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("SPOTFUZZ_TEST_GLIBC")
	if _, err := os.Stat(filepath.Join(dir, "libc.a")); err != nil && os.Getenv("CI") == "" {
		t.Skip("SPOTFUZZ_TEST_GLIBC is not what .ci/glibc prints")
	}
	wantErrors(t, checkedConfig(t, "memory.c", "gcc -O2 -static -s -B"+dir+" -L"+dir, ""), map[string]string{
		"sound": "", "read past": "overflow, read at 19, ", "after realloc": "use after free, write at 3, ", "double free": "double free,  at 0, ",
		"late block": "overflow, write at 60000, ",
	})
}
