package formats

import (
	"debug/elf"
	"strings"
)

// machineCode is a function for x86-64 that returns 7.
const machineCode = "\x55\x48\x89\xe5\xb8\x07\x00\x00\x00\x85\xff\x74\x02\x31\xd2\x5d\xc3"

type section struct {
	name             string
	kind             elf.SectionType
	flags            elf.SectionFlag
	link, info, unit int
	data             string
}

// elfLibrary is a shared object with versioned imports, relocations, unwinding tables and DWARF. Addresses equal offsets.
func elfLibrary() string {
	return laidOut(func(l *layout) {
		sections := elfSections(l.at, l.size)
		names := "\x00" + each(len(sections), func(i int) string { return sections[i].name + "\x00" })
		sections[len(sections)-1].data = names
		segment := func(kind elf.ProgType, flags int, name string) string {
			return le("44 8", int(kind), flags, l.at[name], l.at[name], l.at[name], l.size[name], l.size[name], 8)
		}
		const segments = 5
		l.add("header", 1, field("\x7fELF\x02\x01\x01", 16)+le("224 888 4 2", 3, 62, 1, l.at[".text"], 64, l.at["sections"], 0, 64, 56, segments, 64, len(sections)+1, len(sections))+
			le("44 8", int(elf.PT_LOAD), 7, 0, 0, 0, l.at[".bss"], l.at[".bss"]+8, 4096)+segment(elf.PT_DYNAMIC, 6, ".dynamic")+
			segment(elf.PT_NOTE, 4, ".note.gnu.build-id")+segment(elf.PT_GNU_STACK, 6, "")+segment(elf.PT_GNU_RELRO, 4, ".dynamic"))
		headers := zeros(64)
		for _, s := range sections {
			l.add(s.name, 8, s.data)
			address := 0
			if s.flags&elf.SHF_ALLOC != 0 {
				address = l.at[s.name]
			}
			headers += le("44 8888 44 88", strings.Index(names, s.name+"\x00"), int(s.kind), int(s.flags), address, l.at[s.name], len(s.data), s.link, s.info, 8, s.unit)
		}
		l.add("sections", 8, headers)
	})
}

