// Package emulator runs a program under qemu-user, with our plugin.
package emulator

import (
	"debug/elf"
	_ "embed"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/run/launch"
)

//go:generate go run spotfuzz/internal/dev/cbuild shared plugin.elf plugin/*.c

//go:embed plugin.elf
var pluginCode []byte

var plugin = sync.OnceValues(func() (*os.File, error) { return launch.SealedFile("spotfuzz-qemu.so", pluginCode) })

const pluginFD = 181

// guest is an architecture, with the name that QEMU gives it and Debian's triplet.
type guest struct {
	machine       elf.Machine
	class         elf.Class
	order         elf.Data
	name, triplet string
}

var guests = []guest{
	{elf.EM_X86_64, elf.ELFCLASS64, elf.ELFDATA2LSB, "x86_64", ""},
	{elf.EM_AARCH64, elf.ELFCLASS64, elf.ELFDATA2LSB, "aarch64", "aarch64-linux-gnu"},
	{elf.EM_386, elf.ELFCLASS32, elf.ELFDATA2LSB, "i386", "i686-linux-gnu"},
	{elf.EM_ARM, elf.ELFCLASS32, elf.ELFDATA2LSB, "arm", "arm-linux-gnueabihf"},
	{elf.EM_MIPS, elf.ELFCLASS32, elf.ELFDATA2MSB, "mips", "mips-linux-gnu"},
	{elf.EM_MIPS, elf.ELFCLASS32, elf.ELFDATA2LSB, "mipsel", "mipsel-linux-gnu"},
	{elf.EM_PPC64, elf.ELFCLASS64, elf.ELFDATA2LSB, "ppc64le", "powerpc64le-linux-gnu"},
	{elf.EM_RISCV, elf.ELFCLASS64, elf.ELFDATA2LSB, "riscv64", "riscv64-linux-gnu"},
	{elf.EM_S390, elf.ELFCLASS64, elf.ELFDATA2MSB, "s390x", "s390x-linux-gnu"},
}

// Foreign reports whether the file is a program for another architecture.
func Foreign(path string) bool {
	_, err := elfimage.Open(path)
	return errors.Is(err, elfimage.ErrOtherArchitecture)
}

// Emulator is the QEMU for one program.
type Emulator struct {
	guest
	argv0, path, sysroot string
	program, loader      string
	library              *elfimage.Image // the program, if it is one
	// api is the version of the plugin interface that it takes, or 0 if it loads no plugin.
	api int
}

// oldestQEMU is the major version that the plugin is tested with.
const oldestQEMU = 7

const advice = "install version 7 or later (Debian and Ubuntu: apt install qemu-user)"

// pluginAPI is a version of the plugin interface that a release of QEMU accepts.
func pluginAPI(major, minor int) int {
	switch {
	case major > 11 || major == 11 && minor >= 1:
		return 7
	case major >= 9:
		return 2
	}
	return 1
}

// Find looks for the program's QEMU on PATH, and for its libraries.
func Find(p exec.Program) (*Emulator, error) {
	e := &Emulator{argv0: p.Args[0], sysroot: p.Sysroot, program: p.Path}
	if err := e.identify(p.Path); err != nil {
		return nil, fmt.Errorf("%s cannot run under QEMU: %w", p.Path, err)
	}
	var err error
	if e.path, err = osexec.LookPath("qemu-" + e.name); err != nil {
		return nil, fmt.Errorf("%s needs qemu-%s, which is not on PATH; %s", e.argv0, e.name, advice)
	}
	// Whatever they print, a failure leaves nothing that matches.
	version, _ := osexec.Command(e.path, "-version").Output()
	usage, _ := osexec.Command(e.path, "-h").Output()
	major, minor := 0, 0
	if match := regexp.MustCompile(`version (\d+)\.(\d+)`).FindSubmatch(version); match != nil {
		major, _ = strconv.Atoi(string(match[1]))
		minor, _ = strconv.Atoi(string(match[2]))
	}
	if major < oldestQEMU {
		return nil, fmt.Errorf("%s is too old; %s", e.path, advice)
	}
	if strings.Contains(string(usage), "-plugin") {
		e.api = pluginAPI(major, minor)
	}
	return e, nil
}

func (e *Emulator) identify(path string) error {
	image, err := elfimage.OpenAny(path)
	if err != nil {
		return err
	}
	class, order := elf.Class(image.Header.Ident[elf.EI_CLASS]), elf.Data(image.Header.Ident[elf.EI_DATA])
	for _, g := range guests {
		if g.machine == image.Machine() && g.class == class && g.order == order {
			e.guest, e.loader = g, image.Interpreter()
			if e.loader == "" && image.IsLibrary() && len(image.Strings(elf.DT_NEEDED)) > 0 {
				e.library = image
			}
			return e.findSysroot(e.loader)
		}
	}
	return fmt.Errorf("spotfuzz knows no emulator for its processor (%v, %v, %v)", image.Machine(), class, order)
}

// inSysroot is the file that QEMU opens for a path of the guest's.
func (e *Emulator) inSysroot(path string) string {
	if _, err := os.Stat(filepath.Join(e.sysroot, path)); err == nil && filepath.IsAbs(path) {
		return filepath.Join(e.sysroot, path)
	}
	return path
}

// ownMemoryMB is what QEMU maps for itself, mostly room for translated code.
const ownMemoryMB = 512

// Program is p with room for QEMU in its memory limit.
func Program(p exec.Program) exec.Program {
	if p.MemoryMB > 0 {
		p.MemoryMB += ownMemoryMB
		if file, err := elf.Open(p.Path); err == nil {
			if file.Class == elf.ELFCLASS32 { // QEMU reserves all that such a guest can address
				p.MemoryMB += 4 << 10
			}
			_ = file.Close() // it was only read
		}
	}
	return p
}

// Command is QEMU with the arguments that any run needs.
func (e *Emulator) Command() []string {
	command := []string{e.path, "-0", e.argv0}
	// Where rep stosb is said to be fast, glibc clears and copies with it, and QEMU runs a block for each byte.
	if e.machine == elf.EM_X86_64 && os.Getenv("QEMU_CPU") == "" {
		command = append(command, "-cpu", "max,-erms,-fsrm")
	}
	if e.sysroot != "" {
		command = append(command, "-L", e.sysroot)
	}
	return command
}

func (e *Emulator) options(settings ...string) (launch.Options, error) {
	library, err := plugin()
	o := launch.Options{
		Wrapper:     append(e.Command(), "-plugin", launch.DescriptorPath(pluginFD)),
		Files:       map[int]*os.File{pluginFD: library},
		FixedLayout: true,
	}
	for _, setting := range append(settings, "API="+strconv.Itoa(e.api), "RUNTIME="+strings.Join(symbols.RuntimeLibraries, " ")+" ") {
		o.Env = append(o.Env, "SPOTFUZZ_QEMU_"+setting)
	}
	return o, err
}
