// Cbuild compiles the C that spotfuzz embeds, so that users need no compiler.
// The same gcc gives the same bytes on every machine. Call it from a package as
//
//	//go:generate go run spotfuzz/internal/dev/cbuild KIND OUTPUT SOURCE... [FLAG...]
//
// KIND is "blob" (freestanding, position-independent, free of relocations and
// vector registers; see inject.Load), "agent" (the same, but a program linked at abi.AgentBase,
// so that it can have tables of pointers), "shared", "program", or QEMU's name for another processor (a
// library that needs no other, and can also be a loader). With "-program" after such a name, it is a
// program that has yet to be told its libraries. A SOURCE may be a pattern. Sources can include "abi.h", which mirrors package abi, and the
// headers in internal/target/inject/c.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/target/abi"
)

var commonFlags = strings.Fields(`-std=gnu11 -O2 -Wall -Wextra -Werror -fno-ident -fcf-protection=none
	-fno-stack-protector -Wl,--build-id=none -Wl,-z,noexecstack`)

const freestanding = `-ffreestanding -nostdlib -fPIE -fvisibility=hidden -mgeneral-regs-only
	-fno-asynchronous-unwind-tables -fno-strict-aliasing -fno-tree-loop-distribute-patterns`

var kindFlags = map[string][]string{
	"blob": strings.Fields(freestanding + ` -static-pie -Wl,-e,0 -Wl,-n -Wl,--no-warn-rwx-segments`),
	// A bad pointer must fault where the source uses it, since the agent turns the fault into EFAULT.
	"agent":   strings.Fields(freestanding + ` -static -no-pie -fno-delete-null-pointer-checks -Wl,--no-relax`),
	"shared":  strings.Fields(`-shared -fPIC -s`),
	"program": strings.Fields(`-pie -fPIE -s`),
}

// crossCompilers have the command for each other processor, in its oldest form that has atomic instructions.
var crossCompilers = map[string]string{
	"x86_64":  "gcc -mgeneral-regs-only",
	"aarch64": "aarch64-linux-gnu-gcc -mgeneral-regs-only -mno-outline-atomics",
	"arm":     "arm-linux-gnueabihf-gcc -marm -march=armv6 -mfloat-abi=soft",
	"i386":    "gcc -m32 -mgeneral-regs-only",
	"mips":    "mips-linux-gnu-gcc -EB -mips2",
	"mipsel":  "mips-linux-gnu-gcc -EL -mips2",
}

var crossFlags = strings.Fields(`-Os -ffreestanding -nostdlib -shared -fPIC -s -fno-unwind-tables -fno-asynchronous-unwind-tables -fno-strict-aliasing -fno-tree-loop-distribute-patterns
	-Wl,--hash-style=sysv,--no-undefined,--no-warn-rwx-segments,-e,enter,-z,max-page-size=4096`)

// programFlags follow those. An exception is caught by the tables for unwinding.
var programFlags = strings.Fields(`-funwind-tables -fasynchronous-unwind-tables -Wl,--eh-frame-hdr,-z,undefs,-z,noseparate-code,--spare-dynamic-tags=16`)

// crossLayout is one segment, which says nothing of floats. MIPS's code relocates its own table of addresses by the names here.
const crossLayout = `PHDRS { all PT_LOAD FILEHDR PHDRS FLAGS(7); dynamic PT_DYNAMIC; stack PT_GNU_STACK FLAGS(6); }
SECTIONS {
	. = SIZEOF_HEADERS;
	.hash : { HIDDEN(first_byte = . - SIZEOF_HEADERS); *(.hash) } :all
	.dynsym : { *(.dynsym) }
	.dynstr : { *(.dynstr) }
	.text : { *(.text .text.*) *(.rodata .rodata.*) }
	.dynamic ALIGN(4096) : { *(.dynamic) } :all :dynamic
	.init_array : { *(.init_array) } :all
	.fini_array : { *(.fini_array) }
	.data : { *(.data .data.*) }
	.got ALIGN(16) : { HIDDEN(table_start = .); HIDDEN(_gp = . + 0x7ff0); *(.got .got.*) HIDDEN(table_end = .); }
	.bss : { *(.sbss .bss .bss.* COMMON) }
	/DISCARD/ : { *(.note.*) *(.comment) *(.MIPS.abiflags) *(.reginfo) *(.gnu.attributes) }
}
`

