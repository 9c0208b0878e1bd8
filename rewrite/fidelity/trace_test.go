package fidelity

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"testing"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
)

var traceLarge = flag.Bool("trace.large", false, "also compare longer runs with QEMU's trace")

// step is one passage of control, from the last instruction that ran in the program's own file.
type step struct{ from, to uint64 }

// TestAgainstQEMU takes QEMU's log of every instruction that the original ran as
// the truth about its blocks and edges.
func TestAgainstQEMU(t *testing.T) {
	parallel(t, "readelf", func(t *testing.T) {
		compareWithTrace(t, 100, testprog.Tool(t, "readelf"), "-a", compile(t, "traps/cold.c", "gcc -O2 -c"))
	})
	if !*traceLarge {
		return
	}
	parallel(t, "readelf DWARF", func(t *testing.T) {
		compareWithTrace(t, 100, testprog.Tool(t, "readelf"), "-a", "-w", compile(t, "traps/cold.c", "gcc -O2 -g"))
	})
	parallel(t, "exceptions", func(t *testing.T) { compareWithTrace(t, 100, compile(t, "exceptions.cc", "g++ -O2 -s")) })
	// Gold and Python hash addresses, so no two runs take quite the same edges.
	parallel(t, "gold", func(t *testing.T) {
		compareWithTrace(t, 95, testprog.Tool(t, "ld.gold"), "-shared", "-o", os.DevNull, compile(t, "libs/thrower.cc", "g++ -O2 -fPIC -c"))
	})
	parallel(t, "python3", func(t *testing.T) {
		compareWithTrace(t, 95, "/usr/bin/python3", "-S", "-c", `print(sorted({str(i*i): i/7 for i in range(99)}.items()))`)
	})
}

func compareWithTrace(t *testing.T, wantAgreeing float64, path string, args ...string) {
	p := command(path, args...)
	p.Env = append(p.Env, "PYTHONHASHSEED=0")
	s := rewritten(t, p)
	im, err := elfimage.Open(path)
	check(t, err)
	table, err := s.manifest.Table(0)
	check(t, err)
	steps := traceOriginal(t, s, im)

	executed, missed := executedBlocks(im, table, steps)
	share := 100 - 100*float64(len(missed))/float64(executed)
	t.Logf("%d blocks ran, %.2f%% of them instrumented; missed: %#x", executed, share, missed[:min(len(missed), 10)])
	if share < 99 {
		t.Error("want 99% instrumented")
	}

	profile, _ := s.profile(t)
	got := map[passage]uint64{}
	for _, e := range profile {
		if module, index := s.manifest.ModuleOf(e.Edge); module == 0 {
			got[passageOf(table.Edges[index])] += e.Count
		}
	}
	want := tracedPassages(table, steps)
	var wrong []string
	for p := range got {
		want[p] += 0
	}
	for p, count := range want {
		if got[p] != count {
			wrong = append(wrong, fmt.Sprintf("%s: counted %d, traced %d", p.describe(table), got[p], count))
		}
	}
	slices.Sort(wrong)
	agreeing := 100 - 100*float64(len(wrong))/float64(len(want))
	t.Logf("%d edges ran, %.2f%% of them counted exactly; wrong: %q", len(want), agreeing, wrong[:min(len(wrong), 10)])
	if agreeing < wantAgreeing {
		t.Errorf("want %v%% counted exactly", wantAgreeing)
	}
}

// traceOriginal counts the steps of one run, from the entry point on.
func traceOriginal(t *testing.T, s subject, im *elfimage.Image) map[step]uint64 {
	log, writer, err := os.Pipe()
	check(t, err)
	defer log.Close()
	l, err := launch.New(s.config.Program)
	check(t, err)
	defer l.Close()
	qemu := []string{testprog.Tool(t, "qemu-x86_64"), "-singlestep", "-d", "exec,nochain,page"}
	p, err := l.Start(launch.Options{Wrapper: qemu, Files: map[int]*os.File{2: writer}})
	check(t, err)
	defer p.Wait()
	defer p.Kill()
	check(t, writer.Close())
	return readTrace(t, log, im)
}

