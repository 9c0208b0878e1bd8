package triage

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/dev/testprog"
)

// stripped builds guest.c, and returns an examiner of a copy with no symbols and no section headers, and the names that it lacks.
func stripped(t *testing.T, triplet string, flags ...string) (*Examiner, func(Frame) string) {
	path := testprog.BuildWith(t, triplet+"-gcc", "testdata/guest.c", append(flags, "-w", "-pthread", "-fno-stack-protector", "-U_FORTIFY_SOURCE")...)
	image, err := elfimage.OpenAny(path)
	if err != nil {
		t.Fatal(err)
	}
	functions, data := symbols.ReadFunctions(image), slices.Clone(image.Data)
	_, word := image.Format()
	clear(data[24+2*word:][:word]) // e_shoff
	clear(data[36+3*word:][:4])    // e_shnum and e_shstrndx
	if err := os.WriteFile(path, data, 0o755); err != nil {
		t.Fatal(err)
	}
	return examiner(t, config(t, exec.Program{Path: path, CrashExitCode: 7})), func(f Frame) string {
		name, _, _, _ := functions.At(uint64(f.Address))
		return name
	}
}

var guestBugs = map[string]Class{
	"bug_null": NullAccess, "bug_read": WildRead, "bug_copy": WildWrite, "bug_other_copy": WildRead, "bug_format": WildRead, "bug_large_frame": WildRead,
	"bug_call": WildJump, "bug_recursion": StackExhaustion, "bug_smash": SmashedStack, "bug_other_smash": SmashedStack, "bug_divide": DivisionByZero,
	"bug_other_divide": DivisionByZero, "bug_assert": Abort, "bug_fatal": Abort, "bug_other_fatal": Abort, "bug_free": HeapMisuse, "bug_exit": ExitCode,
}

func TestGuestsBugsAreToldApart(t *testing.T) {
	builds := []string{"aarch64-linux-gnu -O2", "arm-linux-gnueabihf -O2", "mips-linux-gnu -O2"}
	if os.Getenv("THOROUGH") != "" {
		builds = append(builds, "aarch64-linux-gnu -O2 -fno-asynchronous-unwind-tables -fno-unwind-tables", "aarch64-linux-gnu -O2 -mbranch-protection=standard",
			"arm-linux-gnueabihf -O2 -marm", "arm-linux-gnueabihf -O0", "mipsel-linux-gnu -Os", "mipsel-linux-gnu -O0", "mipsel-linux-gnu -Os -mips16 -minterlink-mips16",
			"i686-linux-gnu -O2", "i686-linux-gnu -O2 -fno-asynchronous-unwind-tables")
	}
	for _, build := range builds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(build)
			x, nameOf := stripped(t, words[0], words[1:]...)
			ids := map[string]string{}
			for _, bug := range slices.Sorted(maps.Keys(guestBugs)) {
				if strings.HasSuffix(bug, "divide") && words[0] == "aarch64-linux-gnu" || bug == "bug_large_frame" && strings.Contains(build, "mips16") {
					// AArch64 gives 0, and MIPS16 sizes such a frame in a way that is not followed.
					continue
				}
				c := crashOf(t, x, bug)
				reachesMain := slices.ContainsFunc(c.Stack, func(f Frame) bool { return f.Module == "guest" && nameOf(f) == "main" && !f.Guessed })
				before := c.Site
				before.Address--
				if c.Class != guestBugs[bug] || nameOf(c.Site) != bug && nameOf(before) != bug || !reachesMain && c.Class != SmashedStack && c.Class != StackExhaustion {
					t.Errorf("%s is %s in %s, with the stack %v", bug, c.Title(), nameOf(c.Site), c.Stack)
				}
				if other := ids[c.ID]; other != "" {
					t.Errorf("%s and %s are one bug", bug, other)
				}
				ids[c.ID] = bug
			}
			null := crashOf(t, x, "bug_null")
			if null.Access != write || null.Size != 4 || null.Value == nil || *null.Value != 0x1234 || *null.Address != 0 || len(null.Registers) < 9 ||
				!strings.HasPrefix(null.Instruction, map[string]string{"aa": "str w", "ar": "str r", "mi": "sw ", "i6": "mov dword"}[build[:2]]) {
				t.Errorf("the write to null is %+v", null)
			}
			for _, way := range []string{"handler exits", "handler jumps", "thread", "child"} {
				if c := crashOf(t, x, way); c.ID != null.ID || c.Caught != (way == "handler jumps") {
					t.Errorf("%s gives %+v", way, c)
				}
			}
			if c := crashOf(t, x, "bug_trap"); !strings.HasPrefix(nameOf(c.Site), "bug_trap") {
				t.Errorf("the trap is %s", c.Title())
			}
			for _, harmless := range []string{"", "unknown", "misaligned"} {
				if found := examine(t, x, harmless); found.Status != exec.Exited {
					t.Errorf("%q gives %+v", harmless, found.Crash)
				}
			}
		})
	}
}
