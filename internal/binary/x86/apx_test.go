package x86

import (
	"encoding/hex"
	"testing"
)

// The lengths and meanings are those that objdump 2.44 gives.
func TestAPX(t *testing.T) {
	for _, test := range []struct {
		code, text string
		flow       Flow
		relative   bool
	}{
		{"d55801c8", "add r16, r17", Next, false},
		{"d50850", "pushp rax", Next, false},
		{"d51091", "xchg r17d, eax", Next, false},
		{"d518b80102030405060708", "movabs r16, imm64", Next, false},
		{"d5488d0510000000", "lea r16, [rip+16]", Next, true},
		{"d5d8afc1", "imul r16, r17", Next, false},
		{"d510ffe0", "jmp r16", IndirectJump, false},
		{"d510ffd1", "call r17", IndirectCall, false},
		{"d500a10102030405060708", "jmpabs", Stop, false},
		{"62f4fc1001c8", "add r16, rax, rcx", Next, false},
		{"62f47d1881c03412", "add ax, ax, 0x1234", Next, false},
		{"62f4840483f805", "ccmpe rax, 5", Next, false},
		{"62f4fc10030510000000", "add r16, rax, [rip+16]", Next, true},
		{"62f46418fff0", "push2 rbx, rax", Next, false},
		{"62f97c481000", "vmovups zmm0, [r16]", Next, false},
	} {
		code, _ := hex.DecodeString(test.code + "90909090")
		var in Inst
		if !in.Decode(code, 0) || int(in.Len) != len(test.code)/2 || !in.APX || in.Flow() != test.flow || in.RIPRelative() != test.relative {
			t.Errorf("%s decodes to %+v", test.text, in)
		}
		_, _, moves := in.Move()
		_, computes := in.Arithmetic()
		if moves || computes || in.IsNop() {
			t.Errorf("%s passes for an instruction on the first 16 registers", test.text)
		}
		if test.text == "ccmpe rax, 5" && in.FlagUse() != ReadsFlags {
			t.Error("ccmp does not read the flags")
		}
	}
}
