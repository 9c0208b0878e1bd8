package fidelity

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/prepare/libs"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite"
)

const (
	// finished is the exit status of a test program that ran to its end, so
	// that two programs which fail alike do not pass.
	finished = 7
	// patience only ends a program that hangs.
	patience = 30 * time.Second
)

// subject is a program and its rewritten builds.
type subject struct {
	config   exec.Config
	manifest *target.Manifest
}

func command(path string, args ...string) exec.Program {
	// Lazy binding, as in a user's shell, is one more thing to get right.
	return exec.Program{Path: path, Args: append([]string{path}, args...), Env: []string{"LD_BIND_NOW="}, Dir: "/"}
}

// rewritten rewrites a program with its default libraries.
func rewritten(t testing.TB, p exec.Program) subject {
	t.Helper()
	paths, err := libs.Find(p, libs.Options{Inputs: [][]byte{nil}, Note: t.Errorf})
	check(t, err)
	dir := filepath.Join(t.TempDir(), "target")
	_, err = rewrite.Program(p.Path, rewrite.Options{Dir: dir, Libs: paths})
	check(t, err)
	m, err := target.Open(dir)
	check(t, err)
	return subject{exec.Config{Program: p, TargetDir: dir, Timeout: patience}, m}
}

func (s subject) run(t testing.TB, file string) launch.Outcome {
	t.Helper()
	l, err := launch.New(s.config.Program)
	check(t, err)
	defer l.Close()
	o, err := l.Run(launch.Options{File: file}, l.Delivery.Parse(nil), s.config.Timeout)
	check(t, err)
	return o
}

// wantSame checks that each build, run by itself, does what the original does.
func (s subject) wantSame(t testing.TB, status int) {
	t.Helper()
	want := s.run(t, "")
	if want.Status != exec.Exited || want.ExitCode != status || len(want.Stdout)+len(want.Stderr) == 0 {
		t.Fatalf("the original is at fault: %+v\n%s%s", want.Result, want.Stdout, want.Stderr)
	}
	for _, build := range s.manifest.Builds() {
		got := s.run(t, s.manifest.File(build, 0))
		if got.Status != want.Status || got.ExitCode != want.ExitCode {
			t.Errorf("%v build: status %d, signal %d, exit code %d\n%.300s", build, got.Status, got.Signal, got.ExitCode, got.Stderr)
			continue
		}
		wantSameText(t, build, got.Stdout, want.Stdout)
		wantSameText(t, build, got.Stderr, want.Stderr)
	}
}

func wantSameText(t testing.TB, build abi.Build, got, want []byte) {
	t.Helper()
	gotLines, wantLines := strings.Split(string(got)+"\n(end)", "\n"), strings.Split(string(want)+"\n(end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Errorf("%v build: line %d is %q, want %q", build, i+1, gotLines[i], wantLines[i])
			return
		}
	}
}

// trace runs the fast build under the fork server.
func (s subject) trace(t testing.TB) exec.Result {
	t.Helper()
	return testrun.Start(t, executors.Fork, s.config).Trace(nil)
}

// profile runs the timed build under the fork server.
func (s subject) profile(t testing.TB) ([]exec.EdgeTime, exec.Result) {
	t.Helper()
	return testrun.Start(t, executors.Fork, s.config).Profile(nil)
}

// wantCovered checks that the program also finishes under the fuzzer, and that
// an edge is recorded in each of the functions, which are keyed by module name.
func (s subject) wantCovered(t testing.TB, functions map[string][]elf.Symbol) {
	t.Helper()
	fast := s.trace(t)
	edges, timed := s.profile(t)
	for build, r := range []exec.Result{abi.Fast: fast, abi.Timed: timed} {
		if r.Status != exec.Exited || r.ExitCode != finished {
			t.Errorf("%v build under the fork server: status %d, signal %d, exit code %d", abi.Build(build), r.Status, r.Signal, r.ExitCode)
		}
	}
	for name, symbols := range functions {
		module := slices.IndexFunc(s.manifest.Modules, func(m target.Module) bool { return m.Name == name })
		if module < 0 {
			t.Errorf("%s was not rewritten", name)
			continue
		}
		if !slices.ContainsFunc(fast.Hits, func(h exec.Hit) bool { m, _ := s.manifest.ModuleOf(h.Edge); return m == module }) {
			t.Errorf("the fast build recorded nothing in %s", name)
		}
		table, err := s.manifest.Table(module)
		check(t, err)
		for _, f := range symbols {
			if !slices.ContainsFunc(edges, func(e exec.EdgeTime) bool {
				m, index := s.manifest.ModuleOf(e.Edge)
				return m == module && table.Blocks[table.Edges[index].To].Addr-f.Value < f.Size
			}) {
				t.Errorf("no edge was recorded in %s (%s+%#x)", f.Name, name, f.Value)
			}
		}
	}
}

// underTest returns the functions of some files that the sources mark as covered.
func underTest(t testing.TB, files ...string) map[string][]elf.Symbol {
	t.Helper()
	functions := map[string][]elf.Symbol{}
	for _, file := range files {
		f, err := elf.Open(file)
		check(t, err)
		symbols, err := f.Symbols()
		check(t, err)
		check(t, f.Close())
		symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
			// A dot marks a piece that the compiler split off, and a $ one of mold's stubs.
			name := strings.TrimPrefix(s.Name, "main.")
			return !strings.HasPrefix(name, "covered_") || strings.ContainsAny(name, ".$") || s.Section == elf.SHN_UNDEF
		})
		if len(symbols) == 0 {
			t.Fatalf("%s marks no function as covered", file)
		}
		functions[filepath.Base(file)] = symbols
	}
	return functions
}

// An edit changes a compiled file before it is rewritten.
type edit func(t testing.TB, path string)

func strip(t testing.TB, path string) { testprog.Run(t, "strip", path) }

func keepSymbols(testing.TB, string) {}

func dropUnwindTables(t testing.TB, path string) {
	testprog.Run(t, "strip", "-R", ".eh_frame", "-R", ".eh_frame_hdr", path)
}

func dropSectionHeaders(t testing.TB, path string) {
	strip(t, path)
	editBytes(t, path, func(data []byte) []byte {
		clear(data[0x28:0x30]) // e_shoff
		clear(data[0x3c:0x40]) // e_shnum, e_shstrndx
		return data
	})
}

func editBytes(t testing.TB, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, change(data), 0o755))
}

// wantFaithful is the whole check of a program, whose libraries follow it in files.
func wantFaithful(t *testing.T, change edit, files ...string) {
	t.Helper()
	functions := underTest(t, files...)
	for _, file := range files {
		change(t, file)
	}
	before, err := os.ReadFile(files[0])
	check(t, err)
	s := rewritten(t, command(files[0]))
	if after, err := os.ReadFile(files[0]); err != nil || !bytes.Equal(before, after) {
		t.Fatal("the original was changed", err)
	}
	if s.wantSame(t, finished); !t.Failed() {
		s.wantCovered(t, functions)
	}
}

// compile builds a file under testdata with a command line such as "gcc -O2".
func compile(t testing.TB, source, how string, more ...string) string {
	t.Helper()
	words := strings.Fields(how)
	return testprog.BuildWith(t, words[0], filepath.Join("testdata", source), append(words[1:], more...)...)
}

func parallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
