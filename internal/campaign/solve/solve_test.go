package solve

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"strconv"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/abi"
)

// program is a Target written in Go. Its path is the number of checks that an input passes.
type program struct {
	check    func(p *program, in []byte) bool
	compares []abi.Compare
	calls    []abi.CompareArgs
	passed   uint64
	solved   bool
	runs     int
}

func (p *program) pass(ok bool) bool {
	if ok {
		p.passed++
	}
	return ok
}

func (p *program) log(kind abi.CompareKind, log2Width uint32, a, b uint64) {
	mask := ^uint64(0) >> (64 - 8<<log2Width)
	p.compares = append(p.compares, abi.Compare{Site: abi.CompareSite(kind, log2Width, uint32(len(p.compares))), A: a & mask, B: b & mask})
}

func (p *program) is(log2Width uint32, a, constant int64) bool {
	p.log(abi.CompareConst, log2Width, uint64(a), uint64(constant))
	return p.pass(a == constant)
}

func (p *program) equal(a, b uint32) bool {
	p.log(abi.CompareValues, 2, uint64(a), uint64(b))
	return p.pass(a == b)
}

func (p *program) call(a []byte, b string, length uint64, ok bool) bool {
	c := abi.CompareArgs{Site: abi.CompareSite(abi.CompareCall, 0, 0), Length: length}
	copy(c.A[:], a)
	copy(c.B[:], b)
	p.calls = append(p.calls, c)
	return p.pass(ok)
}

func (p *program) Log(in []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	p.compares, p.calls, p.passed = nil, nil, 0
	p.runs++
	p.solved = len(in) >= 32 && p.check(p, in) || p.solved
	return p.compares, p.calls, nil
}

func (p *program) Try(_ string, inputs [][]byte) (results []exec.Result, err error) {
	for _, in := range inputs {
		_, _, err = p.Log(in)
		results = append(results, exec.Result{Path: p.passed})
	}
	return results, err
}

func (*program) Mends(int) bool { return false }

// strtol reads the number at the start of text, as C's does.
func strtol(text []byte, base int) (v int64) {
	text = bytes.TrimLeft(text, " ")
	for n := 1; n <= len(text); n++ {
		if longer, err := strconv.ParseInt(string(text[:n]), base, 64); err == nil {
			v = longer
		} else if string(text[:n]) != "-" {
			break
		}
	}
	return v
}

var le, be = binary.LittleEndian, binary.BigEndian

func TestEncodings(t *testing.T) {
	for name, check := range map[string]func(p *program, in []byte) bool{
		"64 bits":    func(p *program, in []byte) bool { return p.is(3, int64(le.Uint64(in[21:])), 0x1122334455667788) },
		"big-endian": func(p *program, in []byte) bool { return p.is(2, int64(be.Uint32(in[21:])), 0x11223344) },
		"24 bits":    func(p *program, in []byte) bool { return p.is(2, int64(be.Uint32(in[21:])>>8), 0x112233) },
		"widened":    func(p *program, in []byte) bool { return p.is(3, int64(be.Uint16(in[21:])), 0xbeef) },
		"signed":     func(p *program, in []byte) bool { return p.is(3, int64(int16(le.Uint16(in[21:]))), -12345) },
		"variable":   func(p *program, in []byte) bool { return p.equal(0x11223344, le.Uint32(in[21:])) },
		"off by one": func(p *program, in []byte) bool {
			v := int64(le.Uint32(in[21:]))
			return !p.is(2, v, 0x7fffffee) && v == 0x7fffffef
		},
		"mask": func(p *program, in []byte) bool {
			v := uint64(le.Uint32(in[21:]))
			p.log(abi.CompareMask, 2, v, 0x90909090)
			return p.pass(v&0x90909090 == 0x90909090)
		},
		"decimal": func(p *program, in []byte) bool { return p.is(3, strtol(in[19:], 10), 4815162342) },
		"hex":     func(p *program, in []byte) bool { return p.is(3, strtol(in[19:min(len(in), 30)], 16), 0xc0ffee) },
		"length":  func(p *program, in []byte) bool { return p.is(3, int64(len(in)), 1234) },
		"memcmp": func(p *program, in []byte) bool {
			return p.call(in[21:], "\x89P\x00NG\r\n", 7, string(in[21:28]) == "\x89P\x00NG\r\n")
		},
		"strcmp": func(p *program, in []byte) bool {
			return p.call(in[21:], "keyword", 1<<40, string(cString(in[21:])) == "keyword")
		},
		"strstr": func(p *program, in []byte) bool {
			return p.call(in[21:], "needle", 0, bytes.Contains(cString(in[21:]), []byte("needle")))
		},
		"checksum": func(p *program, in []byte) bool { return p.equal(be.Uint32(in[28:]), crc32.ChecksumIEEE(in[:28])) },
	} {
		for _, fill := range []string{" ", "A", "\x00"} {
			// As in a campaign, a seed gets a few turns.
			p, s := &program{check: check}, New(mutate.New(1, nil), 1)
			for range 3 {
				if err := s.Solve(p, []byte(strings.Repeat(fill, 400))); err != nil {
					t.Fatal(err)
				}
			}
			if !p.solved {
				t.Errorf("%s: unsolved from a seed of %q", name, fill)
			}
		}
	}
}

