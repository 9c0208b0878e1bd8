package executors_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/rewrite"
)

// catalogues writes a message catalogue in which "one" is "eins", and returns its root.
func catalogues(t *testing.T) string {
	root := t.TempDir()
	dir := filepath.Join(root, "de", "LC_MESSAGES")
	data, err := binary.Append(nil, binary.LittleEndian, []uint32{0x950412de, 0, 1, 28, 36, 0, 0, 3, 44, 4, 48})
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "prints.mo"), append(data, "one\x00eins\x00"...), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestShortcutsGiveWhatGlibcGives(t *testing.T) {
	for _, flags := range [][]string{{"-O1", "-U_FORTIFY_SOURCE", "-no-pie"}, {"-O2", "-D_FORTIFY_SOURCE=2", "-fno-plt"}} {
		cfg := rewritten(t, build(t, "prints.c", append(flags, "-w", "-fstack-protector-all", "-fno-builtin-memset")...))
		cfg.Shortcuts, cfg.Program.Env = true, []string{"LANGUAGE=de", "CATALOGUES=" + catalogues(t)}
		e := testrun.Start(t, executors.Snapshot, cfg)
		for seed := range 40 {
			expect(t, e, fmt.Sprint("f", seed), exec.Result{}) // an exit code is the line of prints.c that failed
		}
		for input, want := range map[string]exec.Result{
			"s": {Status: exec.Crashed, Signal: syscall.SIGSEGV}, "S": {},
			"o12345": {ExitCode: 7}, strings.Repeat("o", 60): {Status: exec.Crashed, Signal: syscall.SIGABRT},
			"O1234567": {Status: exec.Crashed, Signal: syscall.SIGSEGV},
			"a":        e.Trace([]byte("a")),
			"n":        {ExitCode: 4}, "d": {ExitCode: 6}, "k": {ExitCode: 6}, "c": {ExitCode: 1}, "t": {ExitCode: 4},
			"p": {ExitCode: 1}, "z": {Status: exec.Crashed, Signal: syscall.SIGSEGV}, "l": e.Trace([]byte("l")),
			"0": {ExitCode: 1}, "v": {}, "b": {Status: exec.Crashed, Signal: syscall.SIGSEGV},
		} {
			expect(t, e, input, want)
		}
		if got := e.Trace([]byte("p")); got.ExitCode != 3 {
			t.Errorf("a trace has %d bytes of output waiting, want 3", got.ExitCode)
		}
		e.Shortcuts = false
		expect(t, e, "p", exec.Result{ExitCode: 3})
	}
}

func TestExitFinalizesAsTheLoaderDoes(t *testing.T) {
	library := func(name string, flags ...string) string {
		return build(t, "finalizers.c", append(flags, "-shared", "-fPIC", "-DNAME='"+name+"'", "-Wl,--no-as-needed")...)
	}
	base, plugin := library("b"), library("p")
	// The program names the base first, so the order of loading is not that of need.
	program := build(t, "finalizers.c", "-rdynamic", "-Wl,--no-as-needed", base, library("u", "-Wl,--no-as-needed", base), library("o"))
	dir := filepath.Join(t.TempDir(), "target")
	if _, err := rewrite.Program(program, rewrite.Options{Dir: dir}); err != nil {
		t.Fatal(err)
	}
	cfg := exec.Config{Program: exec.Program{Path: program, Args: []string{program, plugin}, Dir: t.TempDir()}, TargetDir: dir, Timeout: 10 * time.Second, Shortcuts: true}
	e := testrun.Start(t, executors.Snapshot, cfg)
	for _, input := range []string{"-", "plug-in", "b", "u"} {
		want := e.Trace([]byte(input))
		if crashes := input == "b" || input == "u"; crashes != (want.Status == exec.Crashed) || !crashes && want.ExitCode == 0 {
			t.Fatalf("%s: a fork gives %+v", input, want)
		}
		expect(t, e, input, want)
	}
	if short, full := e.One([]byte("caller")).ExitCode, e.Trace([]byte("caller")).ExitCode; short != 0 || full != 1 {
		t.Errorf("the loader calls the finalizers: %d with shortcuts, %d without", short, full)
	}
}

func TestShortcutsKeepThePathsOfStockPrograms(t *testing.T) {
	for _, program := range stock {
		t.Run(program.name, func(t *testing.T) {
			t.Parallel()
			cfg := stockConfig(t, program.name, program.flags)
			cfg.Shortcuts = true
			e, inputs := testrun.Start(t, executors.Snapshot, cfg), mutants(t, program.seeds, 1000)
			short, full := make([]exec.Result, len(inputs)), make([]exec.Result, len(inputs))
			e.All(inputs, short)
			e.Shortcuts = false
			e.All(inputs, full)
			for i := range inputs {
				if short[i].Path != full[i].Path || short[i].ExitCode != full[i].ExitCode {
					t.Fatalf("mutant %d takes path %x and exits with %d; in full, %x and %d", i, short[i].Path, short[i].ExitCode, full[i].Path, full[i].ExitCode)
				}
			}
		})
	}
}
