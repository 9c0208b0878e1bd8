package evidence

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/run/tracer"
)

// run is one run of a study.
type run struct {
	*Study
	*tracing
	input   []byte
	compare bool // the baseline is done
	// entry is the address of the study's Function, and back is where it returns to.
	entry, back uint64

	// image is the program's, and inHelper has the tasks that are known to run another or not, once any has been executed.
	image    string
	inHelper map[tracer.Task]bool
	// helperRead says that a helper has read the input.
	helperRead bool

	regions []*region
	opened  map[tracer.Task]string // the last path that each thread opened
	opening map[tracer.Task]string // the file that called dlopen or dlclose, while the call lasts
	exiting map[tracer.Task]bool
	returns map[uint64]bool // where such calls return to
}

func (s *Study) run(input []byte, compare bool) error {
	r := &run{
		Study: s, tracing: new(tracing), input: input, compare: compare, returns: map[uint64]bool{}, inHelper: map[tracer.Task]bool{},
		opened: map[tracer.Task]string{}, opening: map[tracer.Task]string{}, exiting: map[tracer.Task]bool{},
	}
	if s.Function != nil {
		input = s.Function.StartInput
	}
	err := r.trace(s.program, input, r)
	s.UsesTLS = s.UsesTLS || r.secured.Load()
	return err
}

func (r *run) started(root tracer.Task) {
	r.image = imageOf(root)
	r.noteKernelsMappings(root)
}

func (r *run) returned(task tracer.Task, regs tracer.Registers) {
	switch {
	case r.isInHelper(task):
		r.returnedInHelper(task, regs)
	case regs.Orig_rax == unix.SYS_OPEN:
		r.opened[task] = task.Path(regs.Rdi)
	case regs.Orig_rax == unix.SYS_OPENAT:
		r.opened[task] = task.Path(regs.Rsi)
	case mapsFile(regs) && regs.Rdx&unix.PROT_EXEC != 0:
		r.noteCode(task, regs)
	case !r.read && r.Function == nil && r.readsInput(task, regs):
		r.beginWatch(task)
	}
}

func (r *run) beginWatch(task tracer.Task) {
	r.ReadsInput = true
	r.plantAll(task)
	r.plantReturns(task)
}

// noteCode takes note of a file that has just been mapped as code.
func (r *run) noteCode(task tracer.Task, regs tracer.Registers) {
	real, opened := task.Proc().Descriptor(regs.R8), r.opened[task]
	if !filepath.IsAbs(opened) {
		opened = task.Proc().Link("cwd") + "/" + opened
	}
	if !paths.Same(opened, real) {
		opened = real
	}
	// What the program unpacks into its scratch space is gone by the next run.
	lib, first := r.file(real, paths.ResolveFolder(opened), !strings.HasPrefix(real, r.launcher.Scratch()))
	if first {
		lib.OpenedBy = r.opening[task]
	}
	r.addRegion(task, &region{lib: lib, start: regs.Rax, end: regs.Rax + regs.Rsi, offset: regs.R9})
}

// noteKernelsMappings takes note of the program and its loader, which for musl is the C library too.
func (r *run) noteKernelsMappings(task tracer.Task) {
	for _, m := range task.Mappings() {
		if m.Exec && filepath.IsAbs(m.Path) {
			lib, _ := r.file(m.Path, m.Path, !paths.Same(m.Path, r.program.Path))
			r.addRegion(task, &region{lib: lib, start: m.Start, end: m.End, offset: m.Offset})
		}
	}
}
