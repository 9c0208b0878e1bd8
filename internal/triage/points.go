package triage

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/places"
)

// point is a place in the original program at which we step in.
type point struct {
	path   string
	offset uint64 // from where the file's first byte is mapped
	role   role
	// hidden is set if the program may check its code, or has yet to unpack it.
	hidden bool
}

type role int

const (
	function role = iota // --function: it is given the input
	exit                 // --exit: the run ends there
	watched              // reading its code raises SIGTRAP
)

func findPoints(dir string, named map[role]string) (points []point, err error) {
	for role, place := range named {
		if place == "" {
			continue
		}
		manifest, err := target.Open(dir)
		if err != nil {
			return nil, fmt.Errorf("%s can be found only after spotfuzz rewrite: %w", place, err)
		}
		module, block, err := places.Find(manifest, place)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		path := manifest.Modules[module].Path
		image, err := elfimage.Open(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		points = append(points, point{path, block.Addr - image.Base(), role, false})
	}
	return points, nil
}

// findHiddenPoints is for an x86-64 program that is fuzzed under QEMU, and so has no tables of the rewriter's.
func (x *Examiner) findHiddenPoints() error {
	if x.config.Function == "" && x.config.Exit == "" {
		return nil
	}
	modules, err := x.guestModules()
	if err != nil {
		return err
	}
	for role, place := range map[role]string{function: x.config.Function, exit: x.config.Exit} {
		if place == "" {
			continue
		}
		found, err := modules.Find(place)
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		x.points = append(x.points, point{found.Path, found.Addr - found.Image.Base(), role, true})
	}
	return nil
}

// exitCode is: xor edi, edi; mov eax, SYS_exit_group; syscall.
var exitCode = []byte{0x31, 0xff, 0xb8, unix.SYS_EXIT_GROUP, 0, 0, 0, 0x0f, 0x05}

// steering plants the points of one run as their modules are loaded, and acts on them.
type steering struct {
	config  exec.Config
	input   []byte
	waiting []point
	planted tracer.Breakpoints
	// entry is the address of --function until it has been called, and end is that of --exit.
	entry, end uint64
	// hidden has the address of each role's hidden point. Each task needs breakpoints of its own for those.
	hidden [watched]uint64
}

func (s *steering) plant(task tracer.Task) {
	defer func() {
		for number, addr := range s.hidden {
			if addr != 0 {
				task.BreakUnseen(number, addr)
			}
		}
	}()
	if len(s.waiting) == 0 {
		return
	}
	var later []point
	mappings := task.Mappings()
	for _, p := range s.waiting {
		origin, loaded := mappings.Origin(p.path)
		switch addr := origin + p.offset; {
		case loaded && p.hidden:
			s.hidden[p.role] = addr
			s.entry, s.end = s.hidden[function], s.hidden[exit]
		case !loaded || !mappings.At(addr).Exec:
			later = append(later, p)
		case p.role == watched:
			task.Watch(addr, tracer.ReadsOrWrites)
		case p.role == function:
			s.entry = addr
			s.planted.Set(task, addr)
		default:
			s.end = addr
			s.planted.Set(task, addr)
		}
	}
	s.waiting = later
}

// trap reports whether the task has stopped at a point.
func (s *steering) trap(task tracer.Task) bool {
	r := task.Registers()
	if number := slices.Index(s.hidden[:], r.Rip); number >= 0 && task.AtWatchpoint() {
		task.BreakUnseen(number, 0)
	} else if !s.planted.Hit(task, &r) {
		return false
	}
	s.planted.Lift(task, r.Rip)
	switch r.Rip {
	case s.entry:
		s.entry = 0
		s.call(task, &r)
		task.SetRegisters(&r)
	case s.end:
		task.Poke(r.Rip, exitCode...)
	}
	return true
}

// call passes the input as the executors do: at the end of a mapping, so that
// reading past it faults. The function returns to an exit.
func (s *steering) call(task tracer.Task, r *tracer.Registers) {
	const (
		inputEnd = 0x1e0000000000 // far from where the kernel maps anything
		exitAddr = inputEnd + 1<<30
	)
	mapAt(task, inputEnd-input.MaxSize, input.MaxSize, unix.PROT_READ|unix.PROT_WRITE)
	mapAt(task, exitAddr, 1+uint64(len(exitCode)), unix.PROT_READ|unix.PROT_EXEC)
	given := s.input[:min(len(s.input), input.MaxSize)]
	data := inputEnd - uint64(len(given))
	task.Poke(data, given...)
	// A return address is looked up one byte earlier, and a null rbp ends the stack there.
	task.Poke(exitAddr+1, exitCode...)
	task.PokeWords(r.Rsp, exitAddr+1)
	r.Rbp = 0
	task.SetArgument(r, cmp.Or(s.config.DataArg, 1), data)
	task.SetArgument(r, cmp.Or(s.config.SizeArg, 2), uint64(len(given)))
}

func mapAt(task tracer.Task, addr, size, protection uint64) {
	task.Syscall(unix.SYS_MMAP, addr, size, protection, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_FIXED, ^uint64(0), 0)
}
