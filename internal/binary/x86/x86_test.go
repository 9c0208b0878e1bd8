package x86

import (
	"bytes"
	"encoding/hex"
	"iter"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

// listed is one instruction as objdump shows it.
type listed struct {
	addr uint64
	code []byte
	text string
}

func objdump(t *testing.T, args ...string) iter.Seq[listed] {
	listing := testprog.Run(t, "objdump", append([]string{"--insn-width=15", "-z"}, args...)...)
	return func(yield func(listed) bool) {
		for line := range strings.Lines(listing) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			addr, err := strconv.ParseUint(strings.TrimSuffix(fields[0], ":"), 16, 64)
			if len(fields) != 3 || err != nil {
				continue
			}
			code, err := hex.DecodeString(strings.ReplaceAll(fields[1], " ", ""))
			if err != nil {
				t.Fatal(err)
			}
			// objdump shows fwait as a part of the instruction after it.
			if len(code) > 1 && code[0] == 0x9b {
				addr, code = addr+1, code[1:]
			}
			if !yield(listed{addr, code, fields[2]}) {
				return
			}
		}
	}
}

// agree checks the length and any address, and returns what was decoded.
func agree(t *testing.T, want listed) (in Inst) {
	t.Helper()
	// The bytes that follow must make no difference.
	if !in.Decode(append(bytes.Clone(want.code), 0x90, 0x0f, 0xff, 0x24), want.addr) || int(in.Len) != len(want.code) {
		t.Fatalf("% x (%s) decodes to %d bytes", want.code, want.text, in.Len)
	}
	hexAfter := func(separator string) uint64 {
		_, rest, _ := strings.Cut(want.text, separator)
		n, _ := strconv.ParseUint(strings.TrimPrefix(strings.Fields(rest + " ?")[0], "0x"), 16, 64)
		return n
	}
	if relative := strings.Contains(want.text, "ip)"); relative != in.RIPRelative() || relative && in.RIPTarget() != hexAfter("#") {
		t.Fatalf("% x (%s): relative %v, to %#x", want.code, want.text, in.RIPRelative(), in.RIPTarget())
	}
	if in.Flow().Direct() && !strings.Contains(want.text, strconv.FormatUint(in.Target(), 16)) {
		t.Fatalf("% x (%s) branches to %#x", want.code, want.text, in.Target())
	}
	return in
}

func TestSystemLibrariesAgainstObjdump(t *testing.T) {
	// libmvec is AVX2 and AVX-512 throughout.
	for _, name := range []string{"libc.so.6", "libm.so.6", "libmvec.so.1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := strings.TrimSpace(testprog.Run(t, "gcc", "-print-file-name="+name))
			vectors, relative := 0, 0
			for want := range objdump(t, "-d", path) {
				if in := agree(t, want); in.Vector {
					vectors++
				} else if in.RIPRelative() {
					relative++
				}
			}
			if vectors < 1000 || relative < 1000 {
				t.Errorf("only %d vector and %d RIP-relative instructions were compared", vectors, relative)
			}
		})
	}
}

// disputed matches what objdump rejects, a prefix that it shows by itself, and
// 16-bit branches, on which Intel's and AMD's processors disagree.
var disputed = regexp.MustCompile(`bad|\.byte|^(\S+ +)*(rex\S*|data16|addr32|lock|rep\w*|[c-gs]s)$|\b(callw|jmpw|xbeginw)\b|data16.* j|^(\S+ +)*(montmul|xsha|xstore|xcrypt)`)

// TestRandomCodeAgainstObjdump reaches the opcodes that no library has.
func TestRandomCodeAgainstObjdump(t *testing.T) {
	const slot, count = 32, 60_000
	escapes := []string{"", "", "\x0f", "\x0f", "\x0f\x38", "\x0f\x3a", "\xc5", "\xc4\xe1", "\xc4\x42", "\xc4\xe3", "\x62\xf1", "\x62\x72", "\x62\xf3", "\x62\xf5", "\x62\xf6", "\x8f\xe8", "\x8f\xe9", "\x8f\xea"}
	prefixes := []string{"", "", "", "", "\x66", "\x67", "\xf2", "\xf3", "\x48", "\x45", "\x66\x48", "\x64"}
	random := rand.New(rand.NewPCG(1, 1))
	var code []byte
	for range count {
		one := []byte(prefixes[random.IntN(len(prefixes))] + escapes[random.IntN(len(escapes))])
		for len(one) < MaxLen {
			one = append(one, byte(random.Uint32()))
		}
		// One-byte instructions bring objdump back in step for the next slot.
		code = append(append(code, one...), bytes.Repeat([]byte{0xcc}, slot-MaxLen)...)
	}
	compared := 0
	for want := range objdump(t, "-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel64", testprog.Source(t, "code", string(code))) {
		if want.addr%slot == 0 && !bytes.Contains(want.code, []byte{0x9b}) && !disputed.MatchString(want.text) {
			agree(t, want)
			compared++
		}
	}
	if compared < count/6 {
		t.Errorf("only %d of %d were instructions", compared, count)
	}
}

func TestEncodedOperandsDecode(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 20_000 {
		reg, want := Reg(random.IntN(16)), Register(Reg(random.IntN(16)))
		if random.IntN(8) > 0 {
			want = At(Reg(random.IntN(int(NoReg)+1)), int32(random.Uint32())>>random.IntN(32))
			want.Prefix = []Prefix{0, FS, GS, AddrSize}[random.IntN(4)]
			if index := Reg(random.IntN(16)); index != RSP && want.Base != RIP {
				want.Index, want.Scale = index, uint8(random.IntN(4))
			}
		}
		code := Load64.Append(nil, reg, want)
		var in Inst
		if !in.Decode(code, 0) || int(in.Len) != len(code) || in.Reg != reg || in.RM != want {
			t.Fatalf("%d, %+v encodes to % x, which is %+v", reg, want, code, in)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x62\xf1\x7c\x48\x10\x05\x01\x02\x03\x04"))
	f.Add(bytes.Repeat([]byte{0x66}, 40))
	f.Fuzz(func(t *testing.T, code []byte) {
		var whole, alone Inst
		if !whole.Decode(code, 0) {
			return
		}
		whole.Flow()
		whole.FlagUse()
		whole.Arithmetic()
		if !alone.Decode(code[:whole.Len], 0) || alone != whole || alone.Decode(code[:whole.Len-1], 0) {
			t.Errorf("% x is not an instruction of %d bytes", code, whole.Len)
		}
	})
}
