package forkserver

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/abi"
)

func (e emulated) server() *server { return e.Executor.(faultTeller).server }

// condense has the server learn the blocks of some inputs, and then the targets of their jumps. It then keeps that code.
func (e emulated) condense(inputs ...string) {
	s := e.server()
	for range 3 {
		for _, data := range inputs {
			e.ask(data, exec.Request{Shortcuts: true})
			e.ask(data, exec.Request{})
		}
		s.guest.dense, s.translations().Strays = dense{isOld: true}, math.MaxUint32
		e.run("", false)
	}
	s.guest.dense.cost = time.Hour
}

// agree holds a worker's runs against forks of a server that has never had a worker, and so has no dense code.
func (e emulated) agree(plain emulated, inputs []string) {
	e.t.Helper()
	for _, data := range inputs {
		got, want := e.ask(data, exec.Request{Want: exec.Hits, Shortcuts: true}).Last(), plain.run(data, true)
		if got.ExitCode != want.ExitCode || got.Signal != want.Signal || got.FaultAt != want.FaultAt || !slices.Equal(got.Hits, want.Hits) {
			i := 0
			for i < min(len(got.Hits), len(want.Hits)) && got.Hits[i] == want.Hits[i] {
				i++
			}
			got.Hits, want.Hits = got.Hits[i:min(i+3, len(got.Hits))], want.Hits[i:min(i+3, len(want.Hits))]
			e.t.Errorf("%q gives %+v; want %+v", data, got, want)
		}
	}
}

// Dense code gives the endings and the counts that QEMU's own does, on the paths that it knows and on others.
func TestDenseCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	steps := func() string {
		data := make([]byte, 1+random.IntN(100))
		for i := range data {
			data[i] = byte(128 + random.IntN(128))
		}
		return string(data)
	}
	known := []string{"mm", "tt", "f", "l", "rw", steps(), steps()}
	others := []string{"m2m", "mum", "tptt", "tzt", "lfl", "mm"}
	for range 10 {
		others = append(others, steps())
	}
	for name, compiler := range compilers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testprog.Tool(t, "qemu-"+name)
			e := emulate(t, testprog.BuildWith(t, compiler, "testdata/dense.c", "-O1", "-w"), abi.Fast, exec.Config{})
			plain := emulate(t, e.server().program.Path, abi.Fast, exec.Config{})
			check := func(inputs []string) { e.agree(plain, inputs) }
			e.condense(known...)
			account := e.server().translations()
			account.Strays = 0
			if check(known); account.Strays != 0 {
				t.Errorf("known paths stray %d times", account.Strays)
			}
			if r := e.ask("aw", exec.Request{Timeout: 10 * time.Second}).Last(); r.Status != exec.Exited {
				t.Errorf("a loop that waits for a signal gives %+v", r)
			}
			if check(others); account.Strays == 0 || account.ChangeCount == 0 {
				t.Errorf("no dense code has run, or none was changed: %+v", account)
			}
			e.condense(others...)
			if check(slices.Concat(known, others)); account.ChangeCount != 0 {
				t.Error("code that runs change is still dense")
			}
			if e.want("g", 77); e.Info().Fallbacks != 0 {
				t.Errorf("%+v", e.Info())
			}
		})
	}
}

func TestGuestsShortcuts(t *testing.T) {
	const sound, all = 48, 56 // the later calls have a bad pointer
	random := rand.New(rand.NewPCG(3, 4))
	var inputs []string
	for range 20 {
		data := make([]byte, 20)
		for i := range data {
			data[i] = byte(random.IntN(sound))
		}
		inputs = append(inputs, string(data))
	}
	for how := byte(sound); how < all; how++ {
		inputs = append(inputs, string([]byte{0, how}))
	}
	for name, compiler := range compilers {
		if name == "x86_64" || name == "mipsel" { // the first has none, and the second adds nothing
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testprog.Tool(t, "qemu-"+name)
			variants := [][]string{{"-U_FORTIFY_SOURCE"}, {"-D_FORTIFY_SOURCE=2", "-no-pie", "-fno-pie"}}
			if name == "arm" {
				variants = append(variants, []string{"-marm"})
			}
			for _, flags := range variants {
				path := testprog.BuildWith(t, compiler, "testdata/prints.c", append(flags, "-O1", "-w")...)
				e := emulate(t, path, abi.Fast, exec.Config{Shortcuts: true})
				e.condense(inputs[0], inputs[1], inputs[2], inputs[3], "?")
				e.agree(emulate(t, path, abi.Fast, exec.Config{}), inputs)
				full, short := e.run("?", false).ExitCode, e.ask("?", exec.Request{Shortcuts: true}).Last().ExitCode
				if full != 1 || (short == 1) != slices.Contains(flags, "-marm") {
					t.Errorf("%v: the full path ends with %d, and the shortcut with %d", flags, full, short)
				}
			}
		})
	}
}
