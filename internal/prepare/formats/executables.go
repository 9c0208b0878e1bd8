package formats

import "strings"

// pe is a 64-bit Windows program with imports, exports, a resource, relocations and a debug record. Addresses equal offsets.
func pe() string {
	const block, base = 512, 0x140000000
	return laidOut(func(l *layout) {
		at := l.at
		directories := zeros(16 * 8)
		for i, name := range map[int]string{0: "exports", 1: "imports", 2: ".rsrc", 3: "functions", 5: ".reloc", 6: "debug", 12: "addresses"} {
			directories = patch(directories, 8*i, le("44", at[name], l.size[name]))
		}
		section := func(name string, flags int) string {
			return field(name, 8) + le("4", block, at[name], block, at[name], 0, 0, 0, flags)
		}
		l.add("header", 1, field("MZ"+le("2", 0x90, 3, 0, 4, 0, -1, 0, 0xb8, 0, 0, 0, 0x40), 60)+le("4", 64)+"PE\x00\x00"+le("22 444 22", 0x8664, 4, stamp, 0, 0, 240, 0x22)+
			le("211 44444 8 44 222222 4444 22 8888 44", 0x20b, 14, 0, block, 3*block, 0, at[".text"], at[".text"], base, block, block, 6, 0, 1, 0, 6, 0,
				0, at["end"], at[".text"], 0, 3, 0x160, 1<<20, 4096, 1<<20, 4096, 0, 16)+directories+
			section(".text", 0x60000020)+section(".rdata", 0x40000040)+section(".rsrc", 0x40000040)+section(".reloc", 0x42000040))
		l.add(".text", block, machineCode)
		l.add(".rdata", block, le("8", base+at[".text"]))
		l.add("imports", 4, le("4", at["lookups"], 0, 0, at["library"], at["addresses"])+zeros(20))
		l.add("lookups", 8, le("8", at["import"], -1<<63|7, 0))
		l.add("addresses", 8, le("8", at["import"], -1<<63|7, 0))
		l.add("import", 2, le("2", 1)+"GetTickCount\x00")
		l.add("library", 2, "KERNEL32.dll\x00")
		e := at["exports"]
		l.add("exports", 4, le("4", 0, stamp, 0, e+56, 1, 1, 1, e+40, e+44, e+48, at[".text"], e+50)+le("2", 0)+"ferry\x00ferry.exe\x00")
		l.add("functions", 4, le("444", at[".text"], at[".text"]+len(machineCode), at["unwinding"]))
		l.add("unwinding", 4, u8(1, 4, 2, 5, 4, 3, 1, 0x50))
		l.add("debug", 4, le("4", 0, stamp, 0, 2, l.size["symbols"], at["symbols"], at["symbols"]))
		l.add("symbols", 4, "RSDS"+noise(16, 1)+le("4", 1)+"ferry.pdb\x00")
		folder := func(id, entry int) string { return zeros(14) + le("244", 1, id, entry) }
		version := le("222", 92, 52, 0) + wide(le, "VS_VERSION_INFO\x00\x00") + le("4", 0xfeef04bd, 1<<16, 1<<16, 0, 1<<16, 0, 0x3f, 0, 4, 1, 0, 0, 0)
		l.add(".rsrc", block, folder(16, 1<<31|24)+folder(1, 1<<31|48)+folder(0x409, 72)+le("4", at[".rsrc"]+88, len(version), 0, 0)+version)
		l.add(".reloc", block, le("4422", 0, 12, 0xa000|at[".rdata"], 0))
		l.add("end", block, "")
	})
}

