package forkserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/kernel"
	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// agent is our side of the memory shared with the simulated kernel.
type agent struct {
	segment segment
	shared  *abi.Shared
	setup   abi.Setup // the program can spoil shared's
	form    input.Form
	encoder messages.Encoder         // for a form that is a list
	code    func(input.Input) []byte // as in a Delivery
	// command is nil unless each run has its own.
	command *command
	windows []abi.Span // the parts of the map that have counters
	// programs has the paths of each covered program and of its build, the fuzzed one first.
	programs []string
	// first is the stored input with which the program reached setup.Entry.
	first []byte
	// preloaded lists the libraries that we have the program load.
	preloaded []string
	// keepsPages is set for the fast build, which will need a long input's pages again at once.
	keepsPages bool
	// tls is nil until the program has needed it. tlsFailure is that of the last call, if any.
	tls        *tlspeer.Simulated
	tlsFailure error
}

const sharedSize = int(unsafe.Sizeof(abi.Shared{}))

// putPaths stores a list of paths, each ending in a NUL, and reports whether they fit.
func putPaths(to []byte, paths []string) bool {
	var list string
	for _, path := range paths {
		list += path + "\x00"
	}
	return copy(to[:len(to)-1], list) == len(list)
}

// share gives the server an agent. windows are the parts of the map that the modules count in.
func (s *server) share(setup abi.Setup, programs []string, windows []abi.Span) error {
	blob, err := inject.Load(kernel.ELF)
	if err != nil {
		return err
	}
	segment, err := newSegment(sharedSize + s.edges)
	if err != nil {
		return err
	}
	shared := (*abi.Shared)(unsafe.Pointer(&segment.mem[0]))
	copy(shared.Agent[:len(blob.Text)], blob.Text)
	copy(shared.InputPath[:len(shared.InputPath)-1], s.launcher.InputPath())
	copy(shared.ScratchPath[:len(shared.ScratchPath)-1], s.launcher.Scratch())
	if s.program.Sysroot != "" && emulator.Foreign(s.program.Path) {
		copy(shared.Sysroot[:len(shared.Sysroot)-1], s.program.Sysroot)
	}
	if !putPaths(shared.Programs[:], programs) {
		return errors.Join(fmt.Errorf("the paths of the covered programs are over the limit of %d bytes in all", len(shared.Programs)-1), segment.close())
	}
	if !putPaths(shared.RealFolders[:], s.program.AllowWrite) {
		return errors.Join(fmt.Errorf("the paths given to --allow-write are over the limit of %d bytes in all", len(shared.RealFolders)-1), segment.close())
	}
	named := s.launcher.Delivery.Form.Files
	if s.launcher.Delivery.Code != nil {
		named = []string{abi.CallsFile}
	}
	putPaths(shared.Files.Named[:], named) // there is room for abi.MaxNamedFiles
	if s.launcher.Delivery.Form.Beside {
		shared.Files.Beside = 1
		copy(shared.Files.Stem[:len(shared.Files.Stem)-1], s.launcher.Delivery.Stem)
	}
	var mounts []string
	for _, m := range s.launcher.ReadOnlyMounts() {
		mounts = append(mounts, string(rune(m.Kind))+strings.TrimSuffix(m.Path, "/"))
	}
	if !putPaths(shared.Mounts[:], mounts) {
		clear(shared.Mounts[:]) // with a part of the list, writes that should succeed might fail
	}
	first := max(s.edges-s.launcher.Delivery.Counters, 0)
	windows = append(windows, s.launcher.Delivery.Simulate(shared, s.launcher.Scratch(), uint32(first))...)
	setup.Windows = uint32(copy(shared.Window[:], windows))
	setup.AgentText = uint32(len(blob.Text))
	setup.AgentSize = uint32(blob.BSSOffset + blob.BSSSize)
	setup.AgentEntry = uint32(blob.Symbols["serve_plainly"])
	setup.Segments = [2]int32{int32(s.segment.id), int32(segment.id)}
	s.agent = &agent{segment: segment, shared: shared, setup: setup, form: s.launcher.Delivery.Form, programs: programs, windows: windows}
	s.agent.encoder.Scratch, s.agent.code = s.launcher.Scratch(), s.launcher.Delivery.Code
	if setup.Start == abi.StartWhenLoaded {
		s.agent.command = &command{launcher: s.launcher}
	}
	s.options.Env = []string{s.segment.setting(abi.MapEnv), segment.setting(abi.SharedEnv)}
	return nil
}

// restart comes before each start of the program.
func (a *agent) restart(in input.Input) {
	a.shared.Setup = a.setup
	a.shared.Notes.SpinCount, a.shared.Notes.SiteCount, a.shared.Notes.HasFrozen = 0, 0, 0
	a.shared.Notes.Translations = abi.Translations{}
	a.load([]input.Input{in})
}

const _ = uint(abi.MaxRecords - input.MaxOverhead) // the longest input fits

// batchRoom is the part of the shared inputs that batches use. Only a long input goes beyond it.
const batchRoom = 2 * input.UsualSize

