package triage

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
)

// builds gives the test one build of a program, or with THOROUGH set, one by each compiler at each level.
func builds(t *testing.T, source, compiler, level string, flags []string, test func(t *testing.T, path string)) {
	compilers, levels := []string{compiler}, []string{level}
	if os.Getenv("THOROUGH") != "" {
		compilers, levels = []string{"gcc", "clang"}, []string{"-O0", "-O1", "-O2", "-Os"}
	}
	for _, compiler := range compilers {
		for _, level := range levels {
			t.Run(compiler+level+strings.Join(flags, ""), func(t *testing.T) {
				test(t, testprog.BuildWith(t, compiler, source, append(slices.Clone(flags), level, "-w")...))
			})
		}
	}
}

func TestTracerDoesNotChangeTheProgram(t *testing.T) {
	builds(t, "testdata/watched.c", "gcc", "-O1", nil, func(t *testing.T, path string) {
		for input, want := range map[string]string{
			"stop": "", "terminal stop": "", "stopped orphan": "", "trace": "", "attach": "", "refuse": "", "interrupted": "",
			"regardless":      "first_bug, fixed addresses",
			"status":          "first_bug, no tracer",
			"status by bytes": "second_bug, no tracer",
			"traceme":         "first_bug, no tracer",
			"guarded":         "second_bug, no tracer",
			"late look":       "first_bug, no tracer",
		} {
			x := examiner(t, config(t, exec.Program{Path: path}))
			found, got := examine(t, x, input), ""
			if c := found.Crash; c != nil {
				got = fmt.Sprintf("%s, %s", c.Site.Function, c.Rung)
				if x.Focus(c); crashOf(t, x, input).ID != c.ID {
					t.Errorf("%q is another bug on its own rung", input)
				}
			}
			// Where the first rung has to be overruled, the tracer has changed the program after all.
			if got != want || found.Status == exec.TimedOut || found.vetoed != (input == "interrupted") {
				t.Errorf("%q: got %q, want %q: %+v", input, got, want, found)
			}
		}
	})
}

// The options are those of a campaign with --heap-check, which spares sound inputs the later rungs.
func TestAnOverflowThatFixedAddressesHideIsConfirmed(t *testing.T) {
	if setting, _ := os.ReadFile("/proc/sys/kernel/randomize_va_space"); string(setting) != "2\n" {
		t.Skip("the heap's address is not randomised")
	}
	c := checkedConfig(t, "adjoins.c", "gcc -O1 -static", "")
	c.Program.HeapCheck, c.Timeout = true, time.Second
	x, err := Options{Quick: true}.New(c)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Close()
	for _, input := range []string{"exit", "wait"} {
		// One random layout in some hundreds has the heap there too.
		crash := examine(t, x, input).Crash
		if crash == nil {
			crash = crashOf(t, x, input)
		}
		if crash.Rung != RandomAddresses || crash.Site.Function != "overflow" {
			t.Errorf("%q: %s", input, crash.Text())
		}
	}
}

func TestFaultsByDesign(t *testing.T) {
	builds(t, "testdata/survives.c", "clang", "-O2", nil, func(t *testing.T, path string) {
		for _, c := range []struct{ design, seed, want string }{
			{"none", "", "peek first_bug first_bug first_bug second_bug"},
			{"none", "peek", "- - first_bug first_bug second_bug"},
			{"none", "other child", "peek first_bug first_bug first_bug second_bug"},
			{"jump", "", "- - first_bug first_bug second_bug"},
			{"child", "", "peek first_bug first_bug first_bug second_bug"},
			{"child", "sound", "peek first_bug first_bug first_bug second_bug"},
		} {
			x := examiner(t, config(t, exec.Program{Path: path, Args: []string{path, c.design}}))
			if c.seed != "" {
				if _, err := x.Expect(slices.Values([][]byte{[]byte("sound"), []byte(c.seed)})); err != nil {
					t.Fatal(err)
				}
			}
			var got []string
			for _, input := range []string{"sound", "peek", "peek elsewhere", "caught", "parent", "other child"} {
				got = append(got, "-")
				if crash := examine(t, x, input).Crash; crash != nil {
					got[len(got)-1] = strings.TrimSuffix(crash.Site.Function, ".cold")
				}
			}
			if got := strings.Join(got, " "); got != "- "+c.want {
				t.Errorf("%+v: got %s", c, got)
			}
		}
	})
}
