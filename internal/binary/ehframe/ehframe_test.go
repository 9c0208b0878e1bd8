package ehframe_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/dev/testprog"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFrameAddressesAgainstReadelf(t *testing.T) {
	names := strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15")
	for _, library := range []string{"libc.so.6", "libstdc++.so.6"} {
		path := strings.TrimSpace(testprog.Run(t, "gcc", "-print-file-name="+library))
		image, err := elfimage.Open(path)
		check(t, err)
		table, err := image.Frames()
		check(t, err)
		var frame ehframe.Frame
		rows := 0
		// A row is "ADDRESS CFA REGISTERS...".
		for line := range strings.Lines(testprog.Run(t, "readelf", "--debug-dump=frames-interp,no-follow-links", path)) {
			fields := strings.Fields(line + " . .")
			addr, _ := strconv.ParseUint(fields[0], 16, 64)
			fde := table.Find(addr)
			if len(fields[0]) != 16 || fde == nil {
				continue
			}
			check(t, frame.Evaluate(fde))
			got := "exp"
			if cfa := frame.Rows[frame.RowIndex(addr)].CFA; !cfa.IsExpression {
				got = fmt.Sprintf("%s%+d", names[cfa.Reg], cfa.Offset)
			}
			if rows++; got != fields[1] {
				t.Fatalf("%s: got %s for %s", library, got, line)
			}
		}
		if rows < 10_000 {
			t.Errorf("%s: only %d rows were compared", library, rows)
		}
	}
}

// memory is bytes that lie at base.
type memory []byte

const base = 0x10000

func (memory) Format() (binary.ByteOrder, int) { return binary.LittleEndian, 8 }

func (m memory) At(addr uint64) []byte {
	if addr-base >= uint64(len(m)) {
		return nil
	}
	return m[addr-base:]
}

// written returns a header, the FDE after it, and the random rows that it holds.
func written(seed uint64) (memory, []ehframe.Row) {
	const start = 0x1000
	random := rand.New(rand.NewPCG(seed, 0))
	program, row := ehframe.NewProgram(), ehframe.EntryRow
	row.Addr = start
	rows := []ehframe.Row{row}
	for range 20 {
		row.Addr += 1 + random.Uint64N(1<<random.IntN(18))
		row.CFA = ehframe.CFA{Reg: uint8(6 + random.IntN(2)), Offset: random.Int32N(5000) - 100}
		row.ArgsSize = random.Uint32N(3) * 16
		row.Rules[random.IntN(ehframe.Registers)] = []ehframe.Rule{
			{}, {Kind: ehframe.Undefined}, {Kind: ehframe.InRegister, Value: random.Int32N(16)},
			{Kind: ehframe.AtOffset, Value: random.Int32N(999) - 900}, {Kind: ehframe.IsOffset, Value: random.Int32N(999) - 900},
		}[random.IntN(5)]
		program.Set(uint32(row.Addr-start), &row, nil, 0)
		rows = append(rows, row)
	}
	frames := base + ehframe.HeaderSize(1)
	w := ehframe.NewWriter(frames)
	w.Add(start, row.Addr+1, ehframe.Personality{Addr: 0x500, Indirect: true}, base, program.Bytes())
	section, table := w.Finish()
	return append(ehframe.AppendHeader(nil, base, frames, table), section...), rows
}

func TestWrittenRowsReadBack(t *testing.T) {
	for seed := range uint64(200) {
		mem, want := written(seed)
		table, err := ehframe.ParseHeader(mem, base)
		check(t, err)
		var frame ehframe.Frame
		check(t, frame.Evaluate(&table[0]))
		if !slices.Equal(frame.Rows, want) || table[0].LSDA != base || table[0].CIE.Personality.Addr != 0x500 {
			t.Fatalf("seed %d: got %+v\nwant %+v", seed, frame.Rows, want)
		}
	}
}

func FuzzTables(f *testing.F) {
	mem, _ := written(0)
	f.Add([]byte(mem))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, _ := ehframe.ParseHeader(memory(data), base)
		for i := range table {
			fde := &table[i]
			var frame ehframe.Frame
			if frame.Evaluate(fde) == nil && frame.Rows[0].Addr != fde.Start {
				t.Errorf("the first row is at %#x, not %#x", frame.Rows[0].Addr, fde.Start)
			}
			lsda, err := ehframe.ParseLSDA(memory(data), fde)
			if err == nil && slices.ContainsFunc(lsda.Sites, func(s ehframe.CallSite) bool { return s.Start < fde.Start || s.End > fde.End }) {
				t.Errorf("%+v leaves its function", lsda.Sites)
			}
		}
	})
}
