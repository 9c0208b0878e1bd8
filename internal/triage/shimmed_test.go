package triage

import (
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/abi"
)

// exported triages each input, and returns the bugs. The export of each must crash, with no compiler.
func exported(t *testing.T, c exec.Config, inputs ...string) []Bug {
	t.Helper()
	dir := t.TempDir()
	var files []string
	for i, input := range inputs {
		files = append(files, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(files[i], []byte(input), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	report, err := Options{Export: filepath.Join(dir, "bugs")}.Files(c, files)
	if err != nil || len(report.NotReproduced) > 0 {
		t.Fatalf("%+v, %v", report, err)
	}
	for _, bug := range report.Bugs {
		script := osexec.Command("sh", filepath.Join(bug.Exported, "reproduce.sh"))
		script.Env = append(os.Environ(), "CC=")
		out, _ := script.CombinedOutput()
		if status := script.ProcessState.ExitCode(); status != 139 && status != 134 || !bug.Reproduces {
			t.Errorf("the export of %s ends with %d: %s", bug.Text(), status, out)
		}
	}
	return report.Bugs
}

func TestPlainQEMUConfirmsHeapErrorsAndCalls(t *testing.T) {
	builds := []string{"arm-linux-gnueabihf -pie", "mips-linux-gnu -static", "aarch64-linux-gnu -shared"}
	if os.Getenv("THOROUGH") != "" {
		builds = nil
		for _, triplet := range []string{"aarch64-linux-gnu", "arm-linux-gnueabihf", "i686-linux-gnu", "mips-linux-gnu", "mipsel-linux-gnu"} {
			builds = append(builds, triplet+" -pie", triplet+" -static", triplet+" -shared")
		}
	}
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			triplet, linking, _ := strings.Cut(build, " ")
			c := config(t, exec.Program{Path: testprog.BuildWith(t, triplet+"-gcc", "testdata/steered.c", "-O1", "-w", "-fPIC", "-fno-builtin", linking)})
			if linking != "-shared" {
				c.Program.HeapCheck = true
				// One bad index is one bug, wherever it lands.
				if bugs := exported(t, c, "O", "ww", "UU", "FF"); len(bugs) != 1 || bugs[0].Confirmed != byGuardPages {
					t.Errorf("the bad indices are %+v", bugs)
				}
				x := examiner(t, c)
				for _, input := range []string{"U", "F", "S", "R"} {
					if crash := crashOf(t, x, input); crash.Heap == nil || crash.Confirmed != byGuardPages {
						t.Errorf("%s is %s", input, crash.Text())
					}
				}
			}
			c.Function, c.DataArg, c.SizeArg, c.StartInput, c.Program.HeapCheck = "parse", 2, 3, []byte("-"), true
			bugs := exported(t, c, "e", "R")
			if len(bugs) != 2 || bugs[0].Confirmed != "" || len(bugs[0].Stack) != 2 || bugs[0].Site.Function != "item" || bugs[1].Confirmed != byGuardPages {
				t.Errorf("the function's bugs are %s", bugs[0].Text()+bugs[len(bugs)-1].Text())
			}
			if found := examine(t, examiner(t, c), "harmless"); found.Status != exec.Exited {
				t.Errorf("a harmless input gives %+v", found)
			}
		})
	}
}

// The packer is the test's own: it maps a static program's segments from an array, and jumps to its entry point.
func TestPackedProgramHasStacksAndPoints(t *testing.T) {
	testprog.Tool(t, "qemu-x86_64")
	inner := testprog.Build(t, "testdata/steered.c", "-O1", "-w", "-static", "-no-pie", "-Wl,--eh-frame-hdr")
	names := map[string]Address{}
	listing, _ := osexec.Command(testprog.Tool(t, "nm"), inner).Output()
	for line := range strings.Lines(string(listing)) {
		var addr uint64
		var kind, name string
		_, _ = fmt.Sscanf(line, "%x %s %s", &addr, &kind, &name) // some have no address
		names[name] = Address(addr)
	}
	c := config(t, exec.Program{Path: testprog.Build(t, "testdata/packer.c", "-O1", "-w", "-static", "-nostdlib", "-Wl,-Ttext-segment=0x10000000", "-fno-stack-protector", `-DINNER="`+inner+`"`)})
	c.Executor = executors.Qemu
	crash := crashOf(t, examiner(t, c), "w")
	inMain := func(f Frame) bool { return f.Address > names["main"] && f.Address < names["main"]+100 && !f.Guessed }
	if crash.Site.Module != "packer" || crash.Site.Address-names["item"] > 16 || !slices.ContainsFunc(crash.Stack, inMain) {
		t.Errorf("item is at %v, and the crash is %s", names["item"], crash.Text())
	}
	c.Function, c.DataArg, c.SizeArg, c.StartInput = names["parse"].String(), 2, 3, []byte("-")
	if bugs := exported(t, c, "e"); bugs[0].ID != crash.ID {
		t.Errorf("the function's crash is %s", bugs[0].Text())
	}
	x := examiner(t, c)
	if found, err := x.runSimulated([]byte("e"), abi.Fast, ""); err != nil || found.Crash == nil || found.Crash.ID != crash.ID {
		t.Errorf("the executor gives %+v, %v", found, err)
	}
	if found, err := x.runSimulated([]byte("harmless"), abi.Fast, ""); err != nil || found.Status != exec.Exited {
		t.Errorf("for a harmless input the executor gives %+v, %v", found, err)
	}
}

func TestCrashHasASiteOnAnyProcessor(t *testing.T) {
	testprog.Tool(t, "qemu-riscv64")
	testprog.Tool(t, "ld.lld")
	path := testprog.BuildWith(t, "clang", "testdata/bare.c", "--target=riscv64-linux-gnu", "-O1", "-static", "-nostdlib", "-fuse-ld=lld", "-mno-relax")
	x := examiner(t, config(t, exec.Program{Path: path}))
	for input, function := range map[string]string{"a": "first", "b": "second", "c": "third"} {
		if crash := crashOf(t, x, input); crash.Site.Function != function {
			t.Errorf("%s is %s", input, crash.Text())
		}
	}
}