// blobLayout puts code and constants at 0 and the bss on the next page. Nothing
// applies relocations to a blob or copies its data, so both are errors.
const blobLayout = `SECTIONS {
	.text 0 : { *(.text .text.*) *(.rodata .rodata.*) }
	.eh_frame : { *(.eh_frame) }
	.bss ALIGN(4096) : { *(.bss .bss.* COMMON) }
	.data : { *(.data .data.*) }
	.rela.dyn : { *(.rela.*) }
	/DISCARD/ : { *(.note.*) *(.comment) }
	ASSERT(SIZEOF(.data) == 0, "a blob cannot have initialised variables or tables of pointers")
	ASSERT(SIZEOF(.rela.dyn) == 0, "a blob cannot have relocations")
}
`

// agentLayout is the same at a fixed address, with the STATE variables last, on pages of their own.
var agentLayout = fmt.Sprintf(`ENTRY(_start)
SECTIONS {
	.text %#x : { *(.text .text.*) *(.rodata .rodata.*) *(.data.rel.ro .data.rel.ro.*) *(.got .got.*) }
	.bss ALIGN(4096) : { *(.bss COMMON) . = ALIGN(4096); state_start = .; *(.bss.state) state_end = .; }
	.data : { *(.data .data.*) }
	/DISCARD/ : { *(.note.*) *(.comment) *(.eh_frame) }
	ASSERT(SIZEOF(.data) == 0, "the agent cannot have initialised variables")
}
`, abi.AgentBase)

var layouts = map[string]string{"blob": blobLayout, "agent": agentLayout}

func main() {
	if err := generate(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "cbuild:", err)
		os.Exit(1)
	}
}

func generate(args []string) error {
	if len(args) > 1 && args[0] == "tidy" {
		return tidy(args[1:])
	}
	if len(args) < 3 {
		return errors.New("usage: cbuild blob|agent|shared|program|PROCESSOR[-program] OUTPUT SOURCE... [FLAG...] | tidy SOURCES")
	}
	object, err := compile(".", args[0], args[2:])
	if err != nil {
		return err
	}
	return os.WriteFile(args[1], object, 0o644)
}

// compile runs gcc in dir and returns what it made.
func compile(dir, kind string, inputs []string) ([]byte, error) {
	flags, ok := kindFlags[kind]
	compiler, script := []string{"gcc"}, layouts[kind]
	if cross := crossCompilers[kind]; cross != "" {
		compiler, flags, script = strings.Fields(cross), crossFlags, crossLayout
	} else if cross := crossCompilers[strings.TrimSuffix(kind, "-program")]; cross != "" {
		compiler, flags = strings.Fields(cross), slices.Concat(crossFlags, programFlags)
	} else if !ok {
		return nil, fmt.Errorf("unknown kind %q", kind)
	}
	root, err := moduleRoot()
	if err != nil {
		return nil, err
	}
	header, err := abiHeader(filepath.Join(root, "internal", "target", "abi"))
	if err != nil {
		return nil, err
	}
	tmp, err := os.MkdirTemp("", "cbuild")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(tmp) }()
	out, layout := filepath.Join(tmp, "out"), filepath.Join(tmp, "blob.ld")
	if err := errors.Join(
		os.WriteFile(filepath.Join(tmp, "abi.h"), header, 0o644),
		os.WriteFile(layout, []byte(script), 0o644),
	); err != nil {
		return nil, err
	}
	args := slices.Concat(compiler[1:], commonFlags, flags, []string{"-I", tmp, "-iquote", filepath.Join(root, "internal", "target", "inject", "c"), "-o", out})
	if script != "" {
		args = append(args, "-Wl,-T,"+layout)
	}
	for _, input := range inputs {
		if !strings.Contains(input, "*") {
			args = append(args, input)
			continue
		}
		matches, err := filepath.Glob(filepath.Join(dir, input))
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			args = append(args, strings.TrimPrefix(match, dir+"/"))
		}
	}
	gcc := exec.Command(compiler[0], args...)
	gcc.Dir = dir
	if output, err := gcc.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("gcc: %w\n%s", err, output)
	}
	return os.ReadFile(out)
}

func moduleRoot() (string, error) {
	mod, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(mod))), err
}