func elfSections(at, size map[string]int) []section {
	const names = "\x00ferry\x00seats\x00puts\x00libc.so.6\x00GLIBC_2.2.5\x00libferry.so\x00ferry.c\x00_ZN4pier4bellEi\x00"
	const symbols, texts, code, got, data, allNames = 3, 4, 9, 12, 13, 21 // indexes of sections
	const loaded, written = elf.SHF_ALLOC, elf.SHF_ALLOC | elf.SHF_WRITE
	name := func(s string) int { return strings.Index(names, "\x00"+s+"\x00") + 1 }
	symbol := func(s string, info, section, value, size int) string {
		return le("411288", name(s), info, 0, section, value, size)
	}
	global := symbol("puts", 0x12, 0, 0, 0) + symbol("ferry", 0x12, code, at[".text"], len(machineCode)) + symbol("seats", 0x11, data, at[".data"], 8)
	dynamic := func(tag elf.DynTag, value int) string { return le("88", int(tag), value) }
	frames := le("44", 20, 0) + field("\x01zR\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01", 16) +
		le("4444", 28, 28, at[".text"]-at[".eh_frame"]-32, len(machineCode)) + field("\x00\x41\x0e\x10\x86\x02\x43\x0d\x06\x4c\x0c\x07\x08", 16) + zeros(4)
	abbreviations, info, lines := dwarf(at[".text"], at[".data"])
	return []section{
		{".note.gnu.build-id", elf.SHT_NOTE, loaded, 0, 0, 0, le("444", 4, 16, 3) + "GNU\x00" + noise(16, 1)},
		{".gnu.hash", elf.SHT_GNU_HASH, loaded, symbols, 0, 0, le("4444 8 4", 1, 2, 1, 6, -1, 2, gnuHash("ferry")&^1, gnuHash("seats")|1)},
		{".dynsym", elf.SHT_DYNSYM, loaded, texts, 1, 24, zeros(24) + global},
		{".dynstr", elf.SHT_STRTAB, loaded, 0, 0, 0, names},
		{".gnu.version", elf.SHT_GNU_VERSYM, loaded, symbols, 0, 2, le("2", 0, 2, 1, 1)},
		{".gnu.version_r", elf.SHT_GNU_VERNEED, loaded, texts, 1, 0, le("22444 42244", 1, 1, name("libc.so.6"), 16, 0, 0x09691a75, 0, 2, name("GLIBC_2.2.5"), 0)},
		{".rela.dyn", elf.SHT_RELA, loaded, symbols, 0, 24, le("8448", at[".data"], int(elf.R_X86_64_RELATIVE), 0, at[".text"])},
		{".rela.plt", elf.SHT_RELA, loaded | elf.SHF_INFO_LINK, symbols, got, 24, le("8448", at[".got.plt"]+24, int(elf.R_X86_64_JMP_SLOT), 1, 0)},
		{".text", elf.SHT_PROGBITS, loaded | elf.SHF_EXECINSTR, 0, 0, 0, machineCode},
		{".eh_frame", elf.SHT_PROGBITS, loaded, 0, 0, 0, frames},
		{".dynamic", elf.SHT_DYNAMIC, written, texts, 0, 16, dynamic(elf.DT_NEEDED, name("libc.so.6")) + dynamic(elf.DT_SONAME, name("libferry.so")) +
			dynamic(elf.DT_GNU_HASH, at[".gnu.hash"]) + dynamic(elf.DT_STRTAB, at[".dynstr"]) + dynamic(elf.DT_STRSZ, len(names)) +
			dynamic(elf.DT_SYMTAB, at[".dynsym"]) + dynamic(elf.DT_SYMENT, 24) + dynamic(elf.DT_PLTGOT, at[".got.plt"]) +
			dynamic(elf.DT_RELA, at[".rela.dyn"]) + dynamic(elf.DT_RELASZ, size[".rela.dyn"]) + dynamic(elf.DT_RELAENT, 24) +
			dynamic(elf.DT_JMPREL, at[".rela.plt"]) + dynamic(elf.DT_PLTRELSZ, size[".rela.plt"]) + dynamic(elf.DT_PLTREL, int(elf.DT_RELA)) +
			dynamic(elf.DT_VERSYM, at[".gnu.version"]) + dynamic(elf.DT_VERNEED, at[".gnu.version_r"]) + dynamic(elf.DT_VERNEEDNUM, 1) +
			dynamic(elf.DT_FLAGS_1, 1) + dynamic(elf.DT_NULL, 0)},
		{".got.plt", elf.SHT_PROGBITS, written, 0, 0, 8, le("8", at[".dynamic"], 0, 0, 0)},
		{".data", elf.SHT_PROGBITS, written, 0, 0, 0, le("8", 120)},
		{".bss", elf.SHT_NOBITS, written, 0, 0, 0, zeros(8)},
		{".comment", elf.SHT_PROGBITS, elf.SHF_MERGE | elf.SHF_STRINGS, 0, 0, 1, "Writer\x00"},
		{".debug_abbrev", elf.SHT_PROGBITS, 0, 0, 0, 0, abbreviations},
		{".debug_info", elf.SHT_PROGBITS, 0, 0, 0, 0, info},
		{".debug_line", elf.SHT_PROGBITS, 0, 0, 0, 0, lines},
		{".debug_str", elf.SHT_PROGBITS, elf.SHF_MERGE | elf.SHF_STRINGS, 0, 0, 1, "ferry\x00"},
		{".symtab", elf.SHT_SYMTAB, 0, allNames, 3, 24, zeros(24) + symbol("ferry.c", 4, int(elf.SHN_ABS), 0, 0) + symbol("_ZN4pier4bellEi", 2, code, at[".text"]+15, 2) + global},
		{".strtab", elf.SHT_STRTAB, 0, 0, 0, 0, names},
		{".shstrtab", elf.SHT_STRTAB, 0, 0, 0, 0, ""},
	}
}

func gnuHash(s string) int {
	hash := 5381
	for _, c := range s {
		hash = hash*33 + int(c)
	}
	return hash
}

// dwarf is of version 4, and describes a type, a variable, and a function with a parameter.
func dwarf(code, variable int) (abbreviations, info, lines string) {
	sized := func(s string) string { return le("4", len(s)) + s }
	abbreviations = u8(1, 0x11, 1, 0x03, 0x08, 0x13, 0x0b, 0x11, 0x01, 0x12, 0x06, 0x10, 0x17, 0, 0) +
		u8(2, 0x24, 0, 0x03, 0x08, 0x0b, 0x0b, 0x3e, 0x0b, 0, 0) + u8(3, 0x34, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0) +
		u8(4, 0x2e, 1, 0x03, 0x0e, 0x3f, 0x19, 0x3a, 0x0b, 0x3b, 0x0b, 0x11, 0x01, 0x12, 0x06, 0x40, 0x18, 0, 0) + u8(5, 0x05, 0, 0x03, 0x08, 0x49, 0x13, 0x02, 0x18, 0, 0, 0)
	unit := le("241", 4, 0, 8) + "\x01ferry.c\x00" + le("1844", 12, code, len(machineCode), 0)
	long := le("4", 4+len(unit))
	info = sized(unit + "\x02long\x00\x08\x05" + "\x03seats\x00" + long + counted(le("18", 3, variable)) +
		le("14 11 84", 4, 0, 1, 2, code, len(machineCode)) + counted("\x9c") + "\x05n\x00" + long + counted("\x91\x6c") + u8(0, 0))
	lines = sized(le("2", 4) + sized(u8(1, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1)+"src\x00\x00ferry.c\x00"+u8(1, 0, 0, 0)) +
		u8(0) + counted(le("18", 2, code)) + u8(5, 3, 0x13, 0x4b, 3, 2, 2, 5, 1, 2, 8, 0, 1, 1))
	return abbreviations, info, lines
}
