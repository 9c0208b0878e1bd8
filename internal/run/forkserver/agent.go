package forkserver

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/generators"
	"spotfuzz/internal/run/kernel"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/inject"
	"spotfuzz/internal/target/world"
)

var agentFile = sync.OnceValues(func() (*os.File, error) { return launch.SealedFile("spotfuzz-agent", kernel.ELF) })

// agent is our side of the memory shared with the code in the agent folder.
type agent struct {
	segment segment
	shared  *abi.Shared
	setup   abi.Setup // the program can spoil shared's
	// programs has the paths of each covered program and of its build, the fuzzed one first.
	programs []string
	// first is the input with which the program reached setup.Entry.
	first []byte
	// preloaded lists the libraries that we have the program load.
	preloaded []string
}

// New prepares one build of a rewritten program, with a log of logSize bytes,
// or with its map if that is 0. The program starts at the first Ready or Run.
func New(cfg exec.Config, build abi.Build, logSize int) (*Server, error) {
	manifest, err := target.Open(cfg.TargetDir)
	if err != nil {
		return nil, err
	}
	switch {
	case manifest.TablesOnly || manifest.Runtime != inject.ID():
		return nil, fmt.Errorf("%s has no build for this version of spotfuzz; rewrite the program again", cfg.TargetDir)
	case len(manifest.Modules) > abi.MaxWindows:
		return nil, fmt.Errorf("%s has %d modules, over the limit of %d", cfg.TargetDir, len(manifest.Modules), abi.MaxWindows)
	}
	launched := cfg.Program
	if build, err = chooseBuild(&launched, manifest, build); err != nil {
		return nil, err
	}
	setup, err := newSetup(cfg, manifest, build)
	if err != nil {
		return nil, err
	}
	if launched.MemoryMB != 0 { // the runtime sets it, with room for what we add
		launched.MemoryMB, launched.NoMemoryLimit = 0, true
	}
	mapSize := int(manifest.MapSize())
	if cfg.Program.Socket != "" {
		mapSize += abi.ReplyRoom
	}
	if logSize != 0 {
		mapSize = 0
	}
	s, err := newServer(cfg, launched, logSize+mapSize)
	if err != nil {
		return nil, err
	}
	s.mapSize = mapSize
	s.options.Generators = generators.Used(cfg.TargetDir)
	setup.World = world.OrDefault(abi.World(cfg.World))
	// With equal addresses, code that hashes or sorts pointers takes equal edges.
	s.options.FixedLayout = true
	if cfg.Program.MemoryMB != 0 {
		setup.MemoryLimit = uint64(cfg.Program.MemoryMB)<<20 + uint64(logSize*len(manifest.Modules))
	}
	for _, module := range manifest.Modules {
		s.windows = append(s.windows, abi.Span{Offset: module.FirstEdge, Size: uint32(wholeLines(module.Probed))})
	}
	socket, err := s.describeSocket()
	if err == nil && build == abi.Checked {
		err = s.shareControl(&setup)
	}
	if err == nil {
		err = s.share(setup, programs(cfg, manifest, build))
	}
	if err == nil {
		err = s.simulate()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.agent.first, s.agent.shared.Socket = cfg.StartInput, socket
	if needsAgentsAddresses(cfg.Program.Path) {
		s.agent.setup.AgentSize = 0
		s.leaveSimulation("the program is built with MemorySanitizer")
	}
	return s, nil
}

func programs(cfg exec.Config, manifest *target.Manifest, build abi.Build) []string {
	paths := []string{cfg.Program.Path, manifest.File(build, 0)}
	for i, module := range manifest.Modules {
		if module.Helper {
			paths = append(paths, module.Path, manifest.File(build, i))
		}
	}
	return paths
}

// Start is New, and starts the program unless that takes an input.
func Start(cfg exec.Config, build abi.Build, logSize int) (*Server, error) {
	s, err := New(cfg, build, logSize)
	if err != nil || s.agent.setup.Start == abi.StartAtPoint {
		return s, err
	}
	if err := s.Ready(nil); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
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

func (s *Server) share(setup abi.Setup, programs []string) error {
	blob, err := inject.Load(kernel.ELF)
	if err != nil {
		return err
	}
	segment, err := newSegment(sharedSize + s.mapSize)
	if err != nil {
		return err
	}
	shared := (*abi.Shared)(unsafe.Pointer(&segment.mem[0]))
	copy(shared.Agent[:len(blob.Text)], blob.Text)
	copy(shared.InputPath[:len(shared.InputPath)-1], s.launcher.InputPath())
	copy(shared.ScratchPath[:len(shared.ScratchPath)-1], s.launcher.Scratch())
	if !putPaths(shared.Programs[:], programs) {
		return errors.Join(fmt.Errorf("the paths of the covered programs are over the limit of %d bytes in all", len(shared.Programs)-1), segment.close())
	}
	if !putPaths(shared.RealFolders[:], s.program.AllowWrite) {
		return errors.Join(fmt.Errorf("the paths given to --allow-write are over the limit of %d bytes in all", len(shared.RealFolders)-1), segment.close())
	}
	var mounts []string
	for _, m := range s.launcher.ReadOnlyMounts() {
		mounts = append(mounts, string(rune(m.Kind))+strings.TrimSuffix(m.Path, "/"))
	}
	if !putPaths(shared.Mounts[:], mounts) {
		clear(shared.Mounts[:]) // with a part of the list, writes that should succeed might fail
	}
	if s.mapSize != 0 {
		setup.Windows = uint32(copy(shared.Window[:], s.windows))
	}
	setup.AgentText = uint32(len(blob.Text))
	setup.AgentSize = uint32(blob.BSSOffset + blob.BSSSize)
	setup.AgentEntry = uint32(blob.Symbols["serve_plainly"])
	setup.Segments = [2]int32{int32(s.log.id), int32(segment.id)}
	s.agent = &agent{segment: segment, shared: shared, setup: setup, programs: programs}
	s.options.Env = []string{s.log.setting(abi.MapEnv), segment.setting(abi.SharedEnv)}
	return nil
}

// simulate has the agent start in the program's place, and load it.
func (s *Server) simulate() error {
	file, err := agentFile()
	s.options.File, s.options.Files = launch.DescriptorPath(abi.AgentFD), map[int]*os.File{abi.AgentFD: file}
	s.simulated = true
	return err
}

func (s *Server) startAgent(input []byte) error {
	a := s.agent
	if a.first != nil {
		input = a.first
	}
	stored := input
	if s.simulated { // the agent serves the file's contents, and the real one takes memory too
		stored = input[:min(len(input), exec.MaxInput)]
	}
	if err := s.launcher.SetInput(stored); err != nil {
		return err
	}
	a.shared.Setup = a.setup
	a.shared.Notes.SpinCount, a.shared.Notes.SiteCount = 0, 0
	a.load([][]byte{input})
	began := time.Now()
	err := s.start()
	s.startUp = time.Since(began)
	switch call, needsReal := errors.AsType[realCall](err); {
	case needsReal:
		s.leaveSimulation(call.Error())
		return s.Ready(input)
	case errors.Is(err, errNoHello) && s.program.Socket != "":
		return s.neverListened(err)
	case errors.Is(err, errNoHello) && a.setup.Start == abi.StartAtInput:
		// It ended or hung without touching the input, so every run will.
		a.setup.Start = abi.StartAtEntry
		if s.mapSize == 0 {
			clear(s.log.mem)
		}
		return s.startAgent(input)
	case errors.Is(err, errNoHello) && a.setup.Start == abi.StartAtEntry && s.simulated:
		s.leaveSimulation("the program does not load on the simulated kernel")
		return s.Ready(input)
	case err != nil || a.setup.Start != abi.StartAtPoint && a.setup.Exit.Addr == 0:
		return err
	case !s.hasAgent:
		s.stop()
		return fmt.Errorf("%s starts threads as it loads, so --entry, --exit and --function cannot be used", s.program.Path)
	}
	a.first = append([]byte{}, input...)
	return nil
}

// batchRoom is the part of the shared inputs that batches use. Only a long input goes beyond it.
const batchRoom = 2 * exec.MaxInput

// load copies some inputs to the agent, and returns how many. A long one goes alone, once its size has been checked.
func (a *agent) load(inputs [][]byte) int {
	offset := 0
	for i, input := range inputs {
		if i == abi.MaxBatch || i > 0 && (len(input) > exec.MaxInput || offset+len(input) > batchRoom) {
			return i
		}
		a.shared.Batch[i] = abi.Span{Offset: uint32(offset), Size: uint32(len(input))}
		offset += copy(a.shared.Inputs[offset:], input)
	}
	return len(inputs)
}

// shed frees the pages that a long input has filled, after its run. The fast build keeps them, since it will need them again at once.
func (s *Server) shed() {
	if a := s.agent; a != nil && a.shared.Batch[0].Size > batchRoom && (s.mapSize == 0 || s.Checks()) {
		_ = unix.Madvise(a.shared.Inputs[batchRoom:], unix.MADV_REMOVE) // it only saves memory
	}
}

// StartsOnce reports whether runs go on from one start-up, and do not repeat it.
func (s *Server) StartsOnce() bool { return s.hasAgent }
