package forkserver

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"spotfuzz/exec"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// StartEmulated starts one build of the original program, under QEMU on the simulated kernel.
func StartEmulated(cfg exec.Config, build abi.Build) (exec.Executor, error) {
	qemu, err := emulator.Find(cfg.Program)
	if err != nil {
		return nil, err
	}
	if p := cfg.Program; p.HeapCheck && emulator.Foreign(p.Path) {
		return nil, fmt.Errorf("--heap-check cannot be used with %s: its malloc cannot be found", p.Path)
	}
	if qemu.IsLibrary() && cfg.Function == "" {
		return nil, fmt.Errorf("%s is a library; name one of its functions with --function", cfg.Program.Path)
	}
	s, err := serveGuest(cfg, qemu, build)
	if err != nil {
		return nil, err
	}
	if err := s.addHooks(cfg, qemu); err != nil {
		return nil, errors.Join(err, s.close())
	}
	if build == abi.Timed {
		return timer{s.executor(true)}, nil
	}
	return s.launch(faultTeller{s.executor(true)})
}

func serveGuest(cfg exec.Config, qemu *emulator.Emulator, build abi.Build) (*server, error) {
	command := qemu.Command()
	sub := subject{
		build: build, launched: emulator.Program(cfg.Program), programs: []string{command[0], command[0]},
		windows: []abi.Span{{Size: abi.GuestEdges}}, mapSize: abi.GuestEdges,
	}
	var err error
	if sub.setup, err = newSetup(cfg); err != nil {
		return nil, err
	}
	if sub.setup.GuestKernel = abi.GuestSimulated; cfg.Shortcuts && build == abi.Fast && emulator.HasShortcuts(cfg.Program.Path) {
		sub.setup.Shortcuts = 1
	}
	var options []string
	if cfg.Function != "" {
		options, sub.reserved = []string{"-s", strconv.Itoa(abi.GuestStack + abi.GuestInputRoom)}, abi.GuestInputRoom
	}
	s, err := sub.serve(cfg)
	if err != nil {
		return nil, err
	}
	s.agent.shared.Guest = qemu.Guest(build, options...)
	if s.guest = (&guest{qemu: qemu}); emulator.Foreign(cfg.Program.Path) {
		s.guest.plain = new(qemu.Plain())
	}
	command[0] = launch.DescriptorPath(abi.AgentFD)
	s.options.Wrapper = append(command, options...)
	if qemu.IsLibrary() {
		s.options.File = s.launcher.Keep("host")
		if err := qemu.WriteHost(s.options.File); err != nil {
			return nil, errors.Join(err, s.close())
		}
	}
	return s, nil
}

// addHooks tells the kernel where runs start and end, and where the checked build finds the C library's functions.
func (s *server) addHooks(cfg exec.Config, qemu *emulator.Emulator) error {
	g := &s.agent.shared.Guest
	// An x86-64 program's crashes are confirmed without QEMU, where its calls would have other names.
	fails := s.agent.form.Takes(input.Fault) && emulator.Foreign(cfg.Program.Path)
	if g.Build != abi.Checked && !cfg.HasPoints() && !fails {
		return nil
	}
	modules, err := qemu.ReadModules(s.loadedFiles())
	if err != nil {
		return err
	}
	noted, maps := &s.agent.shared.GuestFault, s.mappings()
	modules.Loaded(noted.Start, func(addr uint64) bool { return maps.At(noted.Base + addr).HasFile() })
	if fails {
		s.agent.takeFaults(modules.Failures())
	}
	var hooks []abi.Hook
	for _, p := range []struct {
		flag, place string
		kind        abi.HookKind
	}{{"--entry", cfg.Entry, abi.HookEntry}, {"--function", cfg.Function, abi.HookEntry}, {"--exit", cfg.Exit, abi.HookExit}} {
		if p.place == "" {
			continue
		}
		found, err := modules.Find(p.place)
		if err != nil {
			return fmt.Errorf("%s %s: %w", p.flag, p.place, err)
		}
		hook := found.Hook(p.kind)
		if len(hooks) > 0 && hooks[0].Place == hook.Place {
			return errOneBlock
		}
		if hooks = append(hooks, hook); qemu.IsLibrary() && p.kind == abi.HookEntry {
			hooks = append(hooks, modules.HostHooks(s.options.File, found.Place)...)
		}
	}
	if g.Build == abi.Checked {
		heap := modules.HeapHooks()
		if hooks = append(hooks, heap...); heap == nil || len(hooks) > len(g.Hooks) {
			return fmt.Errorf("%s has no checked build: no single malloc can be found in it or its libraries", cfg.Program.Path)
		}
	}
	g.HookCount = uint32(copy(g.Hooks[:], hooks))
	return nil
}

// loadedFiles starts the guest without hooks, and lists what it has mapped by the time that it needs its input.
// If it fails to start, the next start says why.
func (s *server) loadedFiles() []string {
	setup, first := s.agent.setup, s.agent.first
	defer func() {
		s.stop()
		setup.GuestKernel = s.agent.setup.GuestKernel
		s.agent.setup, s.agent.first = setup, first
	}()
	if s.agent.setup.Start = abi.StartAtInput; s.options.File != "" {
		s.agent.setup.Start = abi.StartAtEntry // a host cannot go on by itself
	}
	if s.ready(input.Input{}) != nil || s.link == nil {
		return nil
	}
	return s.mappedFiles()
}

func (s *server) mappings() tracer.Mappings {
	return tracer.ParseMappings(string(s.agent.shared.GuestFault.MapsText()))
}

func (s *server) mappedFiles() (files []string) {
	for _, m := range s.mappings() {
		files = append(files, m.Path)
	}
	return slices.Compact(files)
}

// faultTeller adds what the kernel has noted of a guest's crash.
type faultTeller struct{ *executor }

func (f faultTeller) Run(r exec.Request) (exec.Response, error) {
	fault := &f.server.agent.shared.GuestFault
	fault.SP, fault.Heap = 0, abi.CheckReport{}
	response, err := f.executor.Run(r)
	if twin := f.server.real.twin; twin != nil && twin.agent.shared.GuestFault.SP != 0 {
		*fault, twin.agent.shared.GuestFault.SP = twin.agent.shared.GuestFault, 0
	}
	if r.Want&exec.Passes != 0 {
		response.Mapped = f.server.mappedFiles()
	}
	if response.Last().Status == exec.Crashed {
		if response.MemoryError = fault.Heap.Resume; fault.SP != 0 {
			response.GuestFault = fault
		}
	}
	return response, err
}
