package forkserver

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math"
	"math/rand/v2"
	osexec "os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// emulated is one build of a guest.
type emulated struct {
	exec.Executor
	t *testing.T
}

func emulate(t *testing.T, path string, build abi.Build, cfg exec.Config) emulated {
	t.Helper()
	cfg.Program.Path, cfg.Program.Args, cfg.Timeout = path, []string{path}, time.Minute
	e, err := StartEmulated(cfg, build)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return emulated{e, t}
}

func (e emulated) ask(data string, r exec.Request) exec.Response {
	e.t.Helper()
	r.Inputs = []input.Input{input.Form{}.Of([]byte(data))}
	response, err := e.Run(r)
	if err != nil {
		e.t.Fatal(err)
	}
	return response
}

func (e emulated) run(data string, fresh bool) exec.Result {
	e.t.Helper()
	result := e.ask(data, exec.Request{Want: exec.Hits, Fresh: fresh}).Last()
	result.Hits = slices.Clone(result.Hits)
	return result
}

// want checks how an input ends, in a snapshot and in a fork. A negative ending is a signal.
func (e emulated) want(data string, ending int) {
	e.t.Helper()
	for _, fresh := range []bool{false, true, false} {
		if r := e.run(data, fresh); r.Status == exec.TimedOut || r.ExitCode-int(r.Signal) != ending {
			e.t.Errorf("%q, fresh %v: status %d, signal %d, exit code %d; want %d", data, fresh, r.Status, r.Signal, r.ExitCode, ending)
		}
	}
}

const segv, abort = -int(syscall.SIGSEGV), -int(syscall.SIGABRT)

var compilers = map[string]string{
	"x86_64": "gcc", "aarch64": "aarch64-linux-gnu-gcc", "arm": "arm-linux-gnueabihf-gcc", "i386": "i686-linux-gnu-gcc", "mips": "mips-linux-gnu-gcc", "mipsel": "mipsel-linux-gnu-gcc",
}

func TestGuests(t *testing.T) {
	native := testprog.Build(t, "testdata/guest.c", "-O1", "-w")
	answer := func(data string) int {
		cmd := osexec.Command(native)
		cmd.Stdin = bytes.NewReader([]byte(data))
		_ = cmd.Run() // its exit status is the answer
		return cmd.ProcessState.ExitCode()
	}
	for name, compiler := range compilers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testprog.Tool(t, "qemu-"+name)
			object := testprog.BuildWith(t, compiler, "testdata/guest.c", "-O1", "-w", "-fPIC", "-c")
			link := func(flags ...string) string { return testprog.BuildWith(t, compiler, object, flags...) }
			path := link()
			t.Run("translations", func(t *testing.T) { testTranslations(emulate(t, path, abi.Fast, exec.Config{}), answer) })
			t.Run("endings", func(t *testing.T) { testEndings(emulate(t, path, abi.Fast, exec.Config{}), answer) })
			t.Run("times", func(t *testing.T) { testTimes(t, path) })
			t.Run("comparisons", func(t *testing.T) { testComparisons(t, path, answer) })
			t.Run("cells", func(t *testing.T) { testCells(emulate(t, path, abi.Fast, exec.Config{})) })
			t.Run("memory limit", func(t *testing.T) { testLimit(t, path, name != "x86_64") })
			t.Run("points", func(t *testing.T) { testPoints(t, path) })
			if name != "x86_64" {
				t.Run("library", func(t *testing.T) {
					testFunction(emulate(t, link("-shared"), abi.Fast, exec.Config{Function: "parse"}))
				})
			}
			t.Run("heap", func(t *testing.T) { testHeap(t, path, answer) })
			t.Run("static heap", func(t *testing.T) { testHeap(t, link("-static"), answer) })
		})
	}
}

// Runs give the same answers and edges whatever the server has translated, and in the end translate nothing.
func testTranslations(e emulated, answer func(string) int) {
	random := rand.NewChaCha8([32]byte{1})
	inputs := []string{"tabc"} // a thread makes QEMU translate all again
	for range 12 {
		data := make([]byte, 200)
		_, _ = random.Read(data[1:]) // it cannot fail
		inputs = append(inputs, string(data))
	}
	first := map[string]exec.Result{}
	for _, data := range inputs {
		if first[data] = e.run(data, false); first[data].ExitCode != answer(data) || len(first[data].Hits) < 5 {
			e.t.Fatalf("%q gives %+v; want exit code %d", data, first[data], answer(data))
		}
	}
	s := e.Executor.(faultTeller).server
	var translated uint64
	for round := range 4 {
		translated = s.translations().Nanos
		for _, data := range inputs {
			if r := e.run(data, round%2 == 1); r.ExitCode != first[data].ExitCode || !slices.Equal(r.Hits, first[data].Hits) {
				e.t.Fatalf("round %d: %q gives %+v; at first %+v", round, data, r, first[data])
			}
		}
	}
	if info := e.Info(); s.translations().Nanos != translated || info.Fallbacks != 0 || s.guest.failures != 0 {
		e.t.Errorf("the last round still translates, or %+v, or %d failures", info, s.guest.failures)
	}
}