// readTrace parses lines such as "entry 0x4002825ba0" and
// "Trace 0: 0x7fec00000100 [0000000000000000/0000004002825ba0/1040c0b3/00000201]".
func readTrace(t *testing.T, log io.Reader, im *elfimage.Image) map[step]uint64 {
	hex := func(digits []byte) uint64 {
		n, err := strconv.ParseUint(string(digits), 16, 64)
		check(t, err)
		return n
	}
	steps := map[step]uint64{}
	text, stubs := im.Text(), stubs(im)
	var bias, last uint64
	for lines := bufio.NewScanner(log); lines.Scan(); {
		line := lines.Bytes()
		if bytes.HasPrefix(line, []byte("start_code")) {
			_, digits, _ := bytes.Cut(line, []byte("0x"))
			bias = hex(digits)&^0xfff - text[0].Start&^0xfff
		}
		if !bytes.HasPrefix(line, []byte("Trace ")) {
			continue
		}
		pc := hex(line[bytes.IndexByte(line, '/')+1:][:16]) - bias
		// A rep prefix shows once for each repetition.
		if pc == last || last == 0 && pc != im.Header.Entry {
			continue
		}
		has := func(r elfimage.Range) bool { return r.Has(pc) }
		if slices.ContainsFunc(text, has) && !slices.ContainsFunc(stubs, has) {
			steps[step{last, pc}]++
			last = pc
		} else {
			last = ^uint64(0)
		}
	}
	if len(steps) == 0 {
		t.Fatal("QEMU logged nothing of the program")
	}
	return steps
}

// stubs returns the linker's code for calling libraries, which has no branch to cover.
func stubs(im *elfimage.Image) (ranges []elfimage.Range) {
	for _, name := range []string{".plt", ".plt.got", ".plt.sec"} {
		if s := im.Section(name); s != nil {
			ranges = append(ranges, elfimage.Range{Start: s.Addr, End: s.Addr + s.Size})
		}
	}
	return ranges
}

// executedBlocks finds blocks without the rewriter's help: one starts wherever
// control arrives by a branch, or from outside.
func executedBlocks(im *elfimage.Image, table *target.Table, steps map[step]uint64) (count int, missed []uint64) {
	starts := map[uint64]bool{}
	for s := range steps {
		var in x86.Inst
		if !in.Decode(im.At(s.from), s.from) || in.Flow() != x86.Next {
			starts[s.to] = true
		}
	}
	for start := range starts {
		if i, ok := table.BlockAt(start); !ok || table.Blocks[i].Addr != start {
			missed = append(missed, start)
		}
	}
	slices.Sort(missed)
	return len(starts), missed
}

// passage is an edge as both sides can tell it. Returns and indirect branches
// count by their destination alone.
type passage struct{ from, to uint32 }

func passageOf(e target.Edge) passage {
	if e.Kind == target.Return || e.Kind == target.Case {
		return passage{target.Outside, e.To}
	}
	return passage{e.From, e.To}
}

func (p passage) describe(table *target.Table) string {
	if p.from == target.Outside {
		return fmt.Sprintf("%#x from outside", table.Blocks[p.to].Addr)
	}
	return fmt.Sprintf("%#x from %#x", table.Blocks[p.to].Addr, table.Blocks[p.from].Addr)
}

func tracedPassages(table *target.Table, steps map[step]uint64) map[passage]uint64 {
	direct := map[passage]bool{}
	for _, e := range table.Edges {
		direct[passageOf(e)] = true
	}
	counts := map[passage]uint64{}
	for s, n := range steps {
		to, ok := table.BlockAt(s.to)
		if !ok || table.Blocks[to].Addr != s.to {
			continue
		}
		from, ok := table.BlockAt(s.from)
		p := passage{uint32(from), uint32(to)}
		if !ok || !direct[p] {
			p.from = target.Outside
		}
		counts[p] += n
	}
	return counts
}
