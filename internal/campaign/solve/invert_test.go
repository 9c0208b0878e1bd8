package solve

import (
	"bytes"
	"crypto/md5"
	"math"
	"math/bits"
	"slices"
	"testing"

	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/abi"
)

func (p *program) near(a, b, tolerance float64) bool {
	p.log(abi.CompareFloat, 3, math.Float64bits(a), math.Float64bits(b))
	return p.pass(math.Abs(a-b) <= tolerance)
}

func substitute(b byte) byte { return bits.Reverse8(b*167 + 13) }

func TestInversions(t *testing.T) {
	for name, check := range map[string]func(p *program, in []byte) bool{
		"xor": func(p *program, in []byte) bool {
			return p.is(3, int64(be.Uint64(in[21:])^0x5a5a1234a5a5), 0x1122334455667788)
		},
		"scaled": func(p *program, in []byte) bool { return p.is(2, int64(le.Uint32(in[9:])*40503+7), 0x11223344) },
		"rotated": func(p *program, in []byte) bool {
			return p.is(2, int64(bits.RotateLeft32(le.Uint32(in[9:]), 13)), 0x11223344)
		},
		"mixed": func(p *program, in []byte) bool {
			return p.is(2, int64((le.Uint32(in[9:])*77+5)^0xa5a5a5a5), 0x11223344)
		},
		"divided": func(p *program, in []byte) bool { return p.is(2, int64(be.Uint32(in[9:])/360), 7654321) },
		"root":    func(p *program, in []byte) bool { return p.near(math.Sqrt(float64(le.Uint32(in[5:]))), 31337.5, 1e-4) },
		"two equations": func(p *program, in []byte) bool {
			a, b := le.Uint32(in[3:]), be.Uint32(in[17:])
			return p.is(2, int64(a+b), 0x12345678) && p.is(2, int64(a-2*b), 0x0badcafe)
		},
		"one branch for two": func(p *program, in []byte) bool {
			a, b := le.Uint32(in[3:])^0x77777777, le.Uint32(in[17:])+99
			p.log(abi.CompareConst, 2, uint64(a), 0x11223344)
			p.log(abi.CompareConst, 2, uint64(b), 0x55667788)
			return p.pass(a == 0x11223344 && b == 0x55667788)
		},
		"table": func(p *program, in []byte) bool {
			plain := slices.Clone(in[10:22])
			for i := range plain {
				plain[i] = substitute(plain[i])
			}
			return p.call(plain, "twelve bytes", 12, string(plain) == "twelve bytes")
		},
	} {
		for _, fill := range []string{"text ", "\x00"} {
			p, s := &program{check: check}, New(mutate.New(1, nil), 1)
			for turn := 0; turn < 8 && !p.solved; turn++ {
				if err := s.Invert(p, bytes.Repeat([]byte(fill), 100)); err != nil {
					t.Fatal(err)
				}
			}
			if !p.solved {
				t.Errorf("%s: unsolved from a seed of %q", name, fill)
			}
		}
	}
}

// Trimming cuts the bytes that only a failed comparison reads.
func TestWordPastTheEnd(t *testing.T) {
	for _, at := range []int{100, 3000} {
		p := &program{check: func(p *program, in []byte) bool {
			var buffer [4096]byte
			copy(buffer[:], in)
			return p.is(2, int64(le.Uint32(buffer[at:])), 0x11223344)
		}}
		s := New(mutate.New(1, nil), 1)
		for range 2 {
			if err := s.InvertHardest(p, bytes.Repeat([]byte("text "), 8)); err != nil {
				t.Fatal(err)
			}
		}
		if !p.solved {
			t.Errorf("a word at %d is unsolved", at)
		}
	}
}

// Either of bytes 3 and 60 may change, but not both.
func TestColorKeepsThePath(t *testing.T) {
	p := &program{check: func(p *program, in []byte) bool {
		return p.pass(in[3] == 'x' || in[60] == 'x') && p.pass(in[30] == 'x') && p.pass(in[40] == 'x')
	}}
	j := &job{Solver: New(mutate.New(1, nil), 1), target: p, seed: bytes.Repeat([]byte("x"), 64)}
	colored, err := j.colorize()
	if path, _ := j.path(colored); err != nil || path != j.seedPath || differences(colored, j.seed) != 61 {
		t.Errorf("colouring gave %q, %v", colored, err)
	}
}

func TestCheckBehindADigest(t *testing.T) {
	digest := func(in []byte) []byte {
		sum := md5.Sum(append([]byte("salt"), in[16:]...))
		return sum[:]
	}
	seed := bytes.Repeat([]byte("text "), 10)
	copy(seed, digest(seed))
	p := &program{check: func(p *program, in []byte) bool {
		return p.call(in, string(digest(in)), 16, bytes.HasPrefix(in, digest(in))) && p.is(2, int64(le.Uint32(in[21:])), 0x11223344)
	}}
	if err := New(mutate.New(1, nil), 1).Solve(p, seed); err != nil || !p.solved {
		t.Errorf("unsolved: %v", err)
	}
}

func TestHopelessInversionCostsEverLess(t *testing.T) {
	p := &program{check: func(p *program, in []byte) bool { return p.is(2, int64(in[7]^in[9]), 0x11223344) }}
	s, seed := New(mutate.New(1, nil), 1), make([]byte, 100)
	for range 1000 {
		if err := s.Invert(p, seed); err != nil {
			t.Fatal(err)
		}
	}
	if p.runs > 10_000 {
		t.Errorf("%d runs for 1000 seeds", p.runs)
	}
}
