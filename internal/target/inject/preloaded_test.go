package inject_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/target/abi"
)

// misuses has what each kind of testdata/misuse.c must be reported as. Capitals are found at exit.
var misuses = map[string]string{
	"o": "heap overflow", "O": "heap overflow", "u": "heap underflow", "U": "heap underflow",
	"f": "use after free", "F": "use after free", "r": "use after free",
	"d": "double free", "i": "invalid free", "I": "invalid free", "sound": "",
}

func preloading(t *testing.T) func(mode abi.HeapMode, program, kind string, size, align int) {
	library := filepath.Join(t.TempDir(), heapcheck.Name)
	if err := os.WriteFile(library, heapcheck.Library, 0o644); err != nil {
		t.Fatal(err)
	}
	return func(mode abi.HeapMode, program, kind string, size, align int) {
		command := exec.Command(program, kind, fmt.Sprint(size), fmt.Sprint(align))
		command.Env = []string{"LD_PRELOAD=" + library, heapcheck.Setting(mode), "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"}
		out, err := command.CombinedOutput()
		if got, _, _ := strings.Cut(string(out), " at 0x"); got != misuses[kind] || (err == nil) != (got == "") {
			t.Errorf("mode %d, %v: %v, %s", mode, command.Args, err, out)
		}
	}
}

func TestPatternsShowEachMisuse(t *testing.T) {
	check := preloading(t)
	for _, compiler := range []string{"gcc", "musl-gcc"} {
		program := testprog.BuildWith(t, compiler, "testdata/misuse.c", "-w", "-fno-builtin")
		for kind, want := range misuses {
			check(abi.HeapCanary, program, kind, 21, 0)
			check(abi.HeapCanary, program, kind, 4096, 4096)
			check(abi.HeapCanary, program, kind, 1<<20, 0)
			if want != "use after free" { // a block of this size is unmapped
				check(abi.HeapCanary, program, kind, 5<<20, 0)
			}
		}
		for _, kind := range []string{"o", "u", "U", "d", "i", "I", "sound"} { // the rest fault
			check(abi.HeapGuarded, program, kind, 21, 0)
		}
	}
}

// AddressSanitizer allocates for strdup by itself, and ThreadSanitizer takes the arena's usual place.
func TestPreloadingSuitsSanitizers(t *testing.T) {
	check := preloading(t)
	for _, sanitizer := range []string{"address", "thread"} {
		program := testprog.Build(t, "testdata/misuse.c", "-w", "-fno-builtin", "-fsanitize="+sanitizer)
		if err := exec.Command(program, "sound", "1", "0").Run(); err != nil {
			t.Logf("-fsanitize=%s does not run on this kernel: %v", sanitizer, err)
			continue
		}
		check(abi.HeapCanary, program, "sound", 21, 0)
		check(abi.HeapCanary, program, "o", 21, 0)
	}
}
