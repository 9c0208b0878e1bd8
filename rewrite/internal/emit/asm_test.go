package emit

import (
	"bytes"
	"encoding/binary"
	"flag"
	"testing"

	"golang.org/x/arch/x86/x86asm"
	"pgregory.net/rapid"

	"spotfuzz/internal/binary/x86"
)

// The cases are the same each time, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

const nop = 0x90

// Each piece starts with a move of its number, so that another decoder can tell where a jump lands.
func TestJumpsReachTheirLabels(t *testing.T) {
	const moveToEAX = 0xb8
	kinds := map[uint8]x86asm.Op{0: x86asm.JO, 4: x86asm.JE, 15: x86asm.JG, jumpAlways: x86asm.JMP, jumpCall: x86asm.CALL}
	var a asm // one assembler serves function after function
	rapid.Check(t, func(t *rapid.T) {
		type piece struct {
			kind    uint8
			to      int
			jump    point
			aligned bool
		}
		pieces := make([]piece, rapid.IntRange(1, 30).Draw(t, "pieces"))
		a.reset(len(pieces))
		for i := range pieces {
			p := &pieces[i]
			if p.aligned = rapid.Bool().Draw(t, "aligned"); p.aligned {
				a.jump(jumpAlign, 0)
			}
			a.place(label(i))
			a.bytes(moveToEAX, byte(i), 0, 0, 0)
			a.bytes(bytes.Repeat([]byte{nop}, rapid.IntRange(0, 130).Draw(t, "filler"))...)
			p.kind = rapid.SampledFrom([]uint8{0, 4, 15, jumpAlways, jumpCall}).Draw(t, "kind")
			p.to, p.jump = rapid.IntRange(0, len(pieces)-1).Draw(t, "to"), a.here()
			a.jump(p.kind, label(p.to))
		}
		code := a.finish()
		for i, p := range pieces {
			at := int(a.offset(p.jump))
			in, err := x86asm.Decode(code[at:], 64)
			if err != nil || in.Op != kinds[p.kind] {
				t.Fatalf("piece %d ends in %v, %v", i, in, err)
			}
			if to := at + in.Len + int(in.Args[0].(x86asm.Rel)); !bytes.HasPrefix(code[to:], []byte{moveToEAX, byte(p.to)}) {
				t.Fatalf("piece %d misses piece %d", i, p.to)
			}
			if start := a.offset(a.labels[i]); p.aligned && start%loopAlignment != 0 {
				t.Fatalf("piece %d starts at %d", i, start)
			}
		}
	})
}

func TestJumpsAreShortExactlyWhenTheyReach(t *testing.T) {
	for _, c := range []struct {
		filler   int
		backward bool
		size     int
	}{{127, false, 2}, {128, false, 5}, {126, true, 2}, {127, true, 5}} {
		var a asm
		a.reset(2)
		a.place(0)
		if !c.backward {
			a.jump(jumpAlways, 1)
		}
		a.bytes(bytes.Repeat([]byte{nop}, c.filler)...)
		a.place(1)
		if c.backward {
			a.jump(jumpAlways, 0)
		}
		if size := len(a.finish()) - c.filler; size != c.size {
			t.Errorf("%+v: the jump takes %d bytes", c, size)
		}
	}
}

// The field is relative to the instruction's end, and an immediate may lie between the two.
func TestCopiedCodeStillRefersToItsData(t *testing.T) {
	const addr, displacement = 0x1000, 0x11223344
	for _, c := range []struct{ before, after []byte }{
		{[]byte{0x48, 0x8b, 0x05}, nil},          // mov rax, [rip+d]
		{[]byte{0x80, 0x3d}, []byte{7}},          // cmp byte [rip+d], 7
		{[]byte{0xc7, 0x05}, []byte{7, 0, 0, 0}}, // mov dword [rip+d], 7
	} {
		original := append(binary.LittleEndian.AppendUint32(c.before, displacement), c.after...)
		var in x86.Inst
		if !in.Decode(original, addr) {
			t.Fatalf("% x does not decode", original)
		}
		var a asm
		a.reset(1)
		a.startCopy(addr)
		a.jump(jumpAlways, 0)
		a.place(0)
		a.copy(&in, original)
		code, r := a.finish(), a.refs[0]
		at := int(a.offset(r.point))
		if r.value != uint64(addr+len(original)+displacement) || binary.LittleEndian.Uint32(code[at:]) != displacement || at+4+int(r.tail) != len(code) {
			t.Errorf("% x has the reference %+v", code, r)
		}
	}
}

func TestStackOperandsFollowWhatWasPushed(t *testing.T) {
	var a asm
	a.reserve(128)
	a.push(x86.RAX)
	a.pushConstant(1)
	a.pop(x86.RAX)
	at := len(a.code)
	a.opOn(x86.LEA, x86.RAX, nil, x86.At(x86.RSP, 16))
	in, err := x86asm.Decode(a.finish()[at:], 64)
	if operand, _ := in.Args[1].(x86asm.Mem); err != nil || operand.Base != x86asm.RSP || operand.Disp != 16+128+8 {
		t.Error(in, err)
	}
}
