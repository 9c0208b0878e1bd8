package bench

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spotfuzz/internal/dev/testprog"
)

func TestMainIsFoundWithoutSymbols(t *testing.T) {
	for _, flags := range [][]string{{"-pie"}, {"-no-pie"}, {"-static"}, {"-static-pie"}} {
		program := testprog.C(t, "int main(void) { return 0; }", flags...)
		want, err := underQemu(program, "main")
		if err != nil || want == 0 || want >= qemuBase != (flags[0] == "-pie" || flags[0] == "-static-pie") {
			t.Fatalf("%v: main is at %#x, %v", flags, want, err)
		}
		testprog.Run(t, "strip", program)
		if got, err := underQemu(program, "main"); got != want {
			t.Errorf("%v: got %#x, %v; its symbol says %#x", flags, got, err, want)
		}
	}
}

func TestImportIsFoundAsObjdumpNamesIt(t *testing.T) {
	for _, flags := range [][]string{{"-no-pie"}, {"-no-pie", "-fcf-protection", "-Wl,-z,ibtplt"}} {
		program := testprog.C(t, "int getchar(void), putchar(int); int main(void) { return putchar(getchar()); }", flags...)
		got, err := underQemu(program, "getchar")
		if label := fmt.Sprintf("%x <getchar@plt>:", got); !strings.Contains(testprog.Run(t, "objdump", "-d", program), label) {
			t.Errorf("%v: got %#x, %v", flags, got, err)
		}
	}
}

func TestQemuGetsAFairRun(t *testing.T) {
	b := &bench{Options: Options{Seconds: 9}, peers: peers{aflFuzz: "/afl/afl-fuzz", aflQemu: "/afl/afl-qemu-trace"}}
	target := &Target{Command: []string{"p", "@@"}, Seeds: "/in", program: "/bin/p", fork: 0x10, loop: 0x20, libraries: []string{"/a.so", "/b.so"}}
	for kind, want := range map[string]string{
		qemuPlain:      "/afl/afl-fuzz -Q -o",
		qemuTuned:      "AFL_ENTRYPOINT=0x10 /afl/afl-fuzz -Q -c 0 -o",
		qemuPersistent: "AFL_QEMU_SNAPSHOT=0x20 AFL_ENTRYPOINT=0x20 /afl/afl-fuzz -Q -o",
	} {
		want = "AFL_QEMU_INST_RANGES=/a.so,/b.so " + want + " /out -V 9 -i /in -D -- /bin/p @@"
		if got := b.fuzzCommand(Contender{Kind: kind, Flags: []string{"-D"}}, target, "/out").String(); !strings.HasSuffix(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestPlanInterleavesAndBalances(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cells := make([]*cell, rapid.IntRange(1, 9).Draw(t, "cells"))
		for i := range cells {
			cells[i] = new(cell)
		}
		trials, lanes := rapid.IntRange(1, 12).Draw(t, "trials"), rapid.IntRange(1, 5).Draw(t, "lanes")
		total := map[*cell]int{}
		for _, lane := range plan(cells, trials, lanes) {
			if !slices.IsSortedFunc(lane, func(a, b job) int { return a.number - b.number }) {
				t.Fatal("a later round comes before an earlier one")
			}
			here := map[*cell]int{}
			for _, j := range lane {
				here[j.cell]++
				total[j.cell]++
			}
			for _, c := range cells {
				if here[c] < trials/lanes || here[c] > (trials+lanes-1)/lanes {
					t.Fatalf("a cell has %d of its trials on one core", here[c])
				}
			}
		}
		for _, c := range cells {
			if total[c] != trials {
				t.Fatalf("a cell has %d trials", total[c])
			}
		}
	})
}

func TestCurveCountsEachEdgeFromItsFirstTime(t *testing.T) {
	seen := firstSeen{}
	for _, hit := range [][2]int{{1, 0}, {2, 90_000}, {2, 500}, {3, 1000}, {3, 7000}, {4, 1001}, {5, 120_000}} {
		seen.add(uint32(hit[0]), time.Duration(hit[1])*time.Millisecond)
	}
	curve := seen.curve(curveSteps * time.Second)
	if got := []int{curve[0], curve[1], curve[2], curve[curveSteps-1], curve[curveSteps]}; !slices.Equal(got, []int{1, 3, 4, 4, 5}) {
		t.Errorf("got %v", got)
	}
}

// trialsAt makes one-second trials with these rates. The first ones crash at the given times.
func trialsAt(rates []uint64, crashes ...float64) (trials []*Trial) {
	for i, rate := range rates {
		trials = append(trials, &Trial{Number: i + 1, Seconds: 1, Execs: rate, Edges: slices.Repeat([]int{int(rate)}, curveSteps+1)})
		if i < len(crashes) {
			trials[i].FirstCrash = &crashes[i]
		}
	}
	return trials
}

func TestTrialsWithoutACrashCount(t *testing.T) {
	for want, crashes := range map[string][]float64{"none": nil, "in 2 of 4": {1, 2}, "5 s (3 of 4)": {6, 1, 4}} {
		if got := summarize(trialsAt([]uint64{1, 1, 1, 1}, crashes...)).Crash(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	const hostile = "=1+1|<script>\x1b[2J\n"
	ours, theirs := summarize(trialsAt([]uint64{40, 50, 60, 70})), summarize(trialsAt([]uint64{4, 5, 6, 7}))
	ours.Contender, theirs.Contender = Spotfuzz, hostile
	r := &Results{Subject: Spotfuzz, Trials: 4, Seconds: 1, Targets: []TargetResult{{Name: hostile, Measure: "m", Rows: []Row{ours, theirs}}}}
	r.Targets[0].compare(Spotfuzz, 60)
	r.addOverall(hostile)
	dir := t.TempDir()
	var terminal bytes.Buffer
	if err := r.write(dir); err != nil || r.Print(&terminal) != nil {
		t.Fatal(err)
	}
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	if text := terminal.String(); strings.Contains(text, "\x1b") || !strings.Contains(text, "10.0× (p 0.029, A12 1.00)") {
		t.Errorf("terminal:\n%s", text)
	}
	if strings.Contains(read(PageFile), "<script") {
		t.Error("the page holds a script")
	}
	if text := read("results.md"); !strings.Contains(text, `| =1+1\|\<script\>\\x1b\[2J\\n | spotfuzz |`) {
		t.Errorf("Markdown:\n%s", text)
	}
	records, err := csv.NewReader(strings.NewReader(read("results.csv"))).ReadAll()
	if err != nil || len(records) != 9 || !strings.HasPrefix(records[8][0], "'=") || records[8][1] != records[8][0] {
		t.Errorf("CSV: %q, %v", records, err)
	}
}

func TestCatchUpIsTheTimeToTheOthersFinalEdges(t *testing.T) {
	rising := func(slopes ...int) Row {
		var trials []*Trial
		for _, slope := range slopes {
			trial := &Trial{Seconds: 600}
			for step := range curveSteps + 1 {
				trial.Edges = append(trial.Edges, slope*step)
			}
			trials = append(trials, trial)
		}
		return summarize(trials)
	}
	// The row's median ends at 2 × 120 edges, which the subject's trials reach after 60, 24 and 12 steps of 5 s.
	if got := newCatchUp(rising(4, 10, 20), rising(1, 2, 30), 600).String(); got != "120 s / never" {
		t.Errorf("got %q", got)
	}
	if got := newCatchUp(rising(4), summarize([]*Trial{{Seconds: 600}}), 600); got != nil {
		t.Errorf("with no edges counted, got %v", got)
	}
}
