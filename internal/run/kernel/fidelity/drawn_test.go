package fidelity

import (
	"os"
	"path/filepath"
	"regexp"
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
	drawn := map[int]bool{}
	for group := range strings.FieldsSeq(testprog.Run(t, program)) {
		if !strings.HasPrefix(group, "random_") {
			continue
		}
		for _, match := range tracedCall.FindAllStringSubmatch(traceGroup(t, strace, program, group, drawn), -1) {
			number, _ := strconv.Atoi(match[1]) // the pattern lets only digits through
			drawn[number] = true
		}
	}
	for _, call := range syscalls.All() {
		if call.Treatment == "SIMULATED" && !drawn[call.Number] {
			t.Errorf("no random sequence makes the call %s", call.Name)
		}
	}
}

// Numbers are read and not names, since strace may be older than a call.
var tracedCall = regexp.MustCompile(`(?m)^\d+ +\[ *(\d+)\]`)

// traceGroup logs the calls that a group makes, from the umask with which main begins.
func traceGroup(t *testing.T, strace, program, group string, drawn map[int]bool) string {
	// Most of the calls made have low numbers, so it pays to skip those that are drawn already.
	// Given a longer list, strace builds a filter that also skips the calls that it does not know.
	skipped := []string{"uselib"} // the list cannot be empty
	for number := range 32 {
		if drawn[number] {
			skipped = append(skipped, strconv.Itoa(number))
		}
	}
	log := filepath.Join(t.TempDir(), "log")
	config := exec.Config{Program: exec.Program{Path: strace}, Timeout: time.Minute}
	config = furnished(t, with(t, config, "-f", "-n", "-qq", "--seccomp-bpf", "-e", "trace=!"+strings.Join(skipped, ","), "-e", "raw=all", "-o", log, program, group, "late", "@@"))
	config.Program.AllowWrite = []string{filepath.Dir(log)}
	recordReal(t, config)
	text, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(text), "umask(")
	return rest
}