func testEndings(e emulated, answer func(string) int) {
	for _, c := range []struct {
		data   string
		ending int
	}{{"c", segv}, {"a", abort}, {"j21", 21}, {"j12", 12}, {"j22", 22}, {"j11", 11}, {"n", segv}, {"f", 1}, {"f!", segv}, {"s", segv}, {"l", segv}, {"i12", '1' + '2'}, {"i3", '3'}, {"g", 8}, {"pf", 1}, {"pc", segv}, {"", 0}} {
		e.want(c.data, c.ending)
	}
	if r := e.ask("h", exec.Request{Timeout: 50 * time.Millisecond}).Last(); r.Status != exec.TimedOut {
		e.t.Errorf("a hang gives %+v", r)
	}
	if a, b := e.run("c", false).FaultAt, e.run("f!", false).FaultAt; a == 0 || a == b || a != e.run("c", true).FaultAt {
		e.t.Errorf("two faults are at %#x and %#x", a, b)
	}
	if info := e.Info(); info.Fallbacks != 0 {
		e.t.Errorf("%+v", info)
	}
	// unshare sends a run to the real kernel, where it is covered too.
	e.want("rabc", answer("rabc"))
	if a, b := e.run("rabc", false), e.run("rabd", false); e.Info().Fallbacks == 0 || a.Path == b.Path || a.Path != e.run("rabc", false).Path {
		e.t.Errorf("on the real kernel: %+v, %+v, %+v", a, b, e.Info())
	}
	e.want("uf!", segv) // a child's crash counts there too
	e.want("uf", 1)
}

// A new state of a table is new coverage, and another byte that leads to an old one is not.
func testCells(e emulated) {
	for _, fresh := range []bool{true, false, true} {
		none, other, one, two := e.run("Lxxxx", fresh), e.run("Lxyzx", fresh), e.run("Lxoxx", fresh), e.run("Lxokx", fresh)
		if !slices.Equal(none.Hits, other.Hits) || len(one.Hits) <= len(none.Hits) || len(two.Hits) <= len(one.Hits) {
			e.t.Errorf("no state, one and two give %d or %d, %d and %d counters", len(none.Hits), len(other.Hits), len(one.Hits), len(two.Hits))
		}
	}
	e.want("Lxok", 2)
}

// The limit holds on the simulated kernel, and for another processor on the real one.
func testLimit(t *testing.T, path string, foreign bool) {
	e := emulate(t, path, abi.Fast, exec.Config{Program: exec.Program{MemoryMB: 104}})
	e.want("M", 6)
	if r := e.run("uM", true); foreign && (r.ExitCode < 5 || r.ExitCode > 7) {
		t.Errorf("on the real kernel, 104 MiB hold %d blocks of 16: %+v", r.ExitCode, r)
	}
}

// The timed build has the fast one's edges, counted past 255.
func testTimes(t *testing.T, path string) {
	data := string(bytes.Repeat([]byte{1}, 200))
	hits := emulate(t, path, abi.Fast, exec.Config{}).run(data, true).Hits
	edges := emulate(t, path, abi.Timed, exec.Config{}).ask(data, exec.Request{Want: exec.Cycles}).Edges
	for _, hit := range hits {
		if !slices.ContainsFunc(edges, func(e exec.EdgeTime) bool {
			return e.Edge == hit.Edge && min(e.Count, 255) >= uint64(hit.Count) && e.Cycles > 0
		}) {
			t.Errorf("the timed build lacks %+v", hit)
		}
	}
	// The edge back to the loop's start is taken once less than its body, and may have all of the time.
	if !slices.ContainsFunc(edges, func(e exec.EdgeTime) bool { return e.Count >= uint64(len(data))-1 && e.Cycles > e.Count }) {
		t.Errorf("no edge has the loop's count and time: %v", edges)
	}
}

