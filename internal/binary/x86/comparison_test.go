package x86

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

// assemble returns the bytes of each line, as the GNU assembler encodes it.
func assemble(t *testing.T, lines ...string) (code [][]byte) {
	object := filepath.Join(t.TempDir(), "lines.o")
	if err := os.WriteFile(object+".s", []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	testprog.Run(t, "as", "-o", object, object+".s")
	for in := range objdump(t, "-d", object) {
		code = append(code, in.code)
	}
	return code
}

func TestVectorComparisons(t *testing.T) {
	const none = "none"
	cases := [][2]string{
		{"ucomisd %xmm9, %xmm2", "0: 8 of 2, 9"},
		{"comiss 12(%rax), %xmm12", "0: 4 of 12, [12]"},
		{"vucomisd %xmm1, %xmm3", "0: 8 of 3, 1"},
		{"cmpless %xmm1, %xmm3", "0: 4 of 3, 1"},
		{"vcmpeqsd %xmm1, %xmm14, %xmm3", "0: 8 of 14, 1"},
		{"pcmpeqb -16(%rsp), %xmm8", "1: 16 of 8, [-16]"},
		{"vpcmpeqq %ymm10, %ymm5, %ymm0", "1: 32 of 5, 10"},
		{"vpcmpeqb 64(%rdi), %ymm17, %k1", "1: 32 of 17, [64]"},
		{"vpcmpneqb 128(%rdi,%rcx), %zmm1, %k1", "1: 64 of 1, [128]"},
		{"vpcmpeqd 3(%rdi), %xmm30, %k1", "1: 16 of 30, [3]"},
		{"vpcmpeqw %zmm27, %zmm9, %k1", "1: 64 of 9, 27"},
		{"vpcmpistri $12, %xmm2, %xmm7", "1: 16 of 7, 2"},
		{"vpxor (%rsi), %ymm3, %ymm0", "2: 32 of 3, [0]"},
		{"pxor %xmm1, %xmm1", none},
		{"pcmpeqb %mm1, %mm2", none},
		{"vpcmpeqd (%rdi){1to16}, %zmm1, %k1", none},
		{"cmp %rax, %rbx", none},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, c[0])
	}
	for i, code := range assemble(t, lines...) {
		var in Inst
		in.Decode(code, 0)
		got := none
		switch c, ok := in.VectorComparison(code); {
		case ok && c.Memory.Memory:
			got = fmt.Sprintf("%d: %d of %d, [%d]", c.Kind, c.Size, c.A, c.Memory.Disp)
		case ok:
			got = fmt.Sprintf("%d: %d of %d, %d", c.Kind, c.Size, c.A, c.B)
		}
		if got != cases[i][1] {
			t.Errorf("%s is %q, want %q", cases[i][0], got, cases[i][1])
		}
	}
}

func TestVectorStores(t *testing.T) {
	want := assemble(t, "movups %xmm11, (%rsp)", "vmovups %xmm3, (%rsp)", "vmovups %ymm12, (%rsp)", "vmovups %ymm25, (%rsp)", "vmovups %zmm2, (%rsp)")
	for i, got := range [][]byte{
		AppendVectorStore(nil, 11, 16, false), AppendVectorStore(nil, 3, 16, true), AppendVectorStore(nil, 12, 32, true),
		AppendVectorStore(nil, 25, 32, true), AppendVectorStore(nil, 2, 64, true),
	} {
		if string(got) != string(want[i]) {
			t.Errorf("% x, want % x", got, want[i])
		}
	}
}
