package triage

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/guest"
	"spotfuzz/internal/triage/shim"
	"spotfuzz/internal/triage/unwind"
)

// emulatedSlowdown allows for QEMU's start, and for its translating all that runs.
const emulatedSlowdown = 10

// emulated is the machine of a program of another processor: plain QEMU on the real kernel.
type emulated struct {
	qemu *emulator.Emulator
	// isa is nil for a processor of which only the signal and the site are learnt.
	isa     *isa.Processor
	modules unwind.Modules
	// Config is for the executor, which is started when first needed. Checks is set if its checked build is to be used.
	config   exec.Config
	executor exec.Executor
	checks   bool
	// image is the program's. Plan is for its shim, and is nil until it is first needed.
	image *elfimage.Image
	plan  func() (shim.Plan, error)
	// loaded has the files that the program loads, once they are needed.
	loaded emulator.Modules
	// hasCalled is set once the shim has called the function in any run.
	hasCalled bool
	// hasUnpacked is set once a packed program's code has been looked for.
	hasUnpacked bool

	// These are of the present run. Watch is nil without isa.
	watch    *guest.Watch
	redirect *rooted.Redirect
	awaiting map[tracer.Task]func()
	called   bool // the shim has called the function
}

func newEmulated(config exec.Config, unchecked bool, modules unwind.Modules) (*emulated, error) {
	qemu, err := emulator.Find(config.Program)
	if err != nil {
		return nil, err
	}
	image, err := elfimage.OpenAny(config.Program.Path)
	if err != nil {
		return nil, err
	}
	order, wordSize := image.Format()
	checks := !unchecked && executors.For(emulating, config).Checks
	modules[shimPath] = shimModule(qemu, image)
	return &emulated{image: image, config: config, checks: checks, qemu: qemu, isa: isa.For(image.Machine(), order, wordSize), modules: modules}, nil
}

// beginEmulated adapts the options of a traced run.
func (x *Examiner) beginEmulated(o *launch.Options, t trial) (done func(), err error) {
	e := x.emulated
	options, done, err := x.addShim(o, t)
	if e.watch, e.awaiting, e.called = nil, map[tracer.Task]func(){}, false; e.isa != nil {
		e.watch, options = guest.NewWatch(e.isa), append(options, guest.Options...)
	}
	*o, e.redirect = e.plain(t.guarded, options...).Traced(*o)
	return done, err
}

// plain has no memory limit for guarded blocks, which take far more.
func (e *emulated) plain(guarded shim.Blocks, options ...string) rooted.Guest {
	g := e.qemu.Plain(options...)
	if guarded.Guard != shim.NoGuard {
		g.MemoryMB = 0
	}
	return g
}

func (e *emulated) processor() *isa.Processor                   { return e.isa }
func (e *emulated) space(task tracer.Task) *unwind.Space        { return e.watch.Space(task, e.modules) }
func (e *emulated) registers(task tracer.Task) isa.Registers    { return e.watch.Registers(task) }
func (e *emulated) onHost(task tracer.Task, addr uint64) uint64 { return e.watch.Base(task) + addr }
func (e *emulated) stackBelow(*fault) uint64                    { return deepestHandler }

// interruption makes QEMU leave its generated code. Later releases catch only the signals that dump core, and keep SIGABRT for themselves.
const interruption = unix.SIGQUIT

func (e *emulated) whenExact(task tracer.Task, f func()) {
	process, _ := task.Process()
	e.awaiting[task] = f
	_ = unix.Tgkill(int(process), int(task), interruption) // it may be gone
}

// inEmulator is called at each system call of a run under QEMU. It reports whether that was only QEMU's word to us.
func (f *follower) inEmulator(task tracer.Task, e *emulated) bool {
	if e.redirect.Syscall(task); e.watch == nil {
		return false
	}
	r := task.Registers()
	e.called = e.called || r.Orig_rax == unix.SYS_CLOSE && int32(r.Rdi) == shim.Called
	e.hasCalled = e.hasCalled || e.called
	event, last := e.watch.Syscall(task, &r), f.faults[task]
	switch {
	case event.Kind == guest.Signalled && event.Signal == interruption && e.awaiting[task] != nil:
		e.awaiting[task]()
		task.Kill()
	case event.Kind == guest.Signalled && f.isNewFault(task, event.Signal):
		next := &fault{machine: e, state: e.registers(task), info: tracer.SignalInfo{Signal: int32(event.Signal)}, entering: true}
		if event.Fault != nil {
			next.info, next.host = event.Fault.Info, event.Fault.Registers
			next.info.Signal = int32(event.Signal)
		} else if !event.Raised {
			next.info.Code = codeGeneralProtection
		}
		f.begin(task, next)
	case last == nil || last.machine != machine(e):
	case event.Kind == guest.Dying: // another of QEMU's threads takes the signal, and this one's end may go unseen
		f.ends(task, syscall.WaitStatus(event.Signal))
		delete(f.faults, task)
	case event.Kind == guest.Signalled:
		last.entering = false // there was no room for a signal frame, or it was ignored
	case event.Kind == guest.Entering && last.entering:
		last.frameAt = event.Frame
	case event.Kind == guest.Entered && last.entering:
		last.entering = false
		last.enter(task, last.frameAt, e.registers(task)[e.isa.PC])
		f.handling(task, last)
	case event.Kind == guest.Returning:
		last.open = last.open && event.Frame != last.frameAt
	case event.Kind == guest.Call && last.open && tracer.Entering(&r) && !last.inHandler(task):
		f.leftHandler(task)
	}
	return event.Kind != guest.Call && event.Kind != guest.Entered
}

