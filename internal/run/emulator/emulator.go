// Package emulator runs a program under qemu-user.
package emulator

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/elfimage"
)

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
	memoryMB             int
	library              *elfimage.Image // the program, if it is one
	speaksTLS            bool            // with us, from the first byte
}

// oldestQEMU is the major version that is tested.
const oldestQEMU = 7

const advice = "install version 7 or later (Debian and Ubuntu: apt install qemu-user)"

// Find looks for the program's QEMU on PATH, and for its libraries.
func Find(p exec.Program) (*Emulator, error) {
	e := &Emulator{argv0: p.Args[0], sysroot: p.Sysroot, program: p.Path, memoryMB: p.MemoryMB, speaksTLS: p.TLS == exec.TLSImplicit}
	if err := e.identify(p.Path); err != nil {
		return nil, fmt.Errorf("%s cannot run under QEMU: %w", p.Path, err)
	}
	var err error
	if e.path, err = osexec.LookPath("qemu-" + e.name); err != nil {
		return nil, fmt.Errorf("%s needs qemu-%s, which is not on PATH; %s", e.argv0, e.name, advice)
	}
	if !isRecent(e.path) {
		return nil, fmt.Errorf("%s is too old; %s", e.path, advice)
	}
	return e, nil
}

// recent has the paths that have been found so. A campaign asks a dozen times as it starts.
var recent sync.Map

func isRecent(path string) bool {
	if _, known := recent.Load(path); known {
		return true
	}
	// Whatever it prints, a failure leaves nothing that matches.
	version, _ := osexec.Command(path, "-version").Output()
	major := 0
	if match := regexp.MustCompile(`version (\d+)`).FindSubmatch(version); match != nil {
		major, _ = strconv.Atoi(string(match[1]))
	}
	if major >= oldestQEMU {
		recent.Store(path, true)
	}
	return major >= oldestQEMU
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
			if e.loader == "" && image.IsLibrary() && (image.Header.Entry == 0 || len(image.Strings(elf.DT_NEEDED)) > 0) {
				e.library = image
			}
			return e.findSysroot(e.loader)
		}
	}
	name := image.Machine().String()
	if strings.Contains(name, "+") { // it is only counted from the nearest that has a name
		name = fmt.Sprintf("ELF machine number %d", image.Machine())
	}
	return fmt.Errorf("spotfuzz knows no emulator for its processor (%s, %v, %v)", name, class, order)
}

// Name is QEMU's for the processor.
func (e *Emulator) Name() string { return e.name }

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
	// Where rep stosb is said to be fast, glibc clears and copies with it, and QEMU runs a block for each
	// byte. And before release 10, it signs each of AArch64's return addresses with a slow cipher.
	cpus := map[elf.Machine]string{elf.EM_X86_64: "max,-erms,-fsrm", elf.EM_AARCH64: "max,pauth-impdef=on"}
	if cpu := cpus[e.machine]; cpu != "" && os.Getenv("QEMU_CPU") == "" {
		command = append(command, "-cpu", cpu)
	}
	if e.sysroot != "" {
		command = append(command, "-L", e.sysroot)
	}
	return command
}
