package corpus

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/store/workspace"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var records = []Record{
	{Kind: Calibrated, Time: 1234, Skipped: 1000, Depth: 2, Path: 1 << 63, Hits: []exec.Hit{{Edge: 0, Count: 255}, {Edge: 70000, Count: 1}}},
	{Kind: Profiled, Profile: []exec.EdgeTime{{Edge: 3, Count: 1 << 40, Cycles: 1 << 50}, {Edge: 4, Count: 1}}},
	{Kind: Crash, Signal: 11, Text: "bug", Hits: []exec.Hit{{Edge: 9, Count: 1}}},
}

// reopen returns the instance's store, and what its journal held.
func reopen(t testing.TB, in workspace.Instance, target string) (*Store, []Record) {
	t.Helper()
	store, err := Open(in)
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	got := []Record{}
	check(t, store.Replay(target, func(r *Record, _ workspace.Entry) {
		kept := *r
		kept.Hits, kept.Profile = append([]exec.Hit(nil), r.Hits...), append([]exec.EdgeTime(nil), r.Profile...)
		got = append(got, kept)
	}))
	return store, got
}

func filled(t testing.TB) workspace.Instance {
	in := workspace.Instance{Dir: t.TempDir()}
	store, _ := reopen(t, in, "target")
	for _, folder := range []workspace.Folder{workspace.Queue, workspace.Crashes} {
		_, err := store.Save(folder, "orig:a", []byte("a"))
		check(t, err)
	}
	for _, r := range records {
		check(t, store.Log(&r))
	}
	return in
}

func TestJournalCutAnywhereLosesOnlyItsTail(t *testing.T) {
	in := filled(t)
	whole, err := os.ReadFile(journalPath(in))
	check(t, err)
	kept := 0
	for size := range len(whole) + 1 {
		check(t, os.WriteFile(journalPath(in), whole[:size], 0o644))
		store, got := reopen(t, in, "target")
		if len(got) < kept || !reflect.DeepEqual(got, records[:len(got)]) {
			t.Fatalf("cut at %d: %+v", size, got)
		}
		kept = len(got)
		check(t, store.Log(&records[2]))
		if _, got = reopen(t, in, "target"); !reflect.DeepEqual(got, append(records[:kept:kept], records[2])) {
			t.Fatalf("cut at %d and appended to: %+v", size, got)
		}
	}
	if kept != len(records) {
		t.Errorf("the whole journal gave %d records", kept)
	}
}

func TestJournalWithAChangedByteGivesNoWrongRecord(t *testing.T) {
	in := filled(t)
	whole, err := os.ReadFile(journalPath(in))
	check(t, err)
	for at := len(journalHeader); at < len(whole); at++ {
		damaged := slices.Clone(whole)
		damaged[at] ^= 1
		check(t, os.WriteFile(journalPath(in), damaged, 0o644))
		if _, got := reopen(t, in, "target"); len(got) == len(records) || !reflect.DeepEqual(got, records[:len(got)]) {
			t.Fatalf("byte %d changed: %+v", at, got)
		}
	}
}

func TestJournalOfAnotherTargetOrRelease(t *testing.T) {
	in := filled(t)
	if _, got := reopen(t, in, "other"); len(got) > 0 {
		t.Errorf("kept %+v", got)
	}
	check(t, os.WriteFile(journalPath(in), []byte(journalMagic+"2\nmore"), 0o644))
	if _, err := Load(in); err == nil || !strings.Contains(err.Error(), "another release") {
		t.Error(err)
	}
}

func TestDeletedInputsAreForgotten(t *testing.T) {
	in := filled(t)
	check(t, os.RemoveAll(in.Path(workspace.Crashes)))
	store, got := reopen(t, in, "target")
	entry, err := store.Save(workspace.Crashes, "sig:06", nil)
	if err != nil || len(got) != 2 || entry.Name != "id:000001,sig:06" {
		t.Errorf("%v, %+v, %+v", err, got, entry)
	}
}