// load copies some inputs to the agent, and returns how many. The first must be within input.MaxSize.
func (a *agent) load(inputs []input.Input) int {
	loaded := a.shared.Inputs[:0]
	for i, in := range inputs {
		offset, extras := len(loaded), a.form.CountExtras(in)
		if i == abi.MaxBatch || i > 0 && offset+a.form.Size(in) > batchRoom {
			return i
		}
		loaded = a.appendExtras(a.command.appendRecords(loaded, in), in, extras)
		a.shared.ExtrasSize[i] = uint32(len(loaded) - offset)
		if a.command != nil && !a.form.List {
			loaded = append(loaded, a.command.launcher.Delivery.Contents(in)...)
		} else {
			if a.form.List {
				loaded = a.encoder.Append(loaded, in.Parts[extras:])
			} else {
				loaded = a.form.AppendPlain(loaded, in.Parts[extras:])
			}
		}
		a.shared.Batch[i] = abi.Span{Offset: uint32(offset), Size: uint32(len(loaded) - offset)}
	}
	return len(inputs)
}

// appendExtras appends the records of so many parts. Those of a library's calls become one.
func (a *agent) appendExtras(dst []byte, in input.Input, count int) []byte {
	if a.code == nil {
		return input.AppendRecords(dst, in.Parts[:count])
	}
	return input.AppendRecords(input.AppendRecords(dst, []input.Part{{Kind: abi.CallsRecord, Data: a.code(in)}}), in.Parts[in.Commands():count])
}

// shed frees the pages that a long input has filled, after its run.
func (a *agent) shed() {
	if a.shared.Batch[0].Size > batchRoom && !a.keepsPages {
		_ = unix.Madvise(a.shared.Inputs[batchRoom:], unix.MADV_REMOVE) // it only saves memory
	}
}

// detail is what the Stop of a loaded input says of it, such as the system call that stopped it.
func (a *agent) detail(index int) int { return int(a.shared.Outcomes[index].Status) }

// forget drops what earlier runs have noted of the things that are wanted of the next.
func (a *agent) forget(want exec.Want) {
	if want&exec.Replies != 0 {
		a.shared.Transcripts[0].Size, a.shared.Transcripts[1].Size = 0, 0
	}
	if want&exec.Failable != 0 {
		a.shared.Failable.Count = 0
	}
	if want&exec.Calls != 0 {
		clear(a.shared.Notes.Kinds[:])
	}
	if want&exec.Passes != 0 {
		a.shared.Passes.Count = 0
	}
	if want&exec.Misses != 0 {
		a.shared.Misses = abi.Misses{Wanted: 1}
	}
	if want&exec.Outputs != 0 {
		a.shared.Outputs.Wanted, a.shared.Outputs.Sizes = 1, [abi.Streams]uint64{}
	}
	if want&exec.Sinks != 0 {
		a.shared.Sinks.Wanted, a.shared.Sinks.Touched, a.shared.Sinks.Size = 1, abi.MarkerUntouched, 0
	}
	if want&exec.Usage != 0 {
		a.shared.Notes.MostMapped = 0
	}
}

// tell adds what has been noted of them since.
func (a *agent) tell(want exec.Want, response *exec.Response) {
	if want&exec.Replies != 0 {
		kept := &a.shared.Transcripts[0]
		if kept.Size == 0 { // no fork has had to repeat the worker's run
			kept = &a.shared.Transcripts[1]
		}
		response.Transcript = messages.ReadTranscript(kept.Text[:min(int(kept.Size), len(kept.Text))], a.encoder.Scratch) // the program can spoil the size
	}
	if passed := &a.shared.Failable; want&exec.Failable != 0 {
		response.Failable = passed.Calls[:min(passed.Count, uint64(len(passed.Calls)))]
	}
	if want&exec.Calls != 0 {
		response.Calls = a.shared.Notes.Kinds
	}
	if want&exec.Passes != 0 {
		response.Logged = a.shared.Passes.List[:min(a.shared.Passes.Count, abi.MaxPasses)]
	}
	if kept := &a.shared.Outputs; want&exec.Outputs != 0 {
		kept.Wanted = 0
		for i, size := range kept.Sizes {
			if size <= uint64(len(kept.Data[i])) {
				response.Outputs[i] = slices.Clone(kept.Data[i][:size])
			}
		}
	}
	if want&exec.Sinks != 0 {
		response.Used = a.takeSinks()
	}
	if want&exec.Usage != 0 {
		response.Memory = a.shared.Notes.MostMapped
	}
}

// takeMisses ends the listing of them. Only the simulated kernel lists any.
func (a *agent) takeMisses(simulated bool) []string {
	if a.shared.Misses.Wanted = 0; !simulated {
		return nil
	}
	names := []string{}
	for _, text := range a.shared.Misses.Names {
		if name := unix.ByteSliceToString(text[:]); input.IsFileName(name) { // the program can spoil them
			names = append(names, name)
		}
	}
	return names
}

// takeFault returns the last instruction that has faulted since it was last called, or 0.
func (a *agent) takeFault() (addr uint64) {
	addr, a.shared.Notes.FaultAt = a.shared.Notes.FaultAt, 0
	return addr
}

// childsCrash returns a signal that has ended more of a real run's processes than it does by design, or 0.
func (a *agent) childsCrash() syscall.Signal {
	for signal, count := range a.shared.Notes.Deaths {
		if count > a.setup.ExpectedDeaths[signal] {
			return syscall.Signal(signal)
		}
	}
	return 0
}

func (a *agent) close() error {
	if a == nil {
		return nil
	}
	return a.segment.close()
}
