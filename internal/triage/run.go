package triage

import (
	"cmp"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/generators"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/markers"
	"spotfuzz/internal/triage/panics"
	"spotfuzz/internal/triage/shim"
)

// guardedSlowdown allows for the system calls that each guarded block costs.
const guardedSlowdown = 5

// checkedSlowdown allows for the checks.
const checkedSlowdown = 2

// run makes one run on the present rung.
func (x *Examiner) run(t trial) (found Finding, err error) {
	if err := x.ctx.Err(); err != nil {
		return found, err
	}
	defer func() {
		if found.Status == exec.TimedOut {
			x.timeouts++
		}
	}()
	switch {
	case x.emulated != nil && x.needsTracer(t.input):
		found, err = x.runGivenNeeds(t)
	case x.isSteered() && t.guarded.Guard == shim.NoGuard:
		found, err = x.runSteered(t)
	default:
		found, err = x.runOriginal(t)
	}
	if err == nil && found.Crash != nil && x.emulated != nil && x.emulated.isa == nil {
		return x.findSite(t, found), nil
	}
	return found, err
}

func (x *Examiner) runOriginal(t trial) (found Finding, err error) {
	if x.rung.untraced && t.observer.isIdle() && !t.checked && !x.hasFaults(t.input) {
		return x.runUntraced(t)
	}
	found, err = x.runTraced(t)
	if err != nil && len(x.points) == 0 && t.observer.syscall == nil && !t.checked && !x.needsTracer(t.input) { // where ptrace is forbidden, the signal still tells
		t.untraceable = true
		return x.runPlainly(t)
	}
	if err != nil || found.Crash == nil || !found.Crash.survived || x.expected != nil {
		return found, err
	}
	// Nobody has looked for the faults that the program makes by design.
	if _, err := x.Expect(slices.Values([][]byte{})); err != nil || len(x.expected) == 0 {
		return found, err
	}
	t.stdout, t.stderr = nil, nil
	return x.runTraced(t)
}

