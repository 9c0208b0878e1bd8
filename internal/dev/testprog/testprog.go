// Package testprog compiles the programs that tests run on.
package testprog

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Failer is the part of a test, or of a test script, that Tool needs.
type Failer interface {
	Fatal(args ...any)
	Skip(args ...any)
}

// Tool returns the path of a program on PATH. Without it the test is skipped,
// except in CI, where a skip would hide that nothing was tested.
func Tool(t Failer, name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err, "; add its package to .ci/run")
		}
		t.Skip(err)
	}
	return path
}

// Root returns the top folder of the repository.
func Root() string {
	return root()
}

// root asks the go command, since -trimpath takes the folder out of file names.
var root = sync.OnceValue(func() string {
	mod, _ := exec.Command("go", "env", "GOMOD").Output() // tests then fail on a missing file
	return filepath.Dir(strings.TrimSpace(string(mod)))
})

// Sample returns the path of a file or folder under samples/.
func Sample(elem ...string) string {
	return filepath.Join(append([]string{Root(), "samples"}, elem...)...)
}

// Source writes text to a file of this name in a new folder, and returns its path.
func Source(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// compilers has the usual compiler for each extension.
var compilers = map[string]string{
	".c": "gcc", ".s": "gcc", ".S": "gcc", ".cc": "g++", ".cpp": "g++", ".go": "go", ".rs": "rustc",
}

// Build compiles a C, C++, assembly, Go or Rust file with the usual compiler for
// its extension. It returns the program, which lies alone in a new folder and is
// named after the source.
func Build(t testing.TB, source string, flags ...string) string {
	t.Helper()
	compiler, ok := compilers[filepath.Ext(source)]
	if !ok {
		t.Fatalf("no compiler for %s", source)
	}
	return BuildWith(t, compiler, source, flags...)
}

// C compiles the text of a C program, as Build does a file.
func C(t testing.TB, text string, flags ...string) string {
	t.Helper()
	return Build(t, Source(t, "prog.c", text), flags...)
}

// BuildWith is Build with a named compiler.
func BuildWith(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	Compile(t, compiler, source, out, flags...)
	return out
}

// Compile writes to a chosen path, as a library and its program need.
func Compile(t testing.TB, compiler, source, out string, flags ...string) {
	t.Helper()
	// A C linker takes libraries after the source; go takes no flag there.
	args := append([]string{"-o", out, source}, flags...)
	if compiler == "go" {
		args = append(append([]string{"build", "-o", out}, flags...), source)
	}
	Run(t, compiler, args...)
}

// Run runs a tool that must succeed, and returns its standard output.
func Run(t testing.TB, tool string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(Tool(t, tool), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}
