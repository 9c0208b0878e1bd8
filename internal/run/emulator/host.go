package emulator

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/target/abi"
)

// A library is loaded by a host: a program that needs it, and whose only instruction
// is a jump through the processor's Callee register, which the simulated kernel sets.
var jumps = map[string]string{
	"aarch64": "\x00\x02\x1f\xd6", "arm": "\x1c\xff\x2f\xe1", "i386": "\xff\xe0",
	"mips": "\x03\x20\x00\x08\x00\x00\x00\x00", "mipsel": "\x08\x00\x20\x03\x00\x00\x00\x00",
}

// The host is one segment, with its parts at fixed places.
const (
	hostBase                                                = 0x400000
	hostDynamic, hostHash, hostSymbols, hostTable, hostCode = 0x180, 0x280, 0x2a0, 0x2c0, 0x2e0
	hostTexts                                               = 0x300
)

// HostEntry is the address at which a host starts.
const HostEntry = hostBase + hostCode

// IsLibrary reports whether the program is a library, which needs a host.
func (e *Emulator) IsLibrary() bool { return e.library != nil }

// LoaderFor returns the root that a program which is a library belongs to, and the path of its loader there.
func LoaderFor(p exec.Program, library *elfimage.Image) (rooted.Root, string, error) {
	if !library.IsNative() {
		e, err := Find(p)
		if err != nil {
			return "", "", err
		}
		return e.Plain().Root, e.loader, nil
	}
	root, err := filepath.EvalSymlinks(cmp.Or(p.Sysroot, "/"))
	loader := LoaderIn(root, library)
	if err == nil && loader == "" {
		err = fmt.Errorf("%s has no loader for %s; --sysroot names the folder that stands for /", root, p.Path)
	}
	return rooted.Root(root), loader, err
}

// LoaderIn returns the path within a root of the loader for a library, or "". Where there are two, musl's is for its own libraries.
func LoaderIn(root string, library *elfimage.Image) string {
	found, _ := filepath.Glob(filepath.Join(root, "/lib*/ld*.so*")) // the pattern is valid
	needsMusl := slices.ContainsFunc(library.Strings(elf.DT_NEEDED), func(name string) bool { return name == "libc.so" || strings.Contains(name, "musl") })
	misfits := func(path string) bool { return strings.HasPrefix(filepath.Base(path), "ld-musl") != needsMusl }
	found = append(slices.DeleteFunc(slices.Clone(found), misfits), found...)
	for _, path := range found {
		if image, err := elfimage.OpenAny(rooted.Root(root).Resolve(path, true)); err == nil && image.SameProcessor(library) {
			return filepath.Join("/", strings.TrimPrefix(path, root))
		}
	}
	return ""
}

// WriteHost writes the library's host for the simulated kernel to a path.
func (e *Emulator) WriteHost(path string) error {
	file, err := e.Host(true)
	if err != nil {
		return err
	}
	copy(file[hostCode:], jumps[e.name])
	return os.WriteFile(path, file, 0o755)
}

// Host returns a host that faults at HostEntry, until code is put there. Unless it names the library, that must be preloaded.
func (e *Emulator) Host(namesLibrary bool) ([]byte, error) {
	if jumps[e.name] == "" {
		return nil, fmt.Errorf("%s is a library for %s; name a program that calls it", e.program, e.name)
	}
	order, wordSize := e.library.Format()
	texts := "\x00" + e.loader + "\x00" + e.program + "\x00"
	file := append(make([]byte, hostTexts), texts...)
	at := 0
	put := func(size int, values ...int) {
		for _, v := range values {
			b, _ := binary.Append(nil, order, map[int]any{2: uint16(v), 4: uint32(v), 8: uint64(v)}[size]) // these have fixed sizes
			at += copy(file[at:], b)
		}
	}
	headerSize, segmentSize := 40+3*wordSize, 8+6*wordSize
	at = copy(file, e.library.Header.Ident[:])
	put(2, int(elf.ET_EXEC), int(e.machine))
	put(4, int(elf.EV_CURRENT))
	put(wordSize, HostEntry, headerSize, 0)
	put(4, int(e.library.Header.Flags))
	put(2, headerSize, segmentSize, 4, 0, 0, 0)
	for _, s := range [][3]int{
		{int(elf.PT_PHDR), headerSize, 4 * segmentSize}, {int(elf.PT_INTERP), hostTexts + 1, len(e.loader) + 1},
		{int(elf.PT_LOAD), 0, len(file)}, {int(elf.PT_DYNAMIC), hostDynamic, hostHash - hostDynamic},
	} {
		const anyAccess = int(elf.PF_R | elf.PF_W | elf.PF_X)
		if put(4, s[0]); wordSize == 8 {
			put(4, anyAccess)
		}
		if put(wordSize, s[1], hostBase+s[1], hostBase+s[1], s[2], s[2]); wordSize == 4 {
			put(4, anyAccess)
		}
		put(wordSize, 1)
	}
	at = hostDynamic
	if namesLibrary {
		put(wordSize, int(elf.DT_NEEDED), len(e.loader)+2)
	}
	put(wordSize, int(elf.DT_STRTAB), hostBase+hostTexts, int(elf.DT_STRSZ), len(texts), int(elf.DT_HASH), hostBase+hostHash,
		int(elf.DT_SYMTAB), hostBase+hostSymbols, int(elf.DT_SYMENT), 8+2*wordSize, int(elf.DT_PLTGOT), hostBase+hostTable)
	if e.machine == elf.EM_MIPS {
		put(wordSize, int(elf.DT_MIPS_LOCAL_GOTNO), 2, int(elf.DT_MIPS_SYMTABNO), 1, int(elf.DT_MIPS_GOTSYM), 1)
	}
	at = hostHash
	put(4, 1, 1)                              // one bucket and one symbol, both empty
	copy(file[hostCode:], "\xff\xff\xff\xff") // no processor has that instruction
	return file, nil
}

// HostHooks have the host at a path call a function as its main, so that the C library starts as it does for any program.
func (modules Modules) HostHooks(path string, function uint64) []abi.Hook {
	return []abi.Hook{{Place: placeIn(path, hostCode), Size: 1, Kind: abi.HookCall}, {Place: cmp.Or(modules.LibcStart(), function)}, {Place: function}}
}

// LibcStart is the place of the function that calls a program's main, or 0.
func (modules Modules) LibcStart() uint64 {
	for _, name := range []string{"__uClibc_main", "__libc_start_main"} {
		if start, err := modules.Find(name); err == nil {
			return start.Place
		}
	}
	return 0
}
