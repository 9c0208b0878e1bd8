package launch

import (
	"os"
	"syscall"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

// shell makes a launcher for a script, whose arguments start at $1.
func shell(t *testing.T, p exec.Program, script string, args ...string) *Launcher {
	t.Helper()
	p.Path, p.Args = "/bin/bash", append([]string{"bash", "-c", script, "bash"}, args...)
	l, err := New(p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	})
	return l
}

func run(t *testing.T, l *Launcher, input string) Outcome {
	t.Helper()
	out, err := l.Run(Options{}, l.Delivery.Parse([]byte(input)), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestInputArrives(t *testing.T) {
	for name, l := range map[string]*Launcher{
		"stdin":      shell(t, exec.Program{}, "cat"),
		"inside":     shell(t, exec.Program{}, `cat "${1#--in=}" -`, "--in=@@"),
		"extension":  shell(t, exec.Program{InputExt: "png"}, `cat "${1%.png}.png"`, "@@"),
		"fixed path": shell(t, exec.Program{Dir: t.TempDir(), InputPath: "in"}, "cat in"),
		"removed":    shell(t, exec.Program{}, `cat "$1"; rm "$1"`, "@@"),
		"renamed":    shell(t, exec.Program{}, `cat "$1"; mv "$1" "$1.old"`, "@@"),
	} {
		for _, input := range []string{"a long input", "short", ""} {
			if out := run(t, l, input); string(out.Stdout) != input || out.ExitCode != 0 {
				t.Errorf("%s: %q gave %q, %q", name, input, out.Stdout, out.Stderr)
			}
		}
	}
}

func TestConditions(t *testing.T) {
	l := shell(t, exec.Program{MemoryMB: 64, Env: []string{"A=\xff b", "AFL_PRELOAD=libm.so.6"}},
		`echo $A $LD_BIND_NOW $LD_PRELOAD $(ulimit -c) $(ulimit -v) $(grep SigIgn /proc/self/status)`)
	want := "\xff b 1 libm.so.6 0 65536 SigIgn: 0000000000000000\n"
	if out := run(t, l, ""); string(out.Stdout) != want {
		t.Errorf("got %q, %q; want %q", out.Stdout, out.Stderr, want)
	}
}

func TestEndings(t *testing.T) {
	for script, want := range map[string]exec.Result{
		"exit 3":        {ExitCode: 3},
		"exit 7":        {Status: exec.Crashed, ExitCode: 7},
		"kill -XFSZ $$": {ExitCode: 153},
		"kill -SEGV $$": {Status: exec.Crashed, Signal: syscall.SIGSEGV},
	} {
		got := run(t, shell(t, exec.Program{CrashExitCode: 7}, script), "")
		if got.Status != want.Status || got.ExitCode != want.ExitCode || got.Signal != want.Signal {
			t.Errorf("%s: got %+v", script, got.Result)
		}
	}
	out, err := shell(t, exec.Program{}, "yes").Run(Options{}, input.Input{}, 100*time.Millisecond)
	if err != nil || out.Status != exec.TimedOut || len(out.Stdout) > MaxOutput {
		t.Errorf("endless output: %v, %+v, %d bytes", err, out.Result, len(out.Stdout))
	}
}

func TestDescriptors(t *testing.T) {
	c, err := NewCapture()
	if err != nil {
		t.Fatal(err)
	}
	_, err = shell(t, exec.Program{}, "echo hello >&199").Run(Options{Files: map[int]*os.File{199: c.File}}, input.Input{}, time.Minute)
	if got := string(c.Finish()); err != nil || got != "hello\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMissingProgram(t *testing.T) {
	_, err := shell(t, exec.Program{}, "").Start(Options{File: "/no/such"})
	if err == nil || err.Error() != "starting /no/such: no such file or directory" {
		t.Error(err)
	}
}

func TestLitterIsCleared(t *testing.T) {
	l := shell(t, exec.Program{}, `cd $TMPDIR; echo $(ls | wc -l) $(cat "$1"); touch $(seq $(cat "$1"))`, "@@")
	for _, c := range []struct{ makes, want string }{{"9", "1 9\n"}, {"200", "10 200\n"}, {"1", "1 1\n"}} {
		l.tidied = time.Time{}
		out, err := NewCapture()
		if err != nil || l.SetInput(l.Delivery.Parse([]byte(c.makes))) != nil {
			t.Fatal(err)
		}
		p, err := l.Start(Options{Files: map[int]*os.File{1: out.File}})
		if err != nil {
			t.Fatal(err)
		}
		p.Wait()
		if got := string(out.Finish()); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
