// Package triage runs inputs on the original program, says how it crashed, and
// groups crashes into bugs.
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
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/unwind"
)

// Finding is how the original program took one input.
type Finding struct {
	exec.Result
	// Crash is nil unless the status is exec.Crashed.
	Crash *Crash
	// Detached is set if the program left processes behind, so that its exit code says little.
	Detached bool
	// Concurrent is set if it had several threads or processes.
	Concurrent bool
}

// Examiner runs inputs under ptrace. One goroutine uses it at a time.
type Examiner struct {
	config   exec.Config
	launcher *launch.Launcher
	thread   *tracer.Thread
	modules  unwind.Modules
	points   []point
	// emulator is set for a program of another architecture.
	emulator *emulator.Emulator
	// cycles maps each function seen in a runaway recursion to its bug's site.
	cycles map[Frame]Frame
	// checked is nil if there is no checked build to use.
	checked *checkedBuild
	// guardable is set if the program takes a preloaded allocator.
	guardable bool
}

// New prepares to examine the program of config, with its time-out but no less
// than a second: a crash can take much longer than a usual run.
func New(config exec.Config) (*Examiner, error) { return Options{}.New(config) }

// Options changes how crashes are examined.
type Options struct {
	// Unchecked leaves out the checked build, which is otherwise used wherever the target has one.
	Unchecked bool
	// Export is a folder in which Files writes one for each bug.
	Export string
	// Progress, if set, is called as Files advances.
	Progress func(done, total int)
}

// New is the function of that name, with options.
func (o Options) New(config exec.Config) (*Examiner, error) {
	var checked *checkedBuild
	if !o.Unchecked {
		checked = findChecked(config)
	}
	unguardable := heapcheck.Applies(config.Program.Path)
	if config.Program.HeapCheck && checked == nil && unguardable != nil {
		return nil, unguardable
	}
	config.Timeout = max(config.Timeout, time.Second)
	allocator, err := elfimage.Parse(heapcheck.Library)
	if err != nil {
		return nil, err
	}
	points, err := findPoints(config.TargetDir, map[role]string{function: config.Function, exit: config.Exit})
	if err != nil {
		return nil, err
	}
	var qemu *emulator.Emulator
	if emulator.Foreign(config.Program.Path) {
		if qemu, err = emulator.Find(config.Program); err != nil {
			return nil, err
		}
		config.Program = emulator.Program(config.Program)
	}
	launcher, err := launch.New(config.Program)
	if err != nil {
		return nil, err
	}
	return &Examiner{
		config:    config,
		launcher:  launcher,
		emulator:  qemu,
		checked:   checked,
		guardable: unguardable == nil,
		points:    points,
		thread:    tracer.NewThread(),
		modules:   unwind.Modules{"/memfd:" + heapcheck.Name + " (deleted)": unwind.NewModule(heapcheck.Name, allocator)},
		cycles:    map[Frame]Frame{},
	}, nil
}

// ForCrashes gives a config for inputs that are expected to crash. An executor pays
// for start-up once and leaves it out of the time-out, but here each run has it.
func ForCrashes(config exec.Config) exec.Config {
	config.Timeout += 20 * time.Second
	return config
}

// Close frees the examiner's thread and scratch space.
func (x *Examiner) Close() error {
	x.thread.Close()
	if x.checked != nil {
		_ = x.checked.control.Close() // it is only memory
	}
	return x.launcher.Close()
}

// trial is one run to make.
type trial struct {
	input []byte
	heap  abi.HeapMode
	// checked runs the checked build. Thorough asks for all that can be learnt, and not only which bug it is.
	checked, thorough bool
	// randomLayout leaves address randomisation on, as outside a debugger.
	randomLayout   bool
	stdout, stderr io.Writer
	observer       observer
	points         []point // beside the examiner's
}

// Examine runs one input.
func (x *Examiner) Examine(input []byte) (Finding, error) { return x.Replay(input, nil, nil) }

// Replay is Examine that also passes the program's output on.
//
// Addresses are fixed, as in a debugger and under the executors, so that a crash
// repeats. But then the heap adjoins the program's data, and hides accesses that
// fault in a plain run. So an input that exits is also tried with random addresses.
func (x *Examiner) Replay(input []byte, stdout, stderr io.Writer) (Finding, error) {
	fixed, err := x.examine(trial{input: input, stdout: stdout, stderr: stderr, thorough: stdout != nil})
	if err != nil || fixed.Status != exec.Exited || x.emulator != nil || x.config.Program.HeapCheck || stdout != nil && x.writesLast() {
		return fixed, err
	}
	random, err := x.run(trial{input: input, randomLayout: true})
	if err != nil || random.Crash != nil {
		return random, err
	}
	return fixed, nil
}

// writesLast reports whether a second run would spoil files that the user may look at after a replay.
func (x *Examiner) writesLast() bool {
	return x.config.Program.NoSandbox || len(x.config.Program.AllowWrite) > 0
}

func (x *Examiner) examine(t trial) (Finding, error) {
	if x.emulator != nil {
		return x.emulate(t)
	}
	plain, err := x.run(t)
	t.stdout, t.stderr = nil, nil
	if err == nil && plain.Status != exec.TimedOut && !t.randomLayout {
		if cause, err := x.findCause(t, plain.Crash); err != nil || cause.Crash != nil {
			return cause, err
		}
	}
	if err == nil && plain.Crash != nil && plain.Crash.lostReturn != 0 && !t.randomLayout {
		err = x.findVictim(t, plain.Crash)
	}
	return plain, err
}