func TestPioneersAreToldByTheirEdgesElseByTheirNames(t *testing.T) {
	in := workspace.Instance{Dir: t.TempDir()}
	store, _ := reopen(t, in, "target")
	seeds := []struct {
		name    string
		hits    []exec.Hit
		pioneer bool
	}{
		{"orig:a", []exec.Hit{{Edge: 1, Count: 1}, {Edge: 200, Count: 1}}, true},
		{"orig:b", []exec.Hit{{Edge: 200, Count: 9}}, false},
		{"sync:peer", []exec.Hit{{Edge: 1, Count: 1}, {Edge: 2, Count: 1}}, true},
		{"orig:c", nil, true},
		{"op:havoc,+cov", nil, true},
		{"op:havoc", nil, false},
	}
	for id, seed := range seeds {
		_, err := store.Save(workspace.Queue, seed.name, nil)
		check(t, err)
		if seed.hits != nil {
			check(t, store.Log(&Record{Kind: Calibrated, ID: id, Hits: seed.hits}))
		}
	}
	history, err := Load(in)
	check(t, err)
	for id, seed := range seeds {
		if got := history.Seeds[id].Pioneer; got != seed.pioneer {
			t.Errorf("%s: pioneer is %v", seed.name, got)
		}
	}
}

func FuzzRecord(f *testing.F) {
	for _, r := range records {
		f.Add(r.appendTo(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var r Record
		if r.decode(data) != nil {
			return
		}
		journal, frames := appendFrame([]byte(journalHeader), &r), 0
		_, err := readFrames(bufio.NewReader(bytes.NewReader(append(journal, data...))), func(again *Record) bool {
			if frames++; !reflect.DeepEqual(*again, r) {
				t.Errorf("%+v came back as %+v", r, *again)
			}
			return false
		})
		if err != nil || frames != 1 {
			t.Errorf("%d frames, %v", frames, err)
		}
	})
}

func TestListSeeds(t *testing.T) {
	dir := t.TempDir()
	wanted := []string{
		".dotted", "a b\n\x1b\xff", "afl/main/queue/id:000000,orig:x", "afl/other/queue/id:000000", "deep/er/seed", "deep/queue/plain", "queue",
	}
	for _, name := range slices.Concat(wanted, []string{
		".git/HEAD", "afl/main/fuzzer_stats", "afl/main/crashes/id:000000,sig:11", "afl/main/queue/.state/x/id:000000", "afl/target/program",
	}) {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, nil, 0o644))
	}
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	for name, to := range map[string]string{"loop": ".", "broken": "nowhere", "z": "deep/er/seed"} {
		check(t, os.Symlink(to, filepath.Join(dir, name)))
	}
	for root, want := range map[string][]string{
		"": append(wanted, "z"), "afl/main": wanted[2:3], "afl/main/queue": wanted[2:3], "z": {"z"}, "loop/deep/er": {"loop/deep/er/seed"},
	} {
		got, err := ListSeeds(filepath.Join(dir, root))
		check(t, err)
		for i := range got {
			got[i] = strings.TrimPrefix(got[i], dir+"/")
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q lists %q, want %q", root, got, want)
		}
	}
}

func TestReadInput(t *testing.T) {
	path, data := filepath.Join(t.TempDir(), "input"), bytes.Repeat([]byte("0123456789"), 1000)
	check(t, os.WriteFile(path, data, 0o644))
	for _, limit := range []int{1, 4096, len(data) - 1, len(data), len(data) + 1} {
		got, cut, err := ReadInput([]byte("old"), path, limit)
		if err != nil || cut != (limit < len(data)) || !bytes.Equal(got, data[:min(limit, len(data))]) {
			t.Errorf("limit %d: %d bytes, %v, %v", limit, len(got), cut, err)
		}
	}
}

// BenchmarkLoad reads a queue of 50,000 seeds with 2,000 edges each.
func BenchmarkLoad(b *testing.B) {
	in := workspace.Instance{Dir: b.TempDir()}
	store, _ := reopen(b, in, "target")
	profile := make([]exec.EdgeTime, 2000)
	for id := range 50_000 {
		_, err := store.Save(workspace.Queue, "op:havoc", nil)
		check(b, err)
		for i := range profile {
			count := uint64(1 + i*id%5)
			profile[i] = exec.EdgeTime{Edge: uint32(4*i + (id+i/16)%4), Count: count, Cycles: 40 * count}
		}
		check(b, store.Log(&Record{Kind: Profiled, ID: id, Profile: profile}))
	}
	for b.Loop() {
		_, err := Load(in)
		check(b, err)
	}
}
