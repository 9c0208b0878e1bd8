package forkserver

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/input"
)

func startAFL(t *testing.T, path, hello string) (*executor, error) {
	program := exec.Program{Path: path, Args: append([]string{path}, strings.Fields(hello)...), Dir: t.TempDir()}
	s, err := StartAFL(exec.Config{Program: program, Timeout: time.Minute}, launch.Options{}, nil)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = s.Close() })
	return s.(*executor), nil
}

func (e *executor) Trace(data []byte) (exec.Result, error) {
	response, err := e.Run(exec.Trace(input.Form{}.Of(data)))
	return response.Last(), err
}

func TestHandshakes(t *testing.T) {
	path := testprog.Build(t, "testdata/afl.c")
	for hello, edges := range map[string]int{
		"0": 1 << 16, "c00007ff": 1024, "41464c01 0 41464c01": 1 << 16, "41464c01 1 7ff 41464c01": 2048,
	} {
		e, err := startAFL(t, path, hello)
		if err != nil {
			t.Fatalf("%s: %v", hello, err)
		}
		if r, err := e.Trace([]byte("e")); err != nil || r.ExitCode != 7 || e.Info().Edges != edges {
			t.Errorf("%s: %+v, %v, with %d edges", hello, r, err, e.Info().Edges)
		}
	}
	for hello, want := range map[string]string{
		"":                           "exited with status 3 before its fork server started",
		"f800018f":                   "reports AFL++ error",
		"effe0001":                   "reports AFL++ error",
		"41464c01 0 5":               "does not know",
		"41464c01 1 800001 41464c01": "over the limit",
	} {
		if _, err := startAFL(t, path, hello); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", hello, err, want)
		}
	}
}

func TestNoEndingSpoilsTheNextRun(t *testing.T) {
	e, err := startAFL(t, testprog.Build(t, "testdata/afl.c"), "0")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		input   string
		timeout time.Duration
		want    exec.Result
	}{
		{"long input e", time.Minute, exec.Result{Status: exec.Exited, ExitCode: 7}},
		{"c", time.Minute, exec.Result{Status: exec.Crashed, Signal: syscall.SIGSEGV}},
		{"h", 50 * time.Millisecond, exec.Result{Status: exec.TimedOut}},
	} {
		e.timeout = c.timeout
		r, err := e.Trace([]byte(c.input))
		if err != nil || r.Status != c.want.Status || r.Status != exec.TimedOut && (r.Signal != c.want.Signal || r.ExitCode != c.want.ExitCode) {
			t.Errorf("%q: %+v, %v", c.input, r, err)
		}
		e.timeout = time.Minute
		wantSoundRun(t, e)
	}
	e.server.link.process.Kill()
	wantSoundRun(t, e)
	if _, err := e.Trace(make([]byte, input.MaxSize+1)); err == nil {
		t.Error("an input over the limit ran")
	}
}

func wantSoundRun(t *testing.T, e *executor) {
	t.Helper()
	r, err := e.Trace([]byte("aba"))
	if err != nil || r.Status != exec.Exited || r.ExitCode != 0 || !slices.Equal(r.Hits, []exec.Hit{{Edge: 'a', Count: 2}, {Edge: 'b', Count: 1}}) {
		t.Errorf("the next run gives %+v, %v", r, err)
	}
}