func (e *emulated) describe(task tracer.Task, space *unwind.Space, s *scene) {
	c, f, p, top := s.crash, s.fault, e.isa, s.stack.Frames[0]
	if i := slices.IndexFunc(s.stack.Frames, func(f unwind.Frame) bool { return f.Module == shim.Name }); e.called && i > 0 {
		s.stack.Frames, s.stack.Smashed = s.stack.Frames[:i], false // the function's callers have no part in it
	}
	in, text := space.Instruction(top.Site)
	c.processor, c.Registers = p, map[string]Address{}
	for n, name := range p.Names {
		c.Registers[name] = Address(f.state[n])
	}
	pc, _ := p.Split(f.state[p.PC])
	c.Registers[p.Names[p.PC]], c.Instruction = Address(pc), text
	switch isMemory := f.signal() == unix.SIGSEGV || f.signal() == unix.SIGBUS; {
	case f.raised():
		s.skipDivider(p)
	case isMemory && !space.Mappings.At(pc).Exec:
		c.Access, c.Address, c.Instruction = execute, new(Address(f.state[p.PC])), ""
	case isMemory:
		e.describeAccess(task, space, s, in)
	case f.signal() == unix.SIGTRAP && (text == "break 7" || strings.HasPrefix(text, "teq ") && strings.HasSuffix(text, " 7")):
		f.info.Signal, c.Signal = int32(unix.SIGFPE), unix.SignalName(unix.SIGFPE) // as Linux takes this code of a MIPS trap
	case f.signal() != unix.SIGILL:
	case p == isa.ARM64 && authenticates(top.Code()):
		f.state[p.PC] = f.state[p.Link] // it was about to go there
		c.Access, c.Address = execute, new(Address(f.state[p.Link]))
	case (in == nil || in.Flow != isa.Stop) && s.stack.IsCompiled():
		s.unlike = fmt.Sprintf("QEMU lacks the instruction `%s` at %v; --env QEMU_CPU=MODEL chooses another processor, and a later QEMU may have it", text, placeOf(top))
	}
}

// authenticates reports an instruction of AArch64 that checks the signature of a return address: autiasp, autibsp, retaa or retab.
func authenticates(code []byte) bool {
	return slices.ContainsFunc([]string{"\xbf\x23\x03\xd5", "\xff\x23\x03\xd5", "\xff\x0b\x5f\xd6", "\xff\x0f\x5f\xd6"}, func(it string) bool { return bytes.HasPrefix(code, []byte(it)) })
}

// describeAccess reads the generated instruction that faulted, which says the same of any guest's.
// QEMU finds a misaligned address by itself, and then the guest's instruction must tell.
func (e *emulated) describeAccess(task tracer.Task, space *unwind.Space, s *scene, in *isa.Inst) {
	c, f, p, top := s.crash, s.fault, e.isa, s.stack.Frames[0]
	access, known := p.Access(in, &f.state)
	switch {
	case f.host.Rip != 0:
		host := decode(task, f.host.Rip)
		host.describe(c, e.modules.Space(task), f, !top.InRuntime())
		*c.Address = Address(p.Wrap(uint64(*c.Address) - e.watch.Base(task)))
	case known, task == 0 && f.signal() == unix.SIGSEGV: // the executor has given the address
		if !known {
			access.Addr = p.Wrap(f.info.Addr)
		}
		if c.Access, c.Address = read, new(Address(access.Addr)); access.Kind == isa.Store {
			c.Access = write
		}
		if !top.InRuntime() {
			c.Size = uint64(access.Size)
		}
		m := space.Mappings.At(access.Addr)
		if f.signal() == unix.SIGBUS && access.Reg != isa.None && access.Addr%uint64(max(access.Size, 1)) != 0 && m.Read && (m.Write || c.Access == read) {
			s.unlike = fmt.Sprintf("QEMU refuses the misaligned access of `%s` at %v, which Linux would complete", c.Instruction, placeOf(top))
		}
	}
	// Generated code turns the bytes of a big-endian guest round.
	if c.Access == write && c.Size != 0 && (p.Order != isa.AMD64.Order || f.host.Rip == 0) {
		if c.Value = nil; known && int(access.Reg) < len(p.Names) {
			c.Value = new(Address(access.Value))
		}
	}
	s.constantAddress = c.Address != nil && *c.Address < nullRange && top.HasConstantAddress()
}

// skipDivider passes over the stub by which ARM's routines for division raise SIGFPE: a push, a move and the call.
func (s *scene) skipDivider(p *isa.Processor) {
	const deepest, stubSize = 5, 12
	if p != isa.ARM || s.fault.signal() != unix.SIGFPE {
		return
	}
	frames := s.stack.Frames
	for i := 1; i < min(deepest, len(frames)-1); i++ {
		if frames[i].PC-frames[i].Start <= stubSize {
			s.stack.Frames, s.fault.info.Code = frames[i+1:], codeGeneralProtection
			return
		}
	}
}

// told has what the user has been told of QEMU's differences.
var told sync.Map

func tellUnlike(text string) {
	if _, before := told.LoadOrStore(text, true); !before {
		launch.Warn(text + "; runs that end there are no bugs")
	}
}
