package triage

import (
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/internal/triage/unwind"
)

// How a finding of the checked build was borne out.
const (
	byGuardPages = "guard pages, on the original program"
	byRepeating  = "repeating it on the checked build"
	byFills      = "another path when fresh memory holds other bytes"
	unconfirmed  = "nothing: a second run on the checked build differed"
)

// checkedBuild is what the examiner needs to run a target's checked build.
type checkedBuild struct {
	manifest *target.Manifest
	points   []point
	names    []string           // of the modules, as frames have them
	control  *heapcheck.Control // made at the first run
	// constants remembers comparedWith for each site that has read fresh memory.
	constants map[uint32][]uint64
	// walkers has the sites that are known to read stacks as a whole.
	walkers map[uint32]bool
	// spared is for the runs that look behind an ignored bug.
	spared []uint32
	// code has each module's, once it is needed.
	code []*moduleCode
}

// findChecked returns nil unless the target folder has a checked build of the program as it is now.
func findChecked(config exec.Config) *checkedBuild {
	manifest, err := target.Open(config.TargetDir)
	if err != nil || !manifest.Checked || manifest.Runtime != inject.ID() || manifest.Modules[0].Path != config.Program.Path || manifest.Damaged() != "" {
		return nil
	}
	for _, module := range manifest.Modules {
		if sum, _ := hashFile(module.Path); sum != module.SHA256 {
			return nil
		}
	}
	return &checkedBuild{manifest: manifest, constants: map[uint32][]uint64{}, walkers: map[uint32]bool{}, code: make([]*moduleCode, len(manifest.Modules))}
}

// openChecked prepares for the first run, and teaches the unwinder the build's files.
func (x *Examiner) openChecked() (err error) {
	b := x.checked
	if b.control != nil {
		return nil
	}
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
			b.points = append(b.points, point{path, table.Blocks[block].Checked - image.Base(), p.role})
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

// runChecked runs an input with the settings that set makes.
func (x *Examiner) runChecked(input []byte, set func(*abi.CheckControl)) (checkedRun, error) {
	for {
		run, err := x.observeChecked(input, set, observer{})
		if err != nil || run.overread == nil {
			return run, err
		}
		walks, err := x.walksStack(input, set, &run)
		if err != nil || !walks {
			return run, err
		}
		x.checked.walkers[run.report.Site] = true
	}
}

// observeChecked is one run, with one more observer.
func (x *Examiner) observeChecked(input []byte, set func(*abi.CheckControl), also observer) (run checkedRun, err error) {
	if err := x.openChecked(); err != nil {
		return run, err
	}
	control := x.checked.control
	control.Reset()
	control.Traced = 1
	copy(control.Spared[:], x.checked.spared)
	set(control.CheckControl)
	for site := range x.checked.walkers {
		control.Quiet(site)
	}
	var stacks stacks
	history := map[uint32]*blockHistory{}
	// Where ptrace is forbidden this run fails, and so finds nothing. The original's own run says if more is wrong.
	found, _ := x.run(trial{input: input, checked: true, observer: also.and(observer{born: stacks.add, trap: func(task tracer.Task) bool {
		report := control.Report
		control.Report.Event = abi.EventNone
		if report.Event == abi.EventNone || run.crash != nil && (report.Event != abi.EventFrameOverrun || control.Ruling == abi.RulingOverrun) {
			return report.Event != abi.EventNone
		}
		space := x.modules.Space(task)
		if report.Event == abi.EventFrameOverrun {
			var read *overread
			if control.Ruling, read = x.ruleOnCanary(space, &report, &stacks); control.Ruling != abi.RulingOverrun || run.crash != nil {
				return true
			}
			run.overread = read
		}
		run.crash, run.report = x.onEvent(space, &report, history), report
		if run.crash != nil {
			run.crash.spare, run.crash.checkSite = spareKey(run.crash, &report), report.Site
		}
		return true
	}})})
	run.Result, run.fresh, run.edges = found.Result, control.FreshSites(), slices.Clone(control.Counters)
	return run, x.ctx.Err()
}

func asUsual(*abi.CheckControl) {}

// watching asks for the stacks of the block that a report names.
func watching(r *abi.CheckReport) func(*abi.CheckControl) {
	return func(c *abi.CheckControl) { c.WatchSerial, c.WatchSize = r.Serial, r.Size }
}

// check judges a run on the checked build. Its finding has an error that the
// original lives through or dies of only later, or else just the run's status.
func (x *Examiner) check(t trial, first checkedRun, originalCrashed bool) (_ Finding, err error) {
	crash := first.crash
	if !originalCrashed && len(first.fresh) > 0 && first.Status != exec.TimedOut {
		cause, err := x.findUninitialised(t.input, first)
		if err != nil {
			return Finding{}, err
		}
		if cause != nil {
			return crashed(cause), nil
		}
	}
	if crash == nil {
		return Finding{Result: first.Result}, nil
	}
	if !t.quick {
		crash, err = x.repeat(t.input, first)
	}
	// Small blocks lie close, so a far overflow can pass for an error on the next one.
	// And damage that free finds was done by code that is not checked.
	doubtful := first.report.Event == abi.EventUnderflow || first.report.Event == abi.EventUseAfterFree || first.report.Access == 0 && crash.accessText() != ""
	if err == nil && crash.Heap != nil && x.guardable && (doubtful || !t.quick) {
		crash, err = x.compareGuarded(t.input, crash)
	}
	return crashed(crash), err
}

func crashed(c *Crash) Finding {
	return Finding{Result: exec.Result{Status: exec.Crashed, Signal: unix.SIGABRT}, Crash: c}
}

// repeat runs an input again, which also gives the block's stacks.
func (x *Examiner) repeat(input []byte, first checkedRun) (*Crash, error) {
	second, err := x.runChecked(input, watching(&first.report))
	if second.crash == nil || second.crash.ID != first.crash.ID {
		first.crash.Confirmed = unconfirmed
		return first.crash, err
	}
	second.crash.Confirmed = byRepeating
	return second.crash, err
}

// compareGuarded tries the original under guard pages, which leave no doubt about
// the block. Where they see the error too, it returns the better of the two accounts.
func (x *Examiner) compareGuarded(input []byte, crash *Crash) (*Crash, error) {
	guarded, err := x.runGuarded(trial{input: input})
	g := guarded.Crash
	if g == nil || g.Heap == nil {
		return crash, err
	}
	sameBlock := g.Heap.Size == crash.Heap.Size && g.Heap.Misuse == crash.Heap.Misuse
	switch {
	case crash.Access == "" && crash.accessText() != "", g.Site == crash.Site && !sameBlock:
		crash = g
	case !sameBlock:
		return crash, nil
	case len(crash.Heap.Allocated) == 0: // threads took their blocks in another order
		crash.Heap = g.Heap
	}
	crash.Confirmed, crash.heapMode, crash.checked = byGuardPages, g.heapMode, true
	return crash, nil
}