func testComparisons(t *testing.T, path string, answer func(string) int) {
	image, err := elfimage.OpenAny(path)
	if err != nil {
		t.Fatal(err)
	}
	order, _ := image.Format()
	e, data := emulate(t, path, abi.Cmp, exec.Config{Expected: exec.ExpectedFaults{{Signal: syscall.SIGSEGV, Handled: true}}}), "kabcdefgh"
	log, wide := e.ask(data, exec.Request{}), order.Uint64([]byte(data[1:]))
	has := func(a, b uint64) bool {
		return slices.ContainsFunc(log.Compares, func(c abi.Compare) bool { return c.A == a && c.B == b || c.A == b && c.B == a })
	}
	inHalves := image.Machine() == elf.EM_MIPS && (has(wide>>32, 0x11223344) || has(wide&0xffffffff, 0x55667788))
	if !has(uint64(order.Uint32([]byte(data[1:]))), 0x1badcafe) || !has(wide, 0x1122334455667788) && !inHalves {
		t.Errorf("a magic number is missing from %x", log.Compares)
	}
	if !slices.ContainsFunc(log.Compares, func(c abi.Compare) bool {
		return c.A == uint64(binary.BigEndian.Uint16([]byte("ab"))) && int16(c.B)/2 == -12345/2
	}) {
		t.Errorf("the signed bound is missing from %x", log.Compares)
	}
	if !has(math.Float64bits('a'/2.0), math.Float64bits(1234.1)) {
		t.Errorf("the floats are missing from %x", log.Compares)
	}
	if !slices.ContainsFunc(log.CompareArgs, func(c abi.CompareArgs) bool {
		return bytes.HasPrefix(c.A[:], []byte(data[1:])) && bytes.HasPrefix(c.B[:], []byte("open sesame"))
	}) {
		t.Error("the call of strcmp is missing")
	}
	e.want("j21", 21)
	e.want("some text", 7)
	e.want("other text", answer("other text"))
}

func testFunction(e emulated) {
	e.want("abc", abort)
	e.want("xyz", 0)
	e.want("e", segv) // the input ends at unmapped memory
	if e.run("xyz", false).Path == e.run("xzz", false).Path {
		e.t.Error("two inputs have one path")
	}
}

func testPoints(t *testing.T, path string) {
	testFunction(emulate(t, path, abi.Fast, exec.Config{Function: "parse_far", DataArg: 10, SizeArg: 9}))
	e := emulate(t, path, abi.Fast, exec.Config{Entry: "main", Exit: "finish"})
	e.want("j12", 12)
	e.want("fx", 0)
	if _, err := StartEmulated(exec.Config{Program: exec.Program{Path: path, Args: []string{path}}, Exit: "0x7fffffff"}, abi.Fast); err == nil {
		t.Error("an --exit outside the code is taken")
	}
}

func testHeap(t *testing.T, path string, answer func(string) int) {
	image, err := elfimage.OpenAny(path)
	if err != nil {
		t.Fatal(err)
	}
	e := emulate(t, path, abi.Checked, exec.Config{})
	e.want("m", 26)
	e.want("other text", answer("other text"))
	e.want("tabc", answer("tabc"))
	places := map[uint64]bool{}
	for how, want := range map[string]struct {
		event  abi.CheckEvent
		offset int64
	}{
		"r": {abi.EventOverflow, 13}, "w": {abi.EventOverflow, 13}, "b": {abi.EventUnderflow, -1}, "u": {abi.EventUseAfterFree, 3},
		"d": {abi.EventDoubleFree, 0}, "m": {abi.EventUseAfterFree, 3}, "c": {abi.EventOverflow, 13}, "s": {abi.EventOverflow, 13},
		// Strings with no end, and the buffers of system calls.
		"=": {abi.EventOverflow, 13}, "n": {abi.EventOverflow, 13}, "f": {abi.EventOverflow, 13}, "h": {abi.EventOverflow, 13}, "p": {abi.EventOverflow, 13}, "?": {abi.EventOverflow, 13},
		"i": {abi.EventOverflow, 13}, "C": {abi.EventOverflow, 13}, "R": {abi.EventOverflow, 13}, "V": {abi.EventOverflow, 13}, "W": {abi.EventOverflow, 13},
	} {
		e.want("m"+how, abort)
		r := e.ask("m"+how, exec.Request{Fresh: true})
		f := r.GuestFault
		if f == nil {
			t.Errorf("%s: no fault is told", how)
			continue
		}
		if h := f.Heap; h.Event != want.event || int64(h.Addr-h.Block) != want.offset || h.Size != 13 || (h.Access == abi.AccessWrites) != strings.Contains("wCRV", how) || f.Allocated == 0 || places[r.MemoryError] {
			t.Errorf("%s: %+v", how, h)
		}
		places[r.MemoryError] = strings.Contains("rwbudm", how) // the others may share a stub that calls the library
		// The access is in the function that allocated, and before the end of the code.
		if how == "r" && (f.PC <= f.Allocated || f.PC-f.Allocated > uint64(len(image.At(image.Header.Entry))) || f.StackSize == 0) {
			t.Errorf("the read is at %#x, and malloc returned to %#x", f.PC, f.Allocated)
		}
	}
}
