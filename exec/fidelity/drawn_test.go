package fidelity

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/syscalls"
)

// TestEveryCallIsDrawn traces the random groups of testdata/calls, which between them must make every simulated call.
func TestEveryCallIsDrawn(t *testing.T) {
	t.Parallel()
	strace := testprog.Tool(t, "strace")
	sources, _ := filepath.Glob("testdata/calls/*.c")
	program := testprog.BuildWith(t, "gcc", sources[0], append(sources[1:], "-w", "-pthread", "-lm")...)
	left := map[string]string{} // names, by number
	for _, call := range syscalls.All() {
		if call.Treatment == "SIMULATED" {
			left[strconv.Itoa(call.Number)] = call.Name
		}
	}
	for group := range strings.FieldsSeq(testprog.Run(t, program)) {
		if !strings.HasPrefix(group, "random_") {
			continue
		}
		for _, match := range tracedCall.FindAllStringSubmatch(traceGroup(t, strace, program, group, slices.Collect(maps.Keys(left))), -1) {
			delete(left, match[1])
		}
	}
	if len(left) > 0 {
		t.Errorf("no random sequence makes these calls: %s", slices.Sorted(maps.Values(left)))
	}
}

// Numbers are read and not names, since strace may be older than a call.
var tracedCall = regexp.MustCompile(`(?m)^\d+ +\[ *(\d+)\]`)

// traceGroup logs the wanted calls that a group makes, from the umask with which main begins.
func traceGroup(t *testing.T, strace, program, group string, wanted []string) string {
	log := filepath.Join(t.TempDir(), "log")
	config := exec.Config{Program: exec.Program{Path: strace}, Timeout: time.Minute}
	config = furnished(t, with(t, config, "-f", "-n", "-qq", "--seccomp-bpf", "-e", "trace="+strings.Join(append([]string{"umask"}, wanted...), ",?"), "-e", "raw=all", "-o", log, program, group, "late", "@@"))
	config.Program.AllowWrite = []string{filepath.Dir(log)}
	recordReal(t, config)
	text, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(text), "umask(")
	return rest
}
