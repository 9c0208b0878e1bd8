package fidelity

import (
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
)

// Each input takes the same edges. The table of a checksum, that of the classes and the input's buffer must get no counters.
const lexer = `#include <unistd.h>
static const unsigned char class_of[256] = {['a'] = 1, ['b'] = 2, ['c'] = 3};
static const STATE next[4][8] = {{0, 1}, {0, 0, 2}, {0, 0, 0, 3}};
static const unsigned sums[256] = {1, 2, 3, ['x'] = 9};
static unsigned char in[64];
int main(int argc, char **argv) {
	unsigned state = 0, sum = 0;
	for (long i = 0, n = read(0, in, 32); i < n; i++) {
		state = next[state][class_of[in[i + argc - 1]]];
		sum = sums[(sum ^ in[i]) & 255] ^ sum >> 8;
	}
	return state + (sum == 77777);
}`

func TestStatesOfATableAreCounted(t *testing.T) {
	for _, c := range []struct {
		compiler string
		flags    []string
	}{
		{"gcc", []string{"-O0", "-DSTATE=char"}},
		{"gcc", []string{"-O2", "-DSTATE=short", "-fno-pie", "-no-pie"}},
		{"clang", []string{"-O1", "-DSTATE=int"}},
	} {
		parallel(t, c.compiler+c.flags[0], func(t *testing.T) {
			s := rewritten(t, command(testprog.BuildWith(t, c.compiler, testprog.Source(t, "lexer.c", lexer), c.flags...)))
			e := testrun.Start(t, executors.Fork, s.config)
			paths := map[string]uint64{}
			for input, state := range map[string]int{"xxx": 0, "xyz": 0, "axx": 0, "abx": 0, "abc": 3} {
				result := e.Trace([]byte(input))
				if result.ExitCode != state {
					t.Fatalf("%s: %+v", input, result)
				}
				paths[input] = result.Path
			}
			if paths["xxx"] != paths["xyz"] || paths["xxx"] == paths["axx"] || paths["axx"] == paths["abx"] || paths["abx"] == paths["abc"] {
				t.Errorf("paths: %x", paths)
			}

			// Breakpoints stand for edges alone.
			result := testrun.Start(t, executors.Ptrace, s.config).Trace([]byte("abc"))
			if len(result.Hits) == 0 || result.Hits[0].Edge < s.manifest.Modules[0].Cells {
				t.Errorf("under ptrace: %+v", result)
			}
		})
	}
}