// machO is an object file for x86-64, with a relocation and symbols.
func machO() string {
	command := func(kind int, body string) string { return le("44", kind, 8+len(body)) + body }
	return laidOut(func(l *layout) {
		section := func(name, segment string, relocations, flags int) string {
			return field(name, 16) + field(segment, 16) + le("88 4", l.at[name]-l.at["__text"], l.size[name], l.at[name], 3, l.at["relocations"]*relocations, relocations, flags, 0, 0, 0)
		}
		size := l.at["relocations"] - l.at["__text"]
		commands := command(0x19, zeros(16)+le("8888 4", 0, size, l.at["__text"], size, 7, 7, 3, 0)+
			section("__text", "__TEXT", 0, 0x80000400)+section("__cstring", "__TEXT", 0, 2)+section("__data", "__DATA", 1, 0)) +
			command(0x32, le("4", 1, 11<<16, 11<<16, 0)) + command(0x1b, noise(16, 1)) +
			command(2, le("4", l.at["symbols"], 2, l.at["names"], l.size["names"])) + command(0xb, field(le("4", 0, 0, 0, 1, 1, 1), 72))
		l.add("header", 1, le("4", 0xfeedfacf, 0x1000007, 3, 1, 5, len(commands), 0x2000, 0)+commands)
		l.add("__text", 8, machineCode)
		l.add("__cstring", 8, "Ferry\x00")
		l.add("__data", 8, zeros(8))
		l.add("relocations", 8, le("44", 0, 0x0e000001))
		l.add("symbols", 8, le("41128 41128", 1, 0x0f, 1, 0, 0, 8, 1, 0, 0, 0))
		l.add("names", 8, aligned("\x00_ferry\x00_puts\x00", 8))
	})
}

// wasm has a section of nearly every kind, and a function with a loop, branches, calls and memory.
func wasm() string {
	sized := func(s string) string { return varint(len(s)) + s }
	section := func(id int, items ...string) string { return u8(id) + sized(u8(len(items))+strings.Join(items, "")) }
	const zero = "\x41\x00\x0b"
	body := "\x02\x01\x7e\x01\x7c" + "\x02\x40\x03\x40\x20\x00\x45\x0d\x01\x20\x00\x41\x01\x6b\x21\x00\x0c\x00\x0b\x0b" +
		"\x41\x00\x28\x02\x00\x24\x00\x42\x07\x21\x01\x44" + le("8", double(1.5)) + "\x9f\x21\x02" + "\x02\x40\x20\x00\x0e\x01\x00\x00\x0b" +
		"\x20\x00\x04\x7f\x41\x01\x41\x00\x11\x00\x00\x05\x10\x00\x23\x00\x0b\x0b"
	return "\x00asm" + le("4", 1) + section(1, "\x60\x01\x7f\x01\x7f", "\x60\x00\x00") + section(2, sized("env")+sized("bell")+u8(0, 1)) + section(3, u8(0)) +
		section(4, "\x70\x00\x01") + section(5, "\x01\x01\x02") + section(6, "\x7f\x01"+zero) + section(7, sized("ferry")+u8(0, 1), sized("memory")+u8(2, 0)) +
		section(9, u8(0)+zero+u8(1, 1)) + section(10, sized(body)) + section(11, u8(0)+zero+sized(note)) +
		u8(0) + sized(sized("name")+section(1, u8(1)+sized("ferry")))
}

// javaClass has a constant field, and a method with a branch and a handler.
func javaClass() string {
	text := func(s string) string { return be("12", 1, len(s)) + s }
	attribute := func(name int, body string) string { return be("24", name, len(body)) + body }
	pool := []string{
		text("Seed"), be("12", 7, 1), text("java/lang/Object"), be("12", 7, 3), text("<init>"), text("()V"), be("122", 12, 5, 6), be("122", 10, 4, 7), // 1 to 8
		text("Code"), text("SEATS"), text("I"), text("ConstantValue"), be("14", 3, 120), text("fare"), text("(I)I"), be("12", 8, 1), // to 16
		text("LineNumberTable"), text("SourceFile"), text("Seed.java"), be("18", 6, double(2.5)), "", // a double takes two places
	}
	method := func(flags, name, kind int, code, handlers string) string {
		return be("2222", flags, name, kind, 1) + attribute(9, be("224", 2, 1, len(code))+code+be("2", len(handlers)/8)+handlers+be("2", 1)+attribute(17, be("222", 1, 0, 1)))
	}
	return be("4222", 0xcafebabe, 0, 49, len(pool)+1) + strings.Join(pool, "") + be("2", 0x21, 2, 4, 0) +
		be("2", 1, 0x19, 10, 11, 1) + attribute(12, be("2", 13)) + be("2", 2) + method(1, 5, 6, "\x2a\xb7\x00\x08\xb1", "") +
		method(9, 14, 15, "\x1a\x99\x00\x08\x10\x07\x1a\x6c\xac\x12\x10\x57\x14\x00\x14\x8e\xac\x57\x02\xac", be("2", 4, 8, 17, 0)) + be("2", 1) + attribute(18, be("2", 19))
}