// findCause looks for misuse of memory that the original lived through, or that led to its crash.
// Without --heap-check a crash stays what it is, unless it is the allocator's complaint.
func (x *Examiner) findCause(t trial, crash *Crash) (found Finding, err error) {
	asked := x.config.Program.HeapCheck
	if x.checked != nil && (asked || crash == nil || crash.Class == HeapMisuse) {
		if found, err = x.check(t, crash != nil); err != nil || found.Crash != nil {
			return found, err
		}
	}
	// A large block is unmapped when it is freed, so the checked build merely faults on it.
	if x.guardable && (asked || crash == nil && found.Status == exec.Crashed) {
		return x.runGuarded(t)
	}
	return Finding{}, nil
}

// runGuarded looks for heap misuse with guard pages. Blocks that end at their
// last byte catch the most, but they are not aligned as malloc promises. So
// anything that this could have caused is tried again with aligned blocks.
func (x *Examiner) runGuarded(t trial) (Finding, error) {
	for _, t.heap = range []abi.HeapMode{abi.HeapTight, abi.HeapGuarded} {
		f, err := x.run(t)
		if err != nil || f.Crash == nil {
			return f, err
		}
		if heap := f.Crash.Heap; heap != nil && (t.heap == abi.HeapGuarded || !heap.straddles && heap.Misuse != misuseNames[abi.HeapInvalidFree]) {
			return f, nil
		}
	}
	return Finding{}, nil
}

// findVictim names the function that returned to a bad address, of which the
// crash leaves no trace. It runs again and watches the return address's slot.
func (x *Examiner) findVictim(t trial, c *Crash) error {
	t.observer.born = func(task tracer.Task) { task.Watch(c.lostReturn, tracer.Writes) }
	t.observer.trap = func(task tracer.Task) bool {
		if task.SignalInfo().Code != tracer.CodeWatchpoint {
			return false
		}
		if value, _ := task.Word(c.lostReturn); Address(value) == *c.Address {
			frames := x.modules.Space(task).Stack(new(task.Registers())).Frames
			if i := slices.IndexFunc(frames, func(f unwind.Frame) bool { return f.CFA == c.lostReturn+8 }); i >= 0 {
				c.smashed(frames[i])
			}
		}
		return true
	}
	_, err := x.run(t)
	return err
}

// guardedSlowdown allows for the system calls that each guarded block costs.
const guardedSlowdown = 5

func (x *Examiner) run(t trial) (Finding, error) {
	file := t.input
	if x.config.Function != "" && x.config.StartInput != nil {
		file = x.config.StartInput // the input goes to the function
	}
	if err := x.launcher.SetInput(file); err != nil {
		return Finding{}, err
	}
	options := launch.Options{Ptrace: true, Private: true, FixedLayout: !t.randomLayout, Files: map[int]*os.File{}}
	timeout := x.config.Timeout
	if t.heap != abi.HeapCanary {
		options.Preload, options.Env, timeout = true, []string{heapcheck.Setting(t.heap)}, timeout*guardedSlowdown
	}
	if t.checked {
		options.File, options.Control, timeout = x.checked.manifest.File(abi.Checked, 0), x.checked.control.File, timeout*guardedSlowdown
	}
	if socket, err := x.launcher.Socket(); err == nil && t.stdout != nil {
		options.Listen = converse.Transcript(t.stdout, socket)
		t.stdout = t.stderr // so that stdout has the conversation alone
	}
	var tail tail
	finish, err := relayOutput(options.Files, t.stdout, t.stderr, &tail)
	if err != nil {
		return Finding{}, err
	}
	var found Finding
	var crash *scene
	x.thread.Do(func() { found, crash, err = x.trace(options, timeout, t) })
	finish()
	if err != nil && len(x.points) == 0 && t.observer.syscall == nil && !t.checked { // where ptrace is forbidden, the signal still tells
		options.Ptrace, options.Files = false, nil
		var out launch.Outcome
		if out, err = x.launcher.Run(options, t.input, timeout); t.stdout != nil {
			_, _ = t.stdout.Write(out.Stdout)
			_, _ = t.stderr.Write(out.Stderr)
		}
		found.Result = out.Result
	}
	switch {
	case err != nil:
		return Finding{}, err
	case crash != nil:
		found.Status, found.Signal = exec.Crashed, crash.fault.signal()
		found.Crash = x.classify(crash, tail.lastLine())
		found.Crash.heapMode = t.heap
	case found.Status == exec.Crashed: // untraced, or killed as when memory runs out
		found.Crash = &Crash{Class: signalClass(found.Signal), Signal: unix.SignalName(found.Signal), Stack: []Frame{}}
		found.Crash.identify(found.Crash.Signal, Frame{})
	}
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
	status, err := f.follow()
	result := launch.Judge(x.config.Program, status, !timer.Stop())
	if f.overdue {
		result = exec.Result{Status: exec.TimedOut}
	}
	result.Duration = time.Since(start)
	return Finding{Result: result, Detached: f.detached, Concurrent: f.tasks > 1}, crash, err
}

// relayOutput adds pipes to files. Stdout and stderr are both nil or both set.
func relayOutput(files map[int]*os.File, stdout, stderr io.Writer, tail *tail) (finish func(), err error) {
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