func (x *Examiner) options(t trial) (options launch.Options, timeout time.Duration) {
	options = launch.Options{Context: cmp.Or(t.ctx, x.ctx), Private: true, FixedLayout: !x.rung.randomLayout, Files: map[int]*os.File{}}
	if !t.hasty {
		options.Waiting = converse.Idles
	}
	if x.rung == storedWorld {
		options.Generators, options.Pid = generators.Used(x.covered), int(x.config.World.Pid)
	}
	if timeout = x.config.Timeout; x.emulated != nil {
		timeout *= emulatedSlowdown
	}
	if t.heap != abi.HeapCanary {
		options.Preload, options.Env, timeout = true, []string{heapcheck.Setting(t.heap)}, timeout*guardedSlowdown
	}
	if x.needsMarkers(t) {
		options.Covered = slices.Clone(markers.CommandFolders)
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
	if err := x.launcher.SetInput(x.launcher.Delivery.Parse(file)); err != nil {
		return Finding{}, err
	}
	defer x.launcher.Shed()
	options, timeout := x.options(t)
	if options.Ptrace = true; x.emulated != nil {
		done, err := x.beginEmulated(&options, t)
		if err != nil {
			return Finding{}, err
		}
		defer done()
	}
	if x.rung.observer != nil {
		t.observer = x.rung.observer(x).and(t.observer)
	}
	faults, err := x.faultsOf(t)
	if err != nil {
		return Finding{}, err
	} else if faults != nil {
		t.observer = t.observer.and(observer{born: faults.Born, trap: faults.Trap, syscall: faults.Syscall})
	}
	if peer := x.launcher.Delivery.Peer; peer != nil && t.stdout != nil {
		options.Listen = peer.Transcript(t.stdout)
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
	if found.faults = faults; faults != nil && faults.Refused { // as when only a checking allocator can fail a realloc
		found.Excused = true
	}
	if found.Crash != nil { // it has touched a marker
		return found, nil
	}
	p := t.panics.Result()
	if x.emulated != nil {
		p = panics.Printed(x.config.Program.Path, t.input, found.Result, tail.end())
	}
	if p != nil && err == nil {
		return withPanic(found, p), nil
	}
	if err != nil || crash == nil {
		return withoutScene(found), err
	}
	found.Status, found.Signal = exec.Crashed, crash.fault.signal()
	found.Crash = x.classify(crash, tail.lastLine())
	found.Crash.heapMode, found.Crash.survived, found.Crash.lastWords = t.heap, crash.survived != nil, tail.lastWords()
	found.Crash.Caught = crash.survived != nil && crash.survived.Handled
	found.Crash.inChild = !found.rootCrashed && !found.Crash.Caught
	return found, nil
}

// trace runs on the tracing thread.
func (x *Examiner) trace(options launch.Options, timeout time.Duration, t trial) (found Finding, _ *scene, _ error) {
	turns, err := x.turns(t)
	if err != nil {
		return Finding{}, nil, err
	}
	if turns != nil {
		timeout += orderedDelay
	}
	options.Timeout = timeout
	process, err := x.launcher.Start(options)
	if err != nil {
		return Finding{}, nil, err
	}
	defer process.Forget()
	start := time.Now()
	points := x.points
	if t.checked {
		points = x.checked.points
	}
	expects := x.expects
	if t.forgives {
		expects = func(exec.ExpectedFault) bool { return true }
	}
	family := tracer.NewFamily(tracer.Task(process.Pid))
	family.Turns = turns
	f := follower{
		observer:  t.observer,
		panics:    t.panics,
		steering:  &steering{config: x.config, input: t.input, waiting: slices.Concat(points, t.points), planted: tracer.Breakpoints{}},
		witness:   newWitness(expects),
		machineOf: x.machineOf,
		emulated:  x.emulated,
		blind:     x.emulated != nil && x.emulated.watch == nil,
		family:    family,
		crashExit: x.config.Program.CrashExitCode,
		faults:    map[tracer.Task]*fault{},
		disguise:  tracer.NewDisguise(family),
		stealth:   t.stealth,
	}
	watch, err := x.watchMarkers(&f, process, t)
	if err != nil {
		family.End()
		return Finding{}, nil, err
	}
	defer watch.Close()
	if process.Talks() {
		found.Result, err = process.JudgeTalk(x.config.Program, f.follow(process))
	} else {
		family.Limit(timeout, tracer.Patient, process.Kill)
		f.endsAtPanic = t.stdout == nil
		if x.config.Timeout >= x.patientFrom && t.ctx == nil {
			f.sleepLeft, f.longSleep = longestSleep, timeout/4
		}
		status := f.follow(process)
		if found.Result = launch.Judge(x.config.Program, status, family.Expired()); family.Overdue() {
			found.Result = exec.Result{Status: exec.TimedOut}
		}
	}
	if f.witness.unlike != "" && f.witness.crash == nil {
		if tellUnlike(f.witness.unlike); found.Status == exec.Crashed {
			found.Result, found.unlike = exec.Result{ExitCode: 128 + int(found.Signal)}, true
		}
	}
	found.Duration, found.rootCrashed = time.Since(start), found.Status == exec.Crashed
	found.Detached, found.Concurrent, found.Wary = family.Detached, f.tasks > 1, f.disguise.Needed
	found.survived, found.Excused = f.witness.survived, exceeds(f.witness.survived, x.expected)
	x.wary, x.tracesRoot = x.wary || found.Wary, x.tracesRoot || f.disguise.RootTraced
	if watch != nil && watch.Hit != nil && f.witness.crash == nil {
		found.Result, found.Crash, err = exec.Result{Status: exec.Crashed, Signal: unix.SIGABRT, Duration: found.Duration}, x.brokeOut(watch.Hit), nil
	}
	return found, f.witness.crash, err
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
