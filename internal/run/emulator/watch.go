package emulator

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// Watch says how to start one plain run that keeps its place in a new file at path.
func (e *Emulator) Watch(path string) (launch.Options, error) {
	if err := os.WriteFile(path, make([]byte, binary.Size(abi.EmulatorPlace{})), 0o600); err != nil {
		return launch.Options{}, err
	}
	return e.options("WATCH=" + path)
}

// LastPlace reads the last instruction that a watched run began outside the
// runtime libraries.
func LastPlace(path string) (symbols.Place, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return symbols.Place{}, err
	}
	kept := new(abi.EmulatorPlace)
	if _, err := binary.Decode(data, binary.LittleEndian, kept); err != nil {
		return symbols.Place{}, err
	}
	for _, region := range kept.Regions {
		if region.Start <= kept.Last && kept.Last < region.End {
			if place, ok := placeInFile(unix.ByteSliceToString(region.Path[:]), kept.Last-region.Start+region.Offset); ok {
				return place, nil
			}
		}
	}
	return symbols.Place{Addr: kept.Last - kept.Base}, nil
}

func placeInFile(path string, offset uint64) (symbols.Place, bool) {
	file, err := elf.Open(path)
	if err != nil {
		return symbols.Place{}, false
	}
	defer file.Close()
	for _, prog := range file.Progs {
		if prog.Type == elf.PT_LOAD && offset-prog.Off < prog.Filesz {
			place := symbols.Place{Module: filepath.Base(path), Addr: offset - prog.Off + prog.Vaddr}
			place.Function, place.Start, _, _ = symbols.ReadFunctions(file).At(place.Addr)
			return place, true
		}
	}
	return symbols.Place{}, false
}
