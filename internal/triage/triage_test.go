package triage

import (
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

func config(t *testing.T, p exec.Program) exec.Config {
	if p.Args == nil {
		p.Args = []string{p.Path}
	}
	return exec.Config{Program: p, TargetDir: t.TempDir(), Timeout: time.Minute}
}

func examiner(t *testing.T, c exec.Config) *Examiner {
	t.Helper()
	x, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { x.Close() })
	return x
}

func examine(t *testing.T, x *Examiner, input string) Finding {
	t.Helper()
	found, err := x.Examine([]byte(input))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func crashOf(t *testing.T, x *Examiner, input string) *Crash {
	t.Helper()
	found := examine(t, x, input)
	if found.Crash == nil {
		t.Fatalf("%q did not crash: %+v", input, found.Result)
	}
	return found.Crash
}

func endings(t *testing.T, flags ...string) *Examiner {
	path := testprog.Build(t, "testdata/endings.c", append(flags, "-O1", "-w", "-pthread", "-U_FORTIFY_SOURCE")...)
	return examiner(t, config(t, exec.Program{Path: path, CrashExitCode: 7}))
}

func TestEndings(t *testing.T) {
	x := endings(t)
	for input, want := range map[string]string{
		"":                         "",
		"orphan":                   "",
		"handler jumps":            "null access, SIGSEGV, write, fault",
		"handler repairs":          "",
		"null":                     "null access, SIGSEGV, write, fault",
		"thread":                   "null access, SIGSEGV, write, fault",
		"child":                    "null access, SIGSEGV, write, fault",
		"handler exits":            "null access, SIGSEGV, write, fault",
		"handler raises":           "null access, SIGSEGV, write, fault",
		"handler aborts":           "null access, SIGSEGV, write, fault",
		"recursion":                "stack exhaustion, SIGSEGV, write, descend",
		"recursion in thread":      "stack exhaustion, SIGSEGV, write, descend",
		"recursion with handler":   "stack exhaustion, SIGSEGV, write, descend",
		"recursion with own stack": "stack exhaustion, SIGSEGV, write, descend",
		"wild read":                "wild read, SIGSEGV, read, main",
		"wild copy":                "wild write, SIGSEGV, write, main",
		"null call":                "null access, SIGSEGV, execute, main",
		"wild call":                "wild jump, SIGSEGV, execute, main",
		"assert 1":                 "abort, SIGABRT, , first_check",
		"double free":              "heap misuse, SIGABRT, , main",
		"trap":                     "illegal instruction, SIGILL, , main",
		"pipe":                     "",
		"exit":                     "exit code, , , _start",
	} {
		got := ""
		if c := examine(t, x, input).Crash; c != nil {
			got = fmt.Sprintf("%s, %s, %s, %s", c.Class, c.Signal, c.Access, c.Site.Function)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
	if c := crashOf(t, x, "wild read"); *c.Address != 0x4141414141414141 {
		t.Errorf("the address of a non-canonical read is %v", c.Address)
	}
	x.config.Timeout = 50 * time.Millisecond
	if found := examine(t, x, "hang"); found.Status != exec.TimedOut {
		t.Errorf("a hang gave %+v", found)
	}
	x.config.Timeout, x.patientFrom = 1900*time.Millisecond, time.Second
	crashOf(t, x, "sleep")
}

func TestSmashedStackIsOneBug(t *testing.T) {
	for _, protector := range []string{"-fno-stack-protector", "-fstack-protector-all"} {
		x := endings(t, protector)
		for _, overflow := range []string{
			strings.Repeat("A", 64),
			strings.Repeat("AAAAA\x00\x00\x00", 8), // a canonical address, so the ret succeeds
		} {
			if c := crashOf(t, x, ">"+overflow); c.Class != SmashedStack || c.Site.Function != "smash" || c.Site.Offset != 0 {
				t.Errorf("%s, %q: %s", protector, overflow, c.Text())
			}
		}
	}
}

func TestStaticProgramsAbortsDiffer(t *testing.T) {
	for _, flags := range [][]string{{"-static"}, {"-static", "-s"}} {
		x := endings(t, flags...)
		if a, b := crashOf(t, x, "assert 1"), crashOf(t, x, "assert 2"); a.ID == b.ID {
			t.Errorf("%v: two assertions are one bug:\n%s%s", flags, a.Text(), b.Text())
		}
	}
}

func TestFiveBugs(t *testing.T) {
	testprog.Tool(t, "gdb")
	path := testprog.Build(t, testprog.Sample("fivebugs", "fivebugs.c"), "-O2", "-s")
	dir := filepath.Join(t.TempDir(), "it's a folder")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, route := range []string{"abc", "", "b", "c", "ccba"} {
		for _, record := range []string{"L0", "L03", "S!", "S!x", "A#", "C?", "V[*", "V{*", "V[{[*", "V[[{*", "harmless"} {
			files = append(files, filepath.Join(dir, strconv.Itoa(len(files))))
			if err := os.WriteFile(files[len(files)-1], []byte(route+record), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	report, err := Options{}.Files(config(t, exec.Program{Path: path, Args: []string{path, "@@"}}), files)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, bug := range report.Bugs {
		got = append(got, fmt.Sprint(bug.Class, " ", len(bug.Files), bug.InputSize, bug.Reproduces))
		compareWithGDB(t, &bug)
	}
	want := "null access 10 2 true; wild write 10 2 true; division by zero 5 2 true; abort 5 2 true; stack exhaustion 20 3 true"
	if got := strings.Join(got, "; "); got != want || len(report.NotReproduced) != 5 {
		t.Errorf("got %s, and %d files that do not crash", got, len(report.NotReproduced))
	}
}

// compareWithGDB runs the bug's own gdb command. Modules are page-aligned, so an
// address's low bits are the same in the file and in the process.
func compareWithGDB(t *testing.T, bug *Bug) {
	t.Helper()
	const ask = ` -batch -nx -iex 'set debug-file-directory /none' -iex 'set backtrace past-main' -iex 'set backtrace past-entry' -ex 'bt 32'`
	out, _ := osexec.Command("sh", "-c", bug.GDB+ask).CombinedOutput()
	var theirs, ours []string
	for _, match := range regexp.MustCompile(`(?m)^#\d+ +0x[0-9a-f]{13}([0-9a-f]{3})`).FindAllSubmatch(out, -1) {
		theirs = append(theirs, string(match[1]))
	}
	for _, frame := range bug.Stack {
		ours = append(ours, fmt.Sprintf("%03x", uint64(frame.Address)&0xfff))
	}
	if bug.Class == StackExhaustion && len(theirs) == len(ours) {
		// Where in the cycle the stack ends depends on the size of the environment.
		if strings.Contains(strings.Join(theirs, " "), strings.Join(ours[8:24], " ")) {
			return
		}
	}
	if fmt.Sprint(theirs) != fmt.Sprint(ours) {
		t.Errorf("%s\ngdb says:\n%s", bug.Text(), out)
	}
}

func TestHeapCheck(t *testing.T) {
	path := testprog.Build(t, testprog.Sample("heapbugs", "heapbugs.c"), "-O1")
	plain := examiner(t, config(t, exec.Program{Path: path}))
	x := examiner(t, config(t, exec.Program{Path: path, HeapCheck: true}))
	for kind, want := range map[string]string{
		"W": "overflow write", "R": "overflow read", "B": "underflow ",
		"U": "use after free read", "V": "use after free write", "D": "double free ",
	} {
		ids := map[string]bool{}
		for _, size := range []int{9, 16, 23} {
			input := kind + string(rune(size-9))
			if c := examine(t, plain, input).Crash; c != nil && kind != "D" {
				t.Errorf("%q crashes by itself: %s", input, c.Text())
			}
			c := crashOf(t, x, input)
			ids[c.ID] = true
			if h := c.Heap; h == nil || h.Misuse+" "+c.Access != want || h.Size != uint64(size) ||
				h.Allocated[0].Function != "make_name" || h.Allocated[1].Function != "main" ||
				kind == "U" && h.Freed[0].Function != "drop_name" {
				t.Errorf("%q: %s", input, c.Text())
			}
		}
		if len(ids) != 1 {
			t.Errorf("%s is %d bugs", kind, len(ids))
		}
	}
	if c := examine(t, x, "sound").Crash; c != nil {
		t.Error(c.Text())
	}
}

// A program may rely on malloc's alignment, which the tightest layout gives up.
func TestHeapCheckKeepsMallocsPromises(t *testing.T) {
	path := testprog.Build(t, "testdata/promises.c", "-O0", "-w", "-pthread")
	found := examine(t, examiner(t, config(t, exec.Program{Path: path, HeapCheck: true})), "")
	if found.Crash != nil {
		t.Fatal(found.Crash.Text())
	}
	if found.Status != exec.Exited || found.ExitCode != 42 {
		t.Errorf("got %+v", found.Result)
	}
}

func TestHeapCheckRefusesStaticPrograms(t *testing.T) {
	_, err := New(config(t, exec.Program{Path: testprog.C(t, "int main(void){}", "-static"), HeapCheck: true}))
	if err == nil || !strings.Contains(err.Error(), "statically linked") {
		t.Error(err)
	}
}
