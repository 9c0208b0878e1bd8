package triage

import (
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/internal/triage/unwind"
)

// How a finding of the checked build was confirmed.
const (
	byGuardPages = "guard pages, on the original program"
	byRepeating  = "repeating it on the checked build"
	bySimulation = "the simulated kernel alone"
	byFills      = "another path when fresh memory holds other bytes"
	unconfirmed  = "nothing: a second run on the checked build differed"
)

// checkedBuild is what the examiner needs to run a target's checked build.
type checkedBuild struct {
	manifest *target.Manifest
	points   []point
	names    []string           // of the modules, as frames have them
	control  *heapcheck.Control // made at the first run
	// constants caches comparedWith for each site that has read uninitialised memory.
	constants map[uint32][]uint64
	// walkers has the sites that are known to read stacks as a whole.
	walkers map[uint32]bool
	// cleared has the last run's reads of uninitialised memory that proved not to matter. A later rung need not try the same again.
	cleared []uint32
	// hasCrashed is set if the present input has ended the build, be it with no error of the heap.
	hasCrashed bool
	// spared is for the runs that look behind an ignored bug.
	spared []uint32
	// code has each module's, once it is needed.
	code []*moduleCode
	// err is the first failure to read the build's files. Runs find nothing from then on, and examine returns it.
	err error
}

// findChecked returns nil unless the manifest has a checked build of the program as it is now.
func findChecked(manifest *target.Manifest, program string) *checkedBuild {
	if !manifest.Checked || manifest.Runtime != inject.ID() || manifest.Modules[0].Path != program || manifest.Damaged() != "" {
		return nil
	}
	for _, module := range manifest.Modules {
		if sum, _ := launch.Sum(module.Path); sum != module.SHA256 {
			return nil
		}
	}
	return &checkedBuild{manifest: manifest, constants: map[uint32][]uint64{}, walkers: map[uint32]bool{}, code: make([]*moduleCode, len(manifest.Modules))}
}

// openChecked prepares for the first run, and teaches the unwinder the build's files.
func (x *Examiner) openChecked() (err error) {
	b := x.checked
	for i, module := range b.manifest.Modules {
		path, err := filepath.EvalSymlinks(b.manifest.File(abi.Checked, i))
		if err != nil {
			return err
		}
		image, openErr := elfimage.Open(path)
		returns, readErr := b.manifest.Returns(i)
		if err := errors.Join(openErr, readErr); err != nil {
			return err
		}
		x.modules[path] = unwind.NewCopy(module.Path, image, returns.Original)
		b.names = append(b.names, x.modules[path].Name)
		for _, p := range x.points {
			if p.path != module.Path {
				continue
			}
			table, err := b.manifest.Table(i)
			if err != nil {
				return err
			}
			block, _ := table.BlockAt(image.Base() + p.offset) // the point was found in this table
			b.points = append(b.points, point{path, table.Blocks[block].Checked - image.Base(), p.role, false})
		}
	}
	b.control, err = heapcheck.NewControl(int(b.manifest.MapSize()))
	return err
}

// checkedRun is what one run on the checked build showed.
type checkedRun struct {
	exec.Result
	// crash is the first error, or the read that the run was asked to stop at.
	crash  *Crash
	report abi.CheckReport
	// fresh has the sites that read memory which was never written.
	fresh []uint32
	edges []byte
	// overread is set if the crash is a read of a canary.
	overread *overread
}

// An inquiry runs one input on the checked build, as often as it takes to judge it.
type inquiry struct {
	*Examiner
	input []byte
	// first is the run with the usual settings. It is made when it is first asked for.
	first func() *checkedRun
}

// settings changes what the checked build does in one run.
type settings func(*abi.CheckControl)

func asUsual(*abi.CheckControl) {}

// watching asks for the stacks of the block that a report names.
func watching(r *abi.CheckReport) settings {
	return func(c *abi.CheckControl) { c.WatchSerial, c.WatchSize = r.Serial, r.Size }
}

func (x *Examiner) inquire(input []byte) *inquiry {
	q := &inquiry{Examiner: x, input: input}
	q.first = sync.OnceValue(func() *checkedRun {
		run := q.runChecked(asUsual)
		x.checked.hasCrashed = x.checked.hasCrashed || run.Status == exec.Crashed
		return run
	})
	return q
}

// runChecked repeats a run that has stopped at a harmless scan of the stack, with that site silenced.
func (q *inquiry) runChecked(set settings) *checkedRun {
	for {
		run := q.observeChecked(set, observer{})
		if run.overread == nil || !q.walksStack(set, run) || q.ctx.Err() != nil {
			return run
		}
		q.checked.walkers[run.report.Site] = true
	}
}

// observeChecked is one run, with one more observer.
func (q *inquiry) observeChecked(set settings, also observer) *checkedRun {
	b, run := q.checked, new(checkedRun)
	if b.control == nil && b.err == nil {
		b.err = q.openChecked()
	}
	if b.control == nil {
		return run
	}
	control := b.control
	control.Reset()
	control.Traced = 1
	copy(control.Spared[:], b.spared)
	set(control.CheckControl)
	for site := range b.walkers {
		control.Quiet(site)
	}
	var stacks stacks
	history := map[uint32]blockHistory{}
	// Where ptrace is forbidden this run fails, and so finds nothing. The original's own run says if more is wrong.
	found, _ := q.run(trial{input: q.input, checked: true, observer: also.and(observer{born: stacks.add, trap: func(task tracer.Task) bool {
		report := control.Report
		control.Report.Event = abi.EventNone
		if report.Event == abi.EventNone || run.crash != nil && (report.Event != abi.EventFrameOverrun || control.Ruling == abi.RulingOverrun) {
			return report.Event != abi.EventNone
		}
		space := q.modules.Space(task)
		if report.Event == abi.EventFrameOverrun {
			var read *overread
			if control.Ruling, read = b.ruleOnCanary(space, &report, &stacks); control.Ruling != abi.RulingOverrun || run.crash != nil {
				return true
			}
			run.overread = read
		}
		if run.crash, run.report = onEvent(space, &report, history), report; run.crash != nil {
			run.crash.spare, run.crash.checkSite = spareKey(run.crash, &report), report.Site
		}
		return true
	}})})
	run.Result, run.fresh, run.edges = found.Result, control.FreshSites(), slices.Clone(control.Counters)
	return run
}
