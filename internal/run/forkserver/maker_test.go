package forkserver

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/abi"
)

// anonymousKiB adds up the memory of a process and its descendants that no file holds.
func anonymousKiB(pid string) (total int) {
	status, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // one that has gone has none
	_, rest, _ := strings.Cut(string(status), "Pss_Anon:")
	_, _ = fmt.Sscan(rest, &total)
	children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children")
	for child := range strings.FieldsSeq(string(children)) {
		total += anonymousKiB(child)
	}
	return total
}

func TestMadeCodeTakesNoLastingMemory(t *testing.T) {
	t.Parallel()
	testprog.Tool(t, "qemu-aarch64")
	e := emulate(t, testprog.BuildWith(t, compilers["aarch64"], "testdata/maker.c", "-O1", "-w"), abi.Fast, exec.Config{})
	seed := 0
	after := func(runs, blocks int) int {
		for range runs {
			seed++
			if r := e.run(fmt.Sprint(seed, blocks), false); r.ExitCode != 7 {
				t.Fatalf("run %d gives %+v", seed, r)
			}
		}
		e.run("0 1", false)
		return anonymousKiB(fmt.Sprint(e.server().link.process.Pid))
	}
	// Each of these makes 30,000 blocks, for which QEMU takes 10 MiB. Odd seeds map room for them, and even ones use start-up's.
	const slack = 3 << 10
	e.condense("0 1", "1 1") // which takes memory once
	first := after(10, 300)
	if many, long := after(100, 300), after(1, 30_000); first == 0 || many > first+slack || long > first+slack {
		t.Errorf("QEMU has %d KiB at first, %d after many runs, and %d after a long one", first, many, long)
	}
}

// Debian's cross compilers come with no character sets, so the guest is for x86-64.
func TestCharacterSetIsTranslatedOnce(t *testing.T) {
	t.Parallel()
	testprog.Tool(t, "qemu-x86_64")
	e := emulate(t, testprog.Build(t, "testdata/maker.c", "-O1", "-w"), abi.Fast, exec.Config{})
	for range 2000 {
		before := e.server().translations().Nanos
		if r := e.run("CP850", false); r.ExitCode != 0x82 {
			t.Fatalf("the conversion gives %+v", r)
		}
		if e.server().translations().Nanos == before {
			return
		}
	}
	t.Error("each run still translates")
}
