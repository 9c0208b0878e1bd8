// Package triage runs inputs on the original program, says how it crashed, and
// groups crashes into bugs.
//
// A bug's site passes over two kinds of function, which are told by their code so that a stripped
// program needs no names. An allocator's wrapper is short and passes its argument on, or has malloc
// or the like in its name. A fatal helper never returns and is short or takes a format, or it only
// tests its arguments, as assert does. Callers of the site do not count, since a bug with many
// callers would become many bugs.
package triage

import (
	"context"
	"errors"
	"io"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/failure"
	"spotfuzz/internal/target/order"
	"spotfuzz/internal/triage/failing"
	"spotfuzz/internal/triage/panics"
	"spotfuzz/internal/triage/shim"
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
	// Wary is set if it checked for a debugger.
	Wary bool
	// Excused is set if it is no crash, although more children died of expected faults than an
	// executor allows, or the program aborted on purpose after a failed call. GaveUp is set for the second.
	Excused, GaveUp bool
	// CutShort is set if any run of the examination ran out of time, so that a longer one might show more.
	CutShort bool

	rootCrashed bool
	// unlike is as in Survey.
	unlike bool
	// vetoed is set if it crashes only when it is traced, or is excused on every rung.
	vetoed   bool
	survived map[exec.ExpectedFault]int
	// faults is nil unless a tracer has applied some.
	faults *failing.Run
}

// Examiner runs inputs under ptrace. One goroutine uses it at a time.
type Examiner struct {
	config   exec.Config
	launcher *launch.Launcher
	thread   *tracer.Thread
	modules  unwind.Modules
	runtimes panics.Runtimes
	covered  []target.Module
	// linked is the allocator in the program's own file, as the rewriter found it.
	linked   failure.Linked
	packages packages
	points   []point
	code     *order.Code // nil until an input has an order
	// guest is set for a program that is fuzzed under QEMU. Emulated is the same, unless it is for x86-64 and so runs as it is.
	guest, emulated *emulated
	// checked is nil if there is no checked build to use.
	checked *checkedBuild
	// guardable is set if the program takes a preloaded allocator.
	guardable bool
	// ctx ends the present run, and refuses more.
	ctx context.Context
	// timeouts counts the runs that have run out of time.
	timeouts int
	quick    bool
	ignored  []string
	// rungs are those that an input climbs, and rung is the one that runs now use.
	rungs []*rung
	rung  *rung
	// expected has the faults that the program makes by design. It is nil until somebody has looked.
	expected exec.ExpectedFaults
	// With a time-out of patientFrom or more, a crash is expected, and long sleeps extend the deadline.
	patientFrom time.Duration
	// wary is set once a run was, and tracesRoot once the first process has asked to be traced.
	wary, tracesRoot bool
	// soughtMarker is set once a run has looked for one in vain.
	soughtMarker bool
}

// New is Options.New with no options.
func New(config exec.Config) (*Examiner, error) { return Options{}.New(config) }

// Options changes how crashes are examined.
type Options struct {
	// Unchecked leaves out the checked build, which is otherwise used wherever the target has one.
	Unchecked bool
	// Quick is for a caller that only needs to know which bug it is. What the checked
	// build finds then comes without its confirmation and its block's stacks.
	Quick bool
	// Export is a folder in which Files writes one for each bug.
	Export string
	// Shrink, if set, shortens each bug's command, and minimises the inputs that are exported.
	Shrink Shrinker
	// Ignore has the ids of the bugs that Files lists apart. Another bug in the same run is reported in their place.
	Ignore []string
	// Progress, if set, is called as Files advances.
	Progress func(done, total int)
}

