package triage

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
)

// guardedSlowdown allows for the system calls that each guarded block costs.
const guardedSlowdown = 5

// checkedSlowdown allows for the checks.
const checkedSlowdown = 2

// run makes one run on the present rung.
func (x *Examiner) run(t trial) (Finding, error) {
	if x.rung.untraced && t.observer.isIdle() && !t.checked {
		return x.runUntraced(t)
	}
	found, err := x.runTraced(t)
	if err != nil && len(x.points) == 0 && t.observer.syscall == nil && !t.checked { // where ptrace is forbidden, the signal still tells
		return x.runPlainly(t)
	}
	return found, err
}

// runUntraced believes only a run with no tracer. If that crashes, it looks for the place with a tracer that hides.
func (x *Examiner) runUntraced(t trial) (Finding, error) {
	plain, err := x.runPlainly(t)
	if err != nil || plain.Crash == nil {
		return plain, err
	}
	t.stdout, t.stderr = nil, nil
	if traced, err := x.runTraced(t); err == nil && traced.Crash != nil {
		return traced, nil
	}
	return plain, nil
}

// runPlainly has no tracer, so all that it learns of a crash is the signal.
func (x *Examiner) runPlainly(t trial) (Finding, error) {
	options, timeout := x.options(t)
	out, err := x.launcher.Run(options, t.input, timeout)
	if t.stdout != nil {
		_, _ = t.stdout.Write(out.Stdout)
		_, _ = t.stderr.Write(out.Stderr)
	}
	return withoutScene(Finding{Result: out.Result}), err
}

// withoutScene describes a crash that no tracer saw, if there was one.
func withoutScene(found Finding) Finding {
	if found.Status == exec.Crashed {
		found.Crash = &Crash{Class: signalClass(found.Signal), Signal: unix.SignalName(found.Signal), Stack: []Frame{}}
		found.Crash.identify(found.Crash.Signal, Frame{})
	}
	return found
}

func (x *Examiner) options(t trial) (options launch.Options, timeout time.Duration) {
	options = launch.Options{Private: true, FixedLayout: !x.rung.randomLayout, Files: map[int]*os.File{}}
	timeout = x.config.Timeout
	if t.heap != abi.HeapCanary {
		options.Preload, options.Env, timeout = true, []string{heapcheck.Setting(t.heap)}, timeout*guardedSlowdown
	}
	if t.checked {
		options.File, options.Control, timeout = x.checked.manifest.File(abi.Checked, 0), x.checked.control.File, timeout*checkedSlowdown
	}
	return options, timeout
}

func (x *Examiner) runTraced(t trial) (Finding, error) {
	file := t.input
	if x.config.Function != "" && x.config.StartInput != nil {
		file = x.config.StartInput // the input goes to the function
	}
	if err := x.launcher.SetInput(file); err != nil {
		return Finding{}, err
	}
	options, timeout := x.options(t)
	options.Ptrace = true
	if x.rung.observer != nil {
		t.observer = x.rung.observer(x).and(t.observer)
	}
	if socket, err := x.launcher.Socket(); err == nil && t.stdout != nil {
		options.Listen = converse.Transcript(t.stdout, socket)
		t.stdout = t.stderr // so that stdout has the conversation alone
	}
	var tail tail
	t.panics = x.watchPanics(t)
	finish, err := relayOutput(options.Files, t.stdout, t.stderr, io.MultiWriter(&tail, t.panics))
	if err != nil {
		return Finding{}, err
	}
	var found Finding
	var crash *scene
	x.thread.Do(func() { found, crash, err = x.trace(options, timeout, t) })
	finish()
	if p := t.panics.Result(x.config.Program.Socket != ""); p != nil && err == nil {
		return withPanic(found, p), nil
	}
	if err != nil || crash == nil {
		return withoutScene(found), err
	}
	found.Status, found.Signal = exec.Crashed, crash.fault.signal()
	found.Crash = x.classify(crash, tail.lastLine())
	found.Crash.heapMode = t.heap
	return found, nil
}

// trace runs on the tracing thread.
func (x *Examiner) trace(options launch.Options, timeout time.Duration, t trial) (_ Finding, crash *scene, _ error) {
	options.Timeout = timeout
	process, err := x.launcher.Start(options)
	if err != nil {
		return Finding{}, nil, err
	}
	defer process.Forget()
	start, timer := time.Now(), time.AfterFunc(timeout, process.Kill)
	points := x.points
	if t.checked {
		points = x.checked.points
	}
	f := follower{
		observer:  t.observer,
		panics:    t.panics,
		steering:  &steering{x.config, t.input, slices.Concat(points, t.points), map[uint64]planted{}},
		root:      tracer.Task(process.Pid),
		crashExit: x.config.Program.CrashExitCode,
		deadline:  start.Add(timeout),
		crashed:   func(task tracer.Task, f *fault) { crash = observe(x.modules.Space(task), f) },
		faults:    map[tracer.Task]*fault{},
	}
	if process.Talks() {
		timer.Stop()
		result, err := process.JudgeTalk(x.config.Program, f.followAll())
		result.Duration = time.Since(start)
		return Finding{Result: result, Detached: f.detached, Concurrent: f.tasks > 1}, crash, err
	}
	f.endsAtPanic = t.stdout == nil
	status, err := f.follow()
	result := launch.Judge(x.config.Program, status, !timer.Stop())
	if f.overdue {
		result = exec.Result{Status: exec.TimedOut}
	}
	result.Duration = time.Since(start)
	return Finding{Result: result, Detached: f.detached, Concurrent: f.tasks > 1}, crash, err
}

// relayOutput adds pipes to files. Stdout and stderr are both nil or both set.
func relayOutput(files map[int]*os.File, stdout, stderr, tail io.Writer) (finish func(), err error) {
	var relays []*launch.Relay
	finish = func() {
		for _, relay := range relays {
			relay.Finish()
		}
	}
	writers := map[int]io.Writer{2: tail}
	if stdout != nil {
		writers[1], writers[2] = stdout, io.MultiWriter(tail, stderr)
	}
	for fd, w := range writers {
		relay, err := launch.NewRelay(w)
		if err != nil {
			finish()
			return nil, err
		}
		relays, files[fd] = append(relays, relay), relay.File
	}
	return finish, nil
}

// tail keeps the end of what is written to it.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	const kept = 400
	t.data = append(t.data, p...)
	t.data = t.data[:copy(t.data, t.data[max(0, len(t.data)-kept):])]
	return len(p), nil
}

func (t *tail) lastLine() string {
	text := bytes.TrimSpace(t.data)
	return strings.TrimSpace(string(text[bytes.LastIndexByte(text, '\n')+1:]))
}
