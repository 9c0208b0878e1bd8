package rooted_test

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/input"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func traced(t *testing.T, l *launch.Launcher, g rooted.Guest) []byte {
	output, err := launch.NewCapture()
	check(t, err)
	options, redirect := g.Traced(launch.Options{Ptrace: true, Private: true, Files: map[int]*os.File{1: output.File, 2: output.File}})
	tracer.OnThread(func() {
		var p *launch.Process
		if p, err = l.Start(options); err != nil {
			return
		}
		defer p.Forget()
		for e := range tracer.NewFamily(tracer.Task(p.Pid)).Events {
			signal := e.Signal()
			if e.First {
				e.Task.Follow(0)
				signal = 0
			} else if e.InSyscall() {
				redirect.Syscall(e.Task)
			}
			e.Task.ToSyscall(signal)
		}
	})
	check(t, err)
	return output.Finish()
}

func wrapped(t *testing.T, l *launch.Launcher, g rooted.Guest) []byte {
	options, err := g.Untraced(launch.Options{})
	check(t, err)
	out, err := l.Run(options, l.Delivery.Blank, 20*time.Second)
	check(t, err)
	return append(out.Stdout, out.Stderr...)
}

func TestPathsLeadIntoTheRoot(t *testing.T) {
	t.Parallel()
	root := testprog.LinkedRoot(t)
	g := rooted.Guest{Root: rooted.Root(root), QEMU: []string{testprog.Tool(t, "qemu-arm"), "-L", root}}
	for name, run := range map[string]func(*testing.T, *launch.Launcher, rooted.Guest) []byte{"traced": traced, "wrapped": wrapped} {
		program := filepath.Join(root, "bin/paths")
		l, err := launch.New(exec.Program{Path: program, Args: []string{program, "exec"}, Dir: root})
		check(t, err)
		if got := string(run(t, l, g)); got != "named -x\nscripted -y /www/script z\nall is well\n" {
			t.Errorf("%s: %s", name, cmp.Or(got, "no output"))
		}
		check(t, l.Close())
		if _, err := os.Lstat(filepath.Join(root, "state/new")); err == nil {
			t.Errorf("%s: the root was changed", name)
		}
	}
}

func TestTheExecutorHasTheSameRoot(t *testing.T) {
	t.Parallel()
	root := testprog.LinkedRoot(t)
	program := filepath.Join(root, "bin/paths")
	p := exec.Program{Path: program, Args: []string{program, "exec"}, Dir: root, Sysroot: root}
	e, err := executors.New(executors.Qemu, exec.Config{Program: p, TargetDir: t.TempDir(), Timeout: time.Minute})
	check(t, err)
	defer e.Close()
	for _, kernel := range []string{"simulated", "simulated again", "real"} {
		response, err := e.Run(exec.Request{Inputs: []input.Input{delivery.For(p).Parse([]byte(kernel))}})
		if check(t, err); response.Last().Status != exec.Exited || response.Last().ExitCode != 0 {
			t.Errorf("on the %s kernel: %+v", kernel, response.Last())
		}
	}
}
