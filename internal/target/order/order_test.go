package order

import (
	"math/rand/v2"
	"slices"
	"testing"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
)

func TestNamesReadBack(t *testing.T) {
	const stored = "thread 2 at libstdc++.so.6+0x12ef, pass 30, yields to 3"
	if got, _ := Parse(stored); got != (Switch{Point{2, Place{"libstdc++.so.6", 0x12ef}, 30}, 3}) {
		t.Errorf("%q is read as %v", stored, got)
	}
	rng, modules := rand.New(rand.NewPCG(1, 2)), []string{"", "libz.so.1", "a b+0x1, pass 2"}
	for range 1000 {
		want := Switch{Point{1 + rng.IntN(99), Place{modules[rng.IntN(len(modules))], rng.Uint64() >> rng.IntN(64)}, 1 + rng.IntN(9999)}, 1 + rng.IntN(99)}
		if got, ok := Parse(want.Part().Name); !ok || got != want {
			t.Fatalf("%q is read as %v", want.Part().Name, got)
		}
	}
	for _, name := range []string{InTurn.Name, "", "thread 0 at 0x1, pass 1, yields to 1", "thread 1 at 0x1, pass 0, yields to 1", "thread 1 at 0x1, pass 1, yields to 0"} {
		if got, ok := Parse(name); ok {
			t.Errorf("%q is read as %v", name, got)
		}
	}
}

func TestRivalsShareAWordThatOneWrites(t *testing.T) {
	const load, store, global, call = 0, 1, 2, 3
	field := x86.Operand{Memory: true, Base: x86.RAX, Index: x86.RCX, Scale: 3, Disp: -8}
	w := Watch{Halts: make([]abi.Halt, 4), sites: []site{
		load:   {operand: field, access: x86.Access{Width: 4, Reads: true}},
		store:  {operand: field, access: x86.Access{Width: 4, Writes: true}},
		global: {operand: x86.Operand{Memory: true, Base: x86.RIP}, target: 0x4000, access: x86.Access{Width: 8, Reads: true}},
		call:   {},
	}}
	cases := []struct {
		abi.Pass
		rivals []int
	}{
		{abi.Pass{Halt: load, Thread: 1, Values: [2]uint64{0x10008}}, nil},
		{abi.Pass{Halt: load, Thread: 2, Values: [2]uint64{0x10000, 1}}, nil},
		{abi.Pass{Halt: global, Thread: 1, Bias: 0x20000}, []int{3}},
		{abi.Pass{Halt: store, Thread: 3, Values: [2]uint64{0x24008}}, []int{1}},
		{abi.Pass{Halt: call, Thread: 1, Values: [2]uint64{0x30000, 5}}, []int{2}},
		{abi.Pass{Halt: load, Thread: 2, Values: [2]uint64{0x30018}}, []int{1}},
		{abi.Pass{Halt: call, Thread: 3, Values: [2]uint64{5, 5}}, nil},
	}
	log := []abi.Pass{{Halt: 9, Thread: 1, Number: 1}, {Thread: 99, Number: 1}} // the program has spoiled these
	for _, c := range cases {
		c.Number = 1
		log = append(log, c.Pass)
	}
	passes := w.Passes(log)
	for i, c := range cases {
		if !slices.Equal(passes[i].Rivals, c.rivals) {
			t.Errorf("pass %d has the rivals %v, want %v", i, passes[i].Rivals, c.rivals)
		}
	}
}