func TestRangeTestedBySubtraction(t *testing.T) {
	p := &program{check: func(p *program, in []byte) bool { return p.is(2, int64(int32(le.Uint32(in[21:])-0x70000000)), 3) }}
	if err := New(mutate.New(1, nil), 1).Solve(p, make([]byte, 400)); err != nil || !p.solved {
		t.Errorf("unsolved: %v", err)
	}
}

func TestChecksBehindAChecksum(t *testing.T) {
	seed := make([]byte, 32)
	le.PutUint32(seed, crc32.ChecksumIEEE(seed[4:]))
	p := &program{check: func(p *program, in []byte) bool {
		return p.equal(le.Uint32(in), crc32.ChecksumIEEE(in[4:])) && p.is(2, int64(le.Uint32(in[21:])), 0x11223344)
	}}
	if err := New(mutate.New(1, nil), 1).Solve(p, seed); err != nil || !p.solved {
		t.Errorf("unsolved: %v", err)
	}
}

func TestHopelessComparisonCostsEverLess(t *testing.T) {
	p := &program{check: func(p *program, in []byte) bool { return p.is(2, int64(crc32.ChecksumIEEE(in)&0xff), 0x11223344) }}
	s, seed := New(mutate.New(1, nil), 1), make([]byte, 400)
	for range 1000 {
		if err := s.Solve(p, seed); err != nil {
			t.Fatal(err)
		}
	}
	if p.runs > 1500 {
		t.Errorf("%d runs for 1000 seeds", p.runs)
	}
}

// A program can write anything over the log.
func FuzzDamagedLog(f *testing.F) {
	f.Add([]byte("seed of 32 bytes, or a bit more..."), uint32(5), uint64('s'), uint64(1<<63))
	f.Add(make([]byte, 32), uint32(3), uint64(32), uint64(0))
	f.Fuzz(func(t *testing.T, seed []byte, site uint32, a, b uint64) {
		p := &program{check: func(p *program, in []byte) bool {
			p.compares = append(p.compares, abi.Compare{Site: site, A: a, B: b}, abi.Compare{Site: site, A: a, B: a})
			p.call(in[a%32:], string(seed), b, false)
			p.calls[0].Site = site
			return false
		}}
		s := New(mutate.New(1, nil), 1)
		if err := errors.Join(s.Solve(p, seed), s.Invert(p, seed)); err != nil {
			t.Fatal(err)
		}
	})
}

// A compiler turns strcmp of a buffer into one or two loads, whose last byte is a NUL that the input never has.
func TestInlinedStrcmpOfAField(t *testing.T) {
	for _, want := range []string{"restart\x00", "reconfigure\x00"} {
		for _, value := range []string{"up", "status", "statistics"} {
			p := &program{check: func(p *program, in []byte) bool {
				field, _, _ := bytes.Cut(in[7:], []byte("&"))
				buffer := bytes.Repeat([]byte{0xee}, 16)
				copy(buffer, string(cString(field))+"\x00")
				for at := 0; at+8 <= len(want); at += 4 {
					p.log(abi.CompareValues, 3, le.Uint64(buffer[at:]), le.Uint64([]byte(want[at:])))
				}
				return p.pass(bytes.HasPrefix(buffer, []byte(want)) && !bytes.Contains(in, []byte{0}))
			}}
			if err := New(mutate.New(1, nil), 1).Solve(p, []byte("action="+value+"&name=an-interface-of-the-router")); err != nil || !p.solved {
				t.Errorf("%q from %q: unsolved, %v", want, value, err)
			}
		}
	}
}
