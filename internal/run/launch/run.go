package launch

import (
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/input"
)

// MaxOutput is how much of each output stream Run keeps.
const MaxOutput = 1 << 20

// Outcome is how one run ended, and the start of what it printed.
type Outcome struct {
	exec.Result
	Stdout, Stderr []byte
}

// Run runs the program once on an input, as a private process. What it leaves behind,
// as a daemon does, may go on until that too ends or only waits.
func (l *Launcher) Run(o Options, in input.Input, timeout time.Duration) (Outcome, error) {
	if err := l.SetInput(in); err != nil {
		return Outcome{}, err
	}
	defer l.Shed()
	stdout, err := NewCapture()
	if err != nil {
		return Outcome{}, err
	}
	defer stdout.Finish()
	stderr, err := NewCapture()
	if err != nil {
		return Outcome{}, err
	}
	defer stderr.Finish()
	files := map[int]*os.File{1: stdout.File, 2: stderr.File}
	maps.Copy(files, o.Files)
	o.Files, o.Private = files, true
	if l.Delivery.Peer != nil {
		return l.runTalking(o, timeout, stdout, stderr)
	}
	p, err := l.Start(o)
	if err != nil {
		return Outcome{}, err
	}
	start := time.Now()
	timer := time.AfterFunc(timeout, p.Kill)
	p.awaitExit()
	overdue := !timer.Stop()
	for linger := tracer.NewLinger(start.Add(timeout), tracer.Patient); !overdue && linger.On(p.Pids()); {
	}
	result := Judge(l.program, p.Wait(), overdue)
	result.Duration = time.Since(start)
	return Outcome{result, stdout.Finish(), stderr.Finish()}, nil
}

// Judge turns a wait status into a result. Overdue says that we sent SIGKILL.
func Judge(p exec.Program, status syscall.WaitStatus, overdue bool) exec.Result {
	switch {
	case status.Signal() == syscall.SIGKILL && (overdue || killedForMemory()):
		return exec.Result{Status: exec.TimedOut}
	// No fault raises any other signal. The program has ended itself, or has reached a limit.
	case status.Signaled() && !slices.Contains(tracer.Faults, status.Signal()):
		return exec.Result{ExitCode: 128 + int(status.Signal())}
	case status.Signaled():
		return exec.Result{Status: exec.Crashed, Signal: status.Signal()}
	case p.CrashExitCode != 0 && status.ExitStatus() == p.CrashExitCode:
		return exec.Result{Status: exec.Crashed, ExitCode: status.ExitStatus()}
	}
	return exec.Result{ExitCode: status.ExitStatus()}
}