// New prepares to examine the program of config, with its time-out but no less
// than a second: a crash can take much longer than a usual run.
func (o Options) New(config exec.Config) (*Examiner, error) {
	var checked *checkedBuild
	var covered []target.Module
	var linked failure.Linked
	if manifest, err := target.Open(config.TargetDir); err == nil { // files can be triaged with no workspace
		if covered, linked = manifest.Modules, manifest.Linked; !o.Unchecked && !executors.Can(config.Executor).Emulated {
			checked = findChecked(manifest, config.Program.Path)
		}
	}
	config.Timeout = max(config.Timeout, time.Second)
	allocator, err := elfimage.Parse(heapcheck.Library)
	if err != nil {
		return nil, err
	}
	modules := unwind.Modules{"/memfd:" + heapcheck.Name + " (deleted)": unwind.NewModule(heapcheck.Name, allocator)}
	modules.NameUnpacked(config.Program.Path)
	var underQEMU, foreign *emulated
	var points []point
	isForeign := emulator.Foreign(config.Program.Path)
	if isForeign || executors.Can(config.Executor).Emulated {
		underQEMU, err = newEmulated(config, o.Unchecked, modules)
	} else {
		points, err = findPoints(config.TargetDir, map[role]string{function: config.Function, exit: config.Exit})
	}
	if err != nil {
		return nil, err
	}
	if isForeign {
		foreign, config.Program = underQEMU, emulator.Program(config.Program)
	}
	unguardable := heapcheck.Applies(config.Program.Path)
	if config.Program.HeapCheck && checked == nil && unguardable != nil && (underQEMU == nil || !underQEMU.checks) {
		return nil, unguardable
	}
	launcher, err := launch.New(config.Program)
	if err != nil {
		return nil, err
	}
	x := &Examiner{
		ctx:         context.Background(),
		config:      config,
		launcher:    launcher,
		guest:       underQEMU,
		emulated:    foreign,
		checked:     checked,
		guardable:   unguardable == nil,
		quick:       o.Quick,
		expected:    config.Expected,
		ignored:     o.Ignore,
		patientFrom: exec.LateLimit,
		rungs:       ladder,
		rung:        ladder[0],
		runtimes:    panics.Runtimes{Libraries: covered[min(1, len(covered)):]},
		covered:     covered,
		linked:      linked,
		packages:    packages{},
		points:      points,
		thread:      tracer.NewThread(),
		modules:     modules,
	}
	if underQEMU != nil && !isForeign {
		if err := x.findHiddenPoints(); err != nil {
			return nil, errors.Join(err, x.Close())
		}
	}
	return x, nil
}

// ForCrashes gives a config for inputs that are expected to crash. An executor pays
// for start-up once and leaves it out of the time-out, but here each run has it.
func ForCrashes(config exec.Config) exec.Config {
	config.Timeout += exec.LateLimit
	return config
}

// SetTimeout sets the time that each later run may take.
func (x *Examiner) SetTimeout(timeout time.Duration) { x.config.Timeout = timeout }

// Close frees the examiner's thread and scratch space.
func (x *Examiner) Close() error {
	x.thread.Close()
	if x.checked != nil {
		_ = x.checked.control.Close() // it is only memory
	}
	if x.guest != nil && x.guest.executor != nil {
		_ = x.guest.executor.Close() // it has nothing to save
	}
	return x.launcher.Close()
}

// trial is one run to make.
type trial struct {
	input []byte
	heap  abi.HeapMode
	// guarded has the blocks that a guest's shim is to guard. Unsteered runs the whole of a guest's program.
	guarded   shim.Blocks
	unsteered bool
	// untraceable is set where ptrace is forbidden.
	untraceable bool
	// checked runs the checked build. Quick is as in Options.
	checked, quick bool
	// ctx, if set, ends the run early.
	ctx context.Context
	// forgives counts every fault that the run survives as expected.
	forgives       bool
	stealth        stealth
	stdout, stderr io.Writer
	observer       observer
	panics         *panics.Watcher
	points         []point // beside the examiner's
	// hasty is for a run that confirms nothing, and so need not sit out a server's long waits.
	hasty bool
}

// Examine runs one input.
func (x *Examiner) Examine(input []byte) (Finding, error) { return x.Replay(input, nil, nil) }

// ExamineUntil is Examine that gives up, with ctx's error, as soon as ctx is done.
func (x *Examiner) ExamineUntil(ctx context.Context, input []byte) (Finding, error) {
	ctx, cancel := context.WithCancel(ctx) // which lets go of the processes
	defer cancel()
	defer func(before context.Context) { x.ctx = before }(x.ctx)
	x.ctx = ctx
	found, err := x.Examine(input)
	if ctx.Err() != nil { // a run that was killed proves nothing
		return Finding{}, ctx.Err()
	}
	return found, err
}

// Replay is Examine that also passes the program's output on.
func (x *Examiner) Replay(input []byte, stdout, stderr io.Writer) (Finding, error) {
	before := x.timeouts
	found, err := x.climb(trial{input: input, stdout: stdout, stderr: stderr, quick: x.quick})
	found.CutShort = x.timeouts > before
	return found, err
}
