package workspace

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRemembersTheProgram(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("real", nil, 0o755))
	check(t, os.Symlink("real", "alias"))
	if _, err := Open("out"); err == nil || !strings.Contains(err.Error(), "no program has been chosen") {
		t.Fatal(err)
	}
	w, err := OpenOrNew("out")
	check(t, err)
	check(t, w.SetCommand([]string{"./alias", "-x", "@@"}))
	w.Entry = "0x1000"
	check(t, w.Save())
	again, err := Open("out")
	check(t, err)
	if !reflect.DeepEqual(again, w) || filepath.Base(w.Program.Path) != "alias" {
		t.Fatalf("%+v came back as %+v", w, again)
	}

	check(t, os.Mkdir(w.TargetDir(), 0o755))
	check(t, os.WriteFile("out/target/alias", nil, 0o755))
	check(t, w.SetCommand([]string{"out/target/alias", "-y"}))
	if w.Program.Path != again.Program.Path || !slices.Equal(w.Program.Args, []string{"./alias", "-y"}) || w.Entry == "" {
		t.Errorf("naming the rewritten file gave %+v", w)
	}
	if check(t, w.SetProgram("real")); w.Entry != "" || w.ArgsKnown {
		t.Errorf("another program inherited %+v", w)
	}
}

func TestRefusesWhatItCannotRead(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{`{"version": 5}`: "format version 5", `{"vers`: "damaged"} {
		check(t, os.WriteFile(filepath.Join(dir, settingsFile), []byte(text), 0o644))
		if _, err := OpenOrNew(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestLock(t *testing.T) {
	in := (&Workspace{Dir: t.TempDir()}).Instance("one")
	lock, err := in.Lock()
	check(t, err)
	if _, err := in.Lock(); err == nil || !strings.Contains(err.Error(), "already running") || !in.Running() {
		t.Errorf("second lock: %v", err)
	}
	if check(t, lock.Close()); in.Running() {
		t.Error("still running")
	}
}

var names = map[string]Entry{
	"id:000012,src:000003+000007,time:80,execs:9,op:splice,rep:4,+cov": {ID: 12, Parent: 3, Time: 80 * time.Millisecond, Execs: 9, Op: "splice", NewCov: true},
	"id:1000000,sig:06,sync:main,src:000004":                           {ID: 1000000, Parent: -1, Signal: 6, Peer: "main"},
	"id:000000,time:0,execs:0,orig:id:000009,src:000001,orig:x":        {Parent: -1, Orig: "id:000009,src:000001,orig:x"},
}

func TestParseName(t *testing.T) {
	for name, want := range names {
		want.Name = name
		if got, ok := ParseName(name); !ok || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	for _, name := range []string{"README.txt", "id:", "id:-1", ".id:000001"} {
		if _, ok := ParseName(name); ok {
			t.Errorf("took %q", name)
		}
	}
}

func TestStatisticsComeBack(t *testing.T) {
	in := Instance{Dir: t.TempDir()}
	check(t, in.WriteStats([]Stat{{"stability", "99.50%"}, {"afl_banner", "a\"$(b)`c`\nsaved_crashes : 9"}, {"execs_per_sec", "inf"}}))
	stats, err := in.Stats()
	if want := (Stats{"stability": "99.50%", "afl_banner": "a___b__c__saved_crashes : 9", "execs_per_sec": "inf"}); err != nil ||
		!reflect.DeepEqual(stats, want) || stats.Number("stability") != 99.5 || stats.Number("execs_per_sec") != 0 {
		t.Errorf("%q, %v", stats, err)
	}

	point := Point{time.Second, 2, 3, 4, 5, 6, 7.25, 8, 9, 10, 11.5, 12, 13}
	check(t, in.AppendPlot(point))
	check(t, in.AppendPlot(point))
	if points, err := in.Plot(); err != nil || !slices.Equal(points, []Point{point, point}) {
		t.Errorf("%v, %v", points, err)
	}
	const row = "1, 2, 3, 4, 5, 6, 7.25%, 8, 9, 10, 11.50, 12, 13"
	if points := parsePlot(row + ", 14, 15\r\n\n" + row[:len(row)-1]); !slices.Equal(points, []Point{point}) {
		t.Errorf("a longer row and a cut one gave %v", points)
	}
}

func FuzzParsers(f *testing.F) {
	for name := range names {
		f.Add(name)
	}
	f.Add("execs_done : 12\n1, 2, 3, 4, 5, 6, 7.25%, 8, 9, 10, 11.50, 12, 13\n")
	f.Fuzz(func(t *testing.T, text string) {
		if e, ok := ParseName(text); ok && (e.ID < 0 || e.Parent < -1) {
			t.Errorf("%+v", e)
		}
		if lines := strings.Count(text, "\n"); len(parsePlot(text)) > lines || len(parseStats(text)) > lines+1 {
			t.Error("more values than lines")
		}
	})
}
