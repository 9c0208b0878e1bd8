package unwind

import (
	"testing"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/isa"
)

// pltExpression is the linker's: rsp + 8, and 8 more once the stub has pushed.
var pltExpression = []byte{0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22}

func doubled(addr uint64) (uint64, bool) { return 2 * addr, addr != 0 }

func TestEvaluate(t *testing.T) {
	for _, c := range []struct {
		code      []byte
		rip, want uint64
	}{
		{pltExpression, 0x1030, 1008},
		{pltExpression, 0x103b, 1016},
		{[]byte{0x77, 0x78, 0x06}, 0, 2 * (1000 - 8)},
		{[]byte{0x77, 0xa0, 0x01, 0x06, 0x23, 8}, 0, 2*(1000+160) + 8},
	} {
		if got, ok := evaluate(c.code, nil, &isa.Registers{ehframe.RegRSP: 1000, ehframe.RegRIP: c.rip}, doubled); !ok || got != c.want {
			t.Errorf("% x: got %d, %v; want %d", c.code, got, ok, c.want)
		}
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add(pltExpression)
	f.Add([]byte{0x22, 0x06})
	f.Fuzz(func(t *testing.T, code []byte) {
		if value, ok := evaluate(code, nil, new(isa.Registers), doubled); !ok && value != 0 {
			t.Errorf("a failure gave %d", value)
		}
	})
}
