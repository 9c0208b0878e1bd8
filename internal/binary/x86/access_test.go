package x86

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

var (
	sizedOperand = regexp.MustCompile(`(\w+) (?:PTR|BCST) (?:\w+:)?(\[[^\]]*\]|0x\w+)`)
	displacement = regexp.MustCompile(`([+-]0x[0-9a-f]{1,4})\]$`)
	widths       = map[string]int{"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "XMMWORD": 16, "OWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
	// readsFirst matches the instructions that do not write their first operand.
	readsFirst = regexp.MustCompile(`\b(cmp|test|bt|pushw?|call|jmp|i?mul|i?div|v?ldmxcsr|fi?(ld|add|sub|mul|div|com)\w*|fbld) +\w+ PTR`)
	// wholeVector matches those for which objdump shows more than the one element that is certain.
	wholeVector = regexp.MustCompile(`expand|compress`)
)

// agreeOnAccess compares with objdump's Intel syntax. It reports whether the access is known.
func agreeOnAccess(t *testing.T, want listed) bool {
	var in Inst
	operand := sizedOperand.FindStringSubmatch(want.text)
	if !in.Decode(want.code, want.addr) || operand == nil || !in.RM.Memory || in.IsNop() || strings.Contains(want.text, "prefetch") {
		return true
	}
	got := in.Access()
	if got.Width == 0 {
		return false
	}
	before, _, _ := strings.Cut(want.text, operand[0])
	writes := !strings.Contains(before, ",") && !readsFirst.MatchString(want.text)
	disp := int64(in.RM.Disp)
	if shown := displacement.FindStringSubmatch(operand[2]); shown != nil {
		disp, _ = strconv.ParseInt(shown[1], 0, 64)
	}
	if got.Width != widths[operand[1]] && !wholeVector.MatchString(want.text) || got.Writes != writes || disp != int64(in.RM.Disp) {
		t.Errorf("% x (%s): %+v at %#x", want.code, want.text, got, in.RM.Disp)
	}
	return true
}

func TestAccessesOfSystemLibraries(t *testing.T) {
	for _, name := range []string{"libm.so.6", "libmvec.so.1"} {
		for want := range objdump(t, "-d", "-M", "intel", strings.TrimSpace(testprog.Run(t, "gcc", "-print-file-name="+name))) {
			if !agreeOnAccess(t, want) && !strings.Contains(want.text, "fmadd") && !strings.Contains(want.text, "fmsub") && !strings.Contains(want.text, "fnm") { // FMA4
				t.Errorf("% x (%s) has no width", want.code, want.text)
			}
		}
	}
}

// TestAccessOfEveryOpcode takes each opcode with each prefix, width and vector length.
func TestAccessOfEveryOpcode(t *testing.T) {
	var escapes [][]byte
	for _, prefix := range []string{"", "\x66", "\xf3", "\xf2", "\x48", "\x66\x48", "\xf3\x48", "\xf2\x48"} {
		for _, opMap := range []string{"", "\x0f", "\x0f\x38", "\x0f\x3a"} {
			escapes = append(escapes, []byte(prefix+opMap))
		}
	}
	for opMap := byte(1); opMap <= 3; opMap++ {
		for bits := range byte(8) {
			last := bits&3 | bits&4<<5 | 0x78
			escapes = append(escapes, []byte{0xc4, 0xe0 | opMap, last}, []byte{0xc4, 0xe0 | opMap, last | 4})
			for _, lengthAndBroadcast := range []byte{0x08, 0x48, 0x58} {
				escapes = append(escapes, []byte{0x62, 0xf0 | opMap, last | 4, lengthAndBroadcast})
			}
		}
	}
	const slot = 16
	var code []byte
	for _, escape := range escapes {
		for op := range 256 {
			if len(escape) < 3 && !bytes.Contains(escape, []byte{0x0f}) && isPrefix(byte(op)) {
				continue
			}
			for ext := range byte(pick(len(escape) < 2, 8, 1)) {
				one := append(bytes.Clone(escape), byte(op), 0x43|(ext+2)%8<<3, 3) // 3(%rbx)
				code = append(append(code, one...), bytes.Repeat([]byte{0xcc}, slot-len(one))...)
			}
		}
	}
	known, all := 0, 0
	for want := range objdump(t, "-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel,intel64", testprog.Source(t, "code", string(code))) {
		if want.addr%slot == 0 && sizedOperand.MatchString(want.text) && !disputed.MatchString(want.text) && !strings.HasPrefix(want.text, "movsxd rdx,WORD") {
			if all++; agreeOnAccess(t, want) {
				known++
			}
		}
	}
	if known < 5000 || known*10 < all*9 {
		t.Errorf("only %d of %d accesses are known", known, all)
	}
}

func TestCarryUse(t *testing.T) {
	for code, want := range map[string]FlagUse{
		"\x48\x11\xd8": ReadsFlags, "\x83\xd8\x00": ReadsFlags, "\xd1\xd0": ReadsFlags, // adc, sbb, rcl
		"\x72\x00": ReadsFlags, "\x77\x00": ReadsFlags, "\x0f\x92\xc0": ReadsFlags, "\x0f\x46\xc1": ReadsFlags, // jb, ja, setb, cmovbe
		"\x74\x00": LeavesFlags, "\x7e\x00": LeavesFlags, "\xff\xc0": LeavesFlags, "\xd3\xe0": LeavesFlags, // je, jle, inc, shl by cl
		"\x39\xd8": SetsFlags, "\x85\xc0": SetsFlags, "\xc1\xe0\x02": SetsFlags, // cmp, test, shl
	} {
		var in Inst
		if !in.Decode([]byte(code), 0) || in.CarryUse() != want {
			t.Errorf("% x: got %d, want %d", code, in.CarryUse(), want)
		}
	}
}
