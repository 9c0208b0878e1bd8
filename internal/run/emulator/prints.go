package emulator

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/target/abi"
)

const glibc = "libc.so.6"

// printing has what is fixed by each processor's ABI.
var printing = map[elf.Machine]abi.Prints{
	elf.EM_AARCH64: {Orientation: 192, Lists: abi.ListOfAreas},
	elf.EM_ARM:     {Orientation: 108, Lists: abi.ListOfPairs},
	elf.EM_MIPS:    {Orientation: 108, Lists: abi.ListOfPairs},
	elf.EM_386:     {Orientation: 104, Lists: abi.ListOfWords},
}

var printName = regexp.MustCompile(`^(v?(f|s|sn)?printf|__v?(f|s|sn)?printf_chk)$`)

// HasShortcuts reports whether a program calls into a glibc for whose printf family shortcuts can stand in.
func HasShortcuts(path string) bool {
	image, err := elfimage.OpenAny(path)
	return err == nil && printing[image.Machine()].Orientation != 0 && slices.Contains(image.Strings(elf.DT_NEEDED), glibc)
}

// Prints finds those functions. There are none if a file may change what a conversion means.
func (modules Modules) Prints() abi.Prints {
	at := slices.IndexFunc(modules, func(m module) bool { return slices.Contains(m.Strings(elf.DT_SONAME), glibc) })
	if at < 0 || slices.ContainsFunc(modules, module.changesPrintf) {
		return abi.Prints{}
	}
	libc := modules[at]
	p, count := printing[libc.Machine()], 0
	for _, m := range []module{libc, modules[0]} { // the program may have a copy of the variable
		for _, s := range m.Symbols() {
			if s.Name == "stdout" && !s.Private {
				p.LibC, p.OutputFile, p.Output = placeIn(libc.path, 0), placeIn(m.path, 0), s.Addr-m.Base()
			}
		}
	}
	for _, f := range libc.functions {
		function := abi.Print{Offset: f.Addr - libc.Base()}
		if copy(function.Name[:], f.Name); f.Thumb {
			function.Offset++
		}
		if printName.MatchString(f.Name) && count < len(p.Functions) && !slices.Contains(p.Functions[:], function) {
			p.Functions[count] = function
			count++
		}
	}
	return p
}

func (m module) changesPrintf() bool {
	return slices.ContainsFunc(m.Imports(), func(name string) bool { return strings.HasPrefix(name, "register_printf_") })
}
