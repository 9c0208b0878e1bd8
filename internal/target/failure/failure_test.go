package failure

import (
	"math/rand/v2"
	"slices"
	"testing"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

func TestEveryListedFaultHasANameThatReadsBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		p := abi.FailableCall{Call: uint8(rng.IntN(40)), Occurrence: rng.Uint32N(1000), Situation: abi.Situation(rng.Uint32()), Addr: rng.Uint64N(3) << rng.IntN(40)}
		if p.Addr != 0 {
			copy(p.Module[:], []string{"", "libstdc++.so.6", "a b\n+0x1"}[rng.IntN(3)])
		}
		for _, f := range For(&p) {
			if back, err := Parse(f.Part().Name); err != nil || back != f {
				t.Fatalf("%q reads back as %v, %v", f.Part().Name, back, err)
			}
		}
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	for _, name := range []string{"", abi.ListCalls, "malloc 0x1 0 ENOMEM", "malloc 0x1 1 EIO", "malloc 12 1 ENOMEM", "free 0x1 1 ENOMEM", "read anywhere 1 EINTR", "malloc 0x1 1 ENOMEM "} {
		if Check([]input.Part{{Kind: input.Fault, Name: name}}) == nil {
			t.Errorf("%q is taken", name)
		}
	}
}

func TestCallsFailOnlyAsRealOnesDo(t *testing.T) {
	for _, c := range []struct {
		call      string
		situation abi.Situation
		want      []string
	}{
		{"read", abi.OnFile | abi.Divisible, []string{"EIO"}},
		{"read", abi.Divisible, nil}, // a pipe
		{"write", abi.OnFile | abi.Writable, []string{"ENOSPC"}},
		{"write", abi.OnTCP | abi.Writable | abi.Divisible, []string{"ECONNRESET", "short"}},
		{"send", abi.OnUDP | abi.Writable | abi.Divisible, []string{"ENOBUFS"}},
		{"close", abi.OnFile, nil},
		{"realloc", 0, nil},
		{"mmap", 0, nil},
	} {
		var got []string
		index := slices.IndexFunc(Calls, func(call Call) bool { return call.Name == c.call })
		for _, f := range For(&abi.FailableCall{Call: uint8(index), Occurrence: 1, Situation: c.situation}) {
			got = append(got, f.Result)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s in %#b can give %q, want %q", c.call, c.situation, got, c.want)
		}
	}
}

// The C code walks each list to a zero entry, and keeps the last call for main.
func TestTheTableHasRoom(t *testing.T) {
	table := Table(Linked{})
	if table.Allocators[len(table.Allocators)-1].Call != 0 || table.Rules[len(table.Rules)-1].Call != 0 ||
		len(Calls) >= len(table.Calls) || table.Runtimes[len(table.Runtimes)-2] != 0 {
		t.Error("abi.Failures is too small")
	}
}
