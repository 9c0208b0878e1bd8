package triage

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/triage/shim"
	"spotfuzz/internal/triage/unwind"
)

// Plain QEMU can neither call a guest's function nor check its heap. A shim inside the guest does both.

// shimPath is how a guest's mappings name it.
const shimPath = "/memfd:" + shim.Name + " (deleted)"

// shimmed is what it takes to run a guest with its shim.
type shimmed struct {
	shim []byte
	// program, if set, runs in the original's place: a library's host, or a static program that the shim loads.
	program []byte
	// preloads is the list for a program that has a loader.
	preloads string
}

// options are QEMU's.
func (s shimmed) options() []string {
	if s.preloads == "" {
		return nil
	}
	return []string{"-E", "LD_PRELOAD=" + s.preloads}
}

// shimModule returns nil for a processor that has no shim.
func shimModule(qemu *emulator.Emulator, program *elfimage.Image) *unwind.Module {
	file, _ := shim.File(qemu.Name(), program, shim.Plan{})
	if image, err := elfimage.ParseAny(file); err == nil {
		return unwind.NewModule(shim.Name, image)
	}
	return nil
}

// guestModules runs the program as it is, to see which files it loads.
func (x *Examiner) guestModules() (_ emulator.Modules, err error) {
	if x.guest.loaded != nil {
		return x.guest.loaded, nil
	}
	var files []string
	_, _ = x.runTraced(trial{input: x.config.StartInput, unsteered: true, observer: x.listFiles(&files)}) // without the run, the program alone is known
	x.guest.loaded, err = x.guest.qemu.ReadModules(files)
	return x.guest.loaded, err
}

// realName is that of the program's file, after links.
func (x *Examiner) realName() string {
	real, _ := filepath.EvalSymlinks(x.config.Program.Path) // it has been read
	return filepath.Base(real)
}

func (x *Examiner) planShim() (plan shim.Plan, err error) {
	e, c := x.emulated, x.config
	isStatic := e.image.IsStatic() && !e.qemu.IsLibrary()
	if !isStatic && c.Function == "" {
		return plan, nil
	}
	modules, err := x.guestModules()
	if err != nil {
		return plan, err
	}
	placeOf := func(l emulator.Location) uint64 {
		if isStatic {
			return l.Addr - e.image.Header.Entry
		}
		return l.Place
	}
	switch {
	case e.qemu.IsLibrary():
		plan.HostEntry, plan.LibcStart = emulator.HostEntry, modules.LibcStart()
	case e.image.Packing() != "":
		return plan, errors.New("the program is packed")
	case isStatic:
		plan.IsStatic = 1
		for i, name := range shim.Allocator {
			if found, err := modules.Find(name); err == nil {
				plan.Allocator[i] = placeOf(found)
			}
		}
	}
	if c.Function == "" {
		return plan, nil
	}
	found, err := modules.Find(c.Function)
	if err == nil {
		plan.Function, plan.DataArg, plan.SizeArg = placeOf(found), uint64(cmp.Or(c.DataArg, 1)), uint64(cmp.Or(c.SizeArg, 2))
		copy(plan.Code[:], found.Code())
	}
	return plan, err
}

// shimFor fails if the program can have none.
func (x *Examiner) shimFor(guarded shim.Blocks) (s shimmed, err error) {
	e := x.emulated
	if e.plan == nil {
		e.plan = sync.OnceValues(x.planShim)
	}
	plan, err := e.plan()
	if plan.Blocks = guarded; err == nil {
		s.shim, err = shim.File(e.qemu.Name(), e.image, plan)
	}
	switch {
	case err != nil:
		return s, err
	case plan.IsStatic != 0:
		s.program, err = shim.Adopt(e.image)
		return s, err
	case e.qemu.IsLibrary():
		s.program, err = e.qemu.Host(true)
	}
	s.preloads = strings.TrimSuffix(shim.Path+":"+launch.Setting(x.config.Program, "LD_PRELOAD"), ":")
	return s, err
}

// addShim gives a run its shim if it needs one, and returns QEMU's options for that.
func (x *Examiner) addShim(o *launch.Options, t trial) (options []string, done func(), err error) {
	var s shimmed
	files := map[int][]byte{}
	switch d := x.launcher.Delivery; {
	case t.unsteered && x.emulated.qemu.IsLibrary():
		s.program, err = x.emulated.qemu.Host(true)
	case !t.unsteered && (x.config.Function != "" || t.guarded.Guard != shim.NoGuard):
		s, err = x.shimFor(t.guarded)
		files[shim.FD], files[shim.InputFD] = s.shim, d.Contents(d.Parse(t.input))
	}
	var opened []*os.File
	done = func() {
		for _, file := range opened {
			_ = file.Close() // it is only memory
		}
	}
	for fd, data := range files {
		if err == nil {
			o.Files[fd], err = launch.SealedFile(shim.Name, data)
			opened = append(opened, o.Files[fd])
		}
	}
	if err == nil && s.program != nil { // it keeps the original's name, which a bug's id has
		if o.File = filepath.Join(x.launcher.Keep("shimmed"), x.realName()); x.emulated.qemu.IsLibrary() {
			o.File += "-host"
		}
		if _, missing := os.Stat(o.File); missing != nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(o.File), 0o755), os.WriteFile(o.File, s.program, 0o755))
		}
	}
	if err != nil {
		done()
	}
	return s.options(), done, err
}

// runSteered serves --function and --exit. Only the executor can end a run at a place, so plain QEMU gets the runs that crash before it.
func (x *Examiner) runSteered(t trial) (found Finding, err error) {
	if x.config.Exit != "" {
		if found, err = x.runSimulated(t.input, abi.Fast, ""); err != nil || found.Crash == nil {
			return found, err
		}
	}
	if x.config.Function == "" {
		return x.runOriginal(t)
	}
	if _, err := x.shimFor(shim.Blocks{}); err == nil {
		if found, err := x.runOriginal(t); err == nil && x.emulated.called {
			return found, nil
		}
	}
	return x.runOnlySimulated(t.input)
}

// guards has those that may show each misuse, the surest first.
var guards = map[string][]shim.Guard{
	overflow: {shim.Tight, shim.Aligned, shim.Canary}, underflow: {shim.Before}, useAfterFree: {shim.Before}, doubleFree: {shim.Before},
}

// confirmGuarded looks for a heap error of the checked build's under plain QEMU, and reports whether it shows there.
func (x *Examiner) confirmGuarded(input []byte, c *Crash) bool {
	for _, guard := range guards[c.Heap.Misuse] {
		guarded := shim.Blocks{Guard: guard, Size: c.Heap.Size}
		if _, err := x.shimFor(guarded); err != nil {
			return false
		}
		found, _ := x.run(trial{input: input, guarded: guarded}) // a run that fails confirms nothing, and one under steer tells only a signal
		if g := found.Crash; g != nil && (g.ID == c.ID || strings.HasPrefix(g.Message, shim.Report) || x.needsTracer(input)) {
			c.Confirmed, c.guarded = byGuardPages, guarded
			return true
		}
	}
	return false
}
