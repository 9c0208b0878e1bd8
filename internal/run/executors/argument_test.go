package executors_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

// sums exits with a sum over its second argument, unless the others are damaged.
const sums = `int main(int argc, char **argv) {
	unsigned sum = 0;
	for (unsigned char *c = (void *)argv[2]; *c; c++) sum = sum * 3 + *c;
	return argc == 4 && argv[1][0] == 'a' && argv[3][0] == 'z' ? sum % 251 : 255;
}`

// hidePlugins puts first on PATH a QEMU that, like a static one, knows no -plugin.
func hidePlugins(t *testing.T, name string) {
	script := "#!/bin/sh\ncase \"$*\" in -h|*-plugin*) exit 1;; esac\nexec " + testprog.Tool(t, name) + " \"$@\"\n"
	path := testprog.Source(t, name, script)
	if err := os.Chmod(path, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(path)+":"+os.Getenv("PATH"))
	t.Setenv("AFL_PATH", "")
}

func TestInputAsArgument(t *testing.T) {
	for _, c := range []struct{ title, name, compiler, flag string }{
		{"snapshot", executors.Snapshot, "gcc", "-pie"},
		{"fork", executors.Fork, "gcc", "-static"},
		{"ptrace", executors.Ptrace, "gcc", "-pie"},
		{"ptrace static", executors.Ptrace, "gcc", "-static"},
		{"qemu", executors.Qemu, "gcc", "-pie"},
		{"qemu aarch64", executors.Qemu, "aarch64-linux-gnu-gcc", "-static"},
		{"qemu with no plugin", executors.Qemu, "gcc", "-pie"},
	} {
		t.Run(c.title, func(t *testing.T) {
			path := testprog.BuildWith(t, c.compiler, testprog.Source(t, "sums.c", sums), "-O1", c.flag)
			cfg := exec.Config{
				Program:   exec.Program{Path: path, Args: []string{path, "a", "-e=@@;", "z"}, InputArg: true},
				TargetDir: t.TempDir(), Timeout: time.Minute,
			}
			inputs := []string{"hello", "", "ab\x00cd", "line\n", abi.ArgumentMark, strings.Repeat("xy", abi.MaxArgument), "\xff"}
			if strings.Contains(c.title, "no plugin") {
				hidePlugins(t, "qemu-x86_64")
				inputs = inputs[:3]
			} else if c.name != executors.Qemu {
				if _, err := rewrite.Program(path, rewrite.Options{Dir: cfg.TargetDir, TablesOnly: c.name == executors.Ptrace}); err != nil {
					t.Fatal(err)
				}
			}
			e := testrun.Start(t, c.name, cfg)
			for _, input := range inputs {
				seen, _, _ := strings.Cut(input[:min(len(input), abi.MaxArgument)], "\x00")
				sum := uint32(0)
				for _, b := range []byte("-e=" + seen + ";") {
					sum = sum*3 + uint32(b)
				}
				if got := e.One([]byte(input)); got.Status != exec.Exited || got.ExitCode != int(sum%251) {
					t.Errorf("%.20q: %+v; want exit code %d", input, got.ExitCode, sum%251)
				}
			}
			if info := e.Info(); info.Fallbacks != 0 {
				t.Errorf("%+v", info)
			}
		})
	}
}

func TestQemuWithNoPluginCountsTheProgramsEdges(t *testing.T) {
	hidePlugins(t, "qemu-aarch64")
	path := testprog.BuildWith(t, "aarch64-linux-gnu-gcc", testprog.Source(t, "p.c", `#include <stdio.h>
		int main(void) { int c = getchar(); if (c == 'a') puts("a"); if (c == '!') return *(volatile int *)0; printf("%*d", c, c); }`), "-O1")
	e := testrun.Start(t, executors.Qemu, exec.Config{Program: exec.Program{Path: path, Args: []string{path}}, Timeout: time.Minute})
	results := map[rune]exec.Result{}
	for _, input := range "ab1!" {
		results[input] = e.Trace([]byte{byte(input)})
	}
	// printf goes two ways for b and 1, but the C library is not counted.
	if results['a'].Path == results['b'].Path || results['b'].Path != results['1'].Path || results['!'].Status != exec.Crashed {
		t.Errorf("%+v", results)
	}
}
