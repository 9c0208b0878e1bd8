package emulator

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Watch says how to start one plain run that keeps its place in a new file at path.
func (e *Emulator) Watch(path string) (launch.Options, error) {
	if e.api == 0 {
		o := e.Logged(path)
		o.Files = map[int]*os.File{}
		return o, os.WriteFile(path, nil, 0o600)
	}
	if err := os.WriteFile(path, make([]byte, binary.Size(abi.EmulatorPlace{})), 0o600); err != nil {
		return launch.Options{}, err
	}
	return e.options("WATCH=" + path)
}

// LastPlace reads the last instruction that a watched run began outside the
// runtime libraries, or with no plugin the last block. It reports whether there was any.
func (e *Emulator) LastPlace(path string) (_ symbols.Place, ran bool, _ error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return symbols.Place{}, false, err
	}
	if e.api == 0 {
		place, ran := e.lastLogged(data)
		return place, ran, nil
	}
	kept := new(abi.EmulatorPlace)
	if _, err := binary.Decode(data, binary.LittleEndian, kept); err != nil {
		return symbols.Place{}, false, err
	}
	for _, region := range kept.Regions {
		if region.Start <= kept.Last && kept.Last < region.End {
			if place, ok := placeInFile(unix.ByteSliceToString(region.Path[:]), kept.Last-region.Start+region.Offset); ok {
				return place, true, nil
			}
		}
	}
	return symbols.Place{Addr: kept.Last - kept.Base}, kept.Last != 0, nil
}

func placeInFile(path string, offset uint64) (symbols.Place, bool) {
	file, err := elfimage.OpenAny(path)
	if err != nil {
		return symbols.Place{}, false
	}
	for _, prog := range file.Loads() {
		if offset-prog.Off < prog.Filesz {
			place := symbols.Place{Module: filepath.Base(path), Addr: offset - prog.Off + prog.Vaddr}
			place.Function, place.Start, _, _ = symbols.ReadFunctions(file).At(place.Addr)
			return place, true
		}
	}
	return symbols.Place{}, false
}

// codeOf returns a file's executable segments, given where its entry point or else the first of them lies.
func codeOf(path string, addr uint64, isEntry bool) (code []region) {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	bias := addr - file.Entry
	for _, prog := range file.Progs {
		if prog.Type != elf.PT_LOAD || prog.Flags&elf.PF_X == 0 {
			continue
		}
		if !isEntry && code == nil {
			bias = addr - prog.Vaddr
		}
		code = append(code, newRegion(path, bias+prog.Vaddr, prog.Memsz, prog.Off))
	}
	return code
}

// loadTime is ample for a loader to fail. A program that takes longer has been loaded.
const loadTime = 3 * time.Second

// CheckLoads fails if the program ends before any code of its own has run.
func (e *Emulator) CheckLoads(p exec.Program) error {
	l, err := launch.New(Program(p))
	if err != nil {
		return err
	}
	defer l.Close()
	kept := l.Keep("place")
	options, err := e.Watch(kept)
	if err != nil {
		return err
	}
	out, err := l.Run(options, input.Input{}, loadTime)
	if err != nil || out.Status == exec.TimedOut || out.Status == exec.Exited && out.ExitCode == 0 {
		return err
	}
	if _, ran, err := e.LastPlace(kept); ran || err != nil {
		return err
	}
	return e.NotLoaded(out.Stderr)
}

// NotLoaded is the error for a run that ended before any code of the program's own, having printed stderr.
func (e *Emulator) NotLoaded(stderr []byte) error {
	const enough = 1000 // bytes; a loader may print a line for each missing symbol
	message := cmp.Or(strings.TrimSpace(string(stderr[:min(len(stderr), enough)])), "it printed nothing")
	return fmt.Errorf("%s cannot be loaded under QEMU: %s\nCheck that its libraries are under %s; --sysroot names another folder",
		e.argv0, message, cmp.Or(e.sysroot, "/"))
}
