package cfg

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/dev/testprog"
)

func recovered(t *testing.T, path string) *Graph {
	t.Helper()
	image, err := elfimage.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	g, err := Recover(image, func(*Function) bool { return false })
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// hexes returns the first group of each match, as a number.
func hexes(pattern, text string) (numbers []uint64) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseUint(match[1], 16, 64)
		numbers = append(numbers, n)
	}
	return numbers
}

// switches writes functions that are reached through pointers, each with a jump table whose cases call mark.
func switches(rng *rand.Rand) string {
	text, names := "volatile int seen; __attribute__((noinline)) int mark(int n) { return seen += n; }\n", ""
	for f := range 8 {
		text += fmt.Sprintf("static int f%d(int x) { switch (x) {\n", f)
		for c, first := 0, rng.IntN(50); c < 6+f; c++ {
			text += fmt.Sprintf("case %d: seen ^= %d; x = mark(x) * %d; %s\n", first+c, rng.IntN(9999), 2+c, []string{"break;", ""}[rng.IntN(2)])
		}
		text, names = text+"} return x; }\n", names+fmt.Sprintf("f%d,", f)
	}
	return text + "int (*table[])(int) = {" + names + "}; int main(int n, char **v) { return table[n & 7](n); }\n"
}

// objdump, which has the symbols, is the oracle for the stripped file.
func TestStrippedCodeIsFoundWhole(t *testing.T) {
	for seed, command := range []string{"gcc -O2", "clang -O2", "gcc -O1 -fno-pie -no-pie", "clang -O1 -fno-pie -no-pie"} {
		t.Run(command, func(t *testing.T) {
			words := strings.Fields(command)
			path := testprog.BuildWith(t, words[0], testprog.Source(t, "switches.c", switches(rand.New(rand.NewPCG(uint64(seed), 1)))), words[1:]...)
			listing := testprog.Run(t, "objdump", "-d", "--no-show-raw-insn", path)
			testprog.Run(t, "strip", path)
			g := recovered(t, path)

			starts, ends := map[uint64]bool{}, map[uint64]bool{}
			for _, addr := range hexes(`(?m)^ +([0-9a-f]+):`, listing) {
				starts[addr] = true
			}
			for i, b := range g.Blocks {
				if ends[b.End()] = true; b.Proven && !starts[b.Addr] || i > 0 && g.Blocks[i-1].End() > b.Addr {
					t.Errorf("the block at %#x starts inside an instruction or a block", b.Addr)
				}
			}
			returns := hexes(`call .*<mark>\n +([0-9a-f]+):`, listing)
			if len(returns) < 50 {
				t.Fatalf("the listing has only %d cases", len(returns))
			}
			for _, addr := range returns {
				if !ends[addr] || g.BlockAt(addr) == None {
					t.Errorf("the case that returns to %#x was not found", addr)
				}
			}
			patched := map[uint64]bool{}
			for _, p := range g.Patches {
				b := g.Blocks[p.Block]
				if patched[b.Addr] = true; !b.Proven {
					t.Errorf("%#x is patched, but may be data", b.Addr)
				}
			}
			for _, addr := range hexes(`(?m)^([0-9a-f]+) <(?:f\d|main)>:`, listing) {
				if !patched[addr] {
					t.Errorf("a pointer to %#x leads to the original code", addr)
				}
			}
		})
	}
}

func TestFlagsAreLiveUntilTheyAreSet(t *testing.T) {
	path := testprog.Build(t, testprog.Source(t, "flags.s", `
	.globl main
	.type main, @function
	.type gives, @function
	.type takes, @function
main:	cmp $2, %edi
	je dead_compare
live_branch:	jl dead_call
live_move:	mov $1, %eax
	jmp live_read
dead_compare:	cmp $7, %edi
live_read:	setg %al
dead_call:	call gives
live_result:	setz %al
	cmp $3, %edi
	call takes
dead_end:	xor %eax, %eax
	ret
	.size main, .-main
gives:	cmp $4, %edi
	jmp live_return
live_return:	ret
	.size gives, .-gives
takes:
live_argument:	setz %al
	ret
	.size takes, .-takes
	.section .note.GNU-stack, "", @progbits
`))
	g, symbols := recovered(t, path), testprog.Run(t, "nm", path)
	for prefix, count := range map[string]int{"live": 6, "dead": 3} {
		labels := hexes(`(\w+) t `+prefix+`_`, symbols)
		if len(labels) != count {
			t.Fatal(symbols)
		}
		for _, addr := range labels {
			if b := g.BlockAt(addr); b == None || g.Blocks[b].FlagsLive != (prefix == "live") {
				t.Errorf("the flags should be %s at %#x, block %d, of\n%s", prefix, addr, b, symbols)
			}
		}
	}
}
