package workspace

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"spotfuzz/exec"
)

// The files have every key that a release has written for the program, its faults and its world.
func TestStoredKeysKeepTheirMeaning(t *testing.T) {
	files := map[string]string{
		settingsFile: `{"version": 2, "args_known": true, "rewrite": {},
			"program": {"path": "/p", "args": ["p", "\u0000\"\\xff\""], "env": ["A=1"], "dir": "/d", "input_path": "/i", "input_ext": "png",
				"input_arg": true, "socket": "listen tcp:127.0.0.1:80", "open_stdin": true, "memory_mb": 5, "no_memory_limit": true,
				"crash_exit_code": 7, "heap_check": true, "no_sandbox": true, "allow_write": ["/w"], "sysroot": "/s"},
			"expected_faults": [{"signal": 11, "handled": true, "place": "p+0x10", "count": 2}]}`,
		worldFile: `{"version": 1, "clock_ns": 1700000000000000000, "uptime_ns": 5000000000000, "seed": 3, "pid": 4000}`,
	}
	dir := t.TempDir()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	w, err := Open(dir)
	check(t, err)
	program := exec.Program{
		Path: "/p", Args: []string{"p", "\xff"}, Env: []string{"A=1"}, Dir: "/d", InputPath: "/i", InputExt: "png",
		InputArg: true, Socket: "listen tcp:127.0.0.1:80", OpenStdin: true, MemoryMB: 5, NoMemoryLimit: true,
		CrashExitCode: 7, HeapCheck: true, NoSandbox: true, AllowWrite: []string{"/w"}, Sysroot: "/s",
	}
	faults := exec.ExpectedFaults{{Signal: 11, Handled: true, Place: "p+0x10", Count: 2}}
	world := exec.World{Clock: 17e17, Uptime: 5e12, Seed: 3, Pid: 4000}
	if !reflect.DeepEqual(w.Program, program) || !reflect.DeepEqual(w.Expected, faults) || w.World != world {
		t.Errorf("got %+v", w)
	}

	w.Dir = t.TempDir()
	check(t, w.Save())
	check(t, w.KeepWorld())
	for name, text := range files {
		var got, want any
		saved, err := os.ReadFile(filepath.Join(w.Dir, name))
		check(t, err)
		check(t, json.Unmarshal(saved, &got))
		if check(t, json.Unmarshal([]byte(text), &want)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s is saved as %s", name, saved)
		}
	}
}

func TestNoExpectedFaultsDiffersFromNotHavingLooked(t *testing.T) {
	for _, faults := range []exec.ExpectedFaults{nil, {}} {
		data, err := Settings{Expected: faults}.marshal()
		check(t, err)
		if s, _, err := unmarshalSettings(data); err != nil || !reflect.DeepEqual(s.Expected, faults) {
			t.Errorf("%#v came back as %#v, %v", faults, s.Expected, err)
		}
	}
}

func TestOlderCommandsHaveNoNamedFiles(t *testing.T) {
	s, _, err := unmarshalSettings([]byte(`{"version": 1, "program": {"args": ["git", "HEAD@{1}", "@@{"], "env": ["A=@@", "B"]}}`))
	for range 2 {
		if err != nil || !slices.Equal(s.Program.Args, []string{"git", "HEAD@{{1}", "@@{"}) || !slices.Equal(s.Program.Env, []string{"A=@{@@}", "B"}) {
			t.Fatalf("got %q and %q, %v", s.Program.Args, s.Program.Env, err)
		}
		saved, _ := s.marshal()
		s, _, err = unmarshalSettings(saved)
	}
}
