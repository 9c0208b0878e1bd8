package formats

import (
	"fmt"
	"strings"
)

// uImage is U-Boot's, for a gzipped kernel for ARM.
func uImage() string {
	data := gzipText()
	header := be("4444444 1", 0x27051956, 0, stamp, len(data), 0x8000, 0x8000, crc(data), 5, 2, 2, 1) + field("Ferry", 32)
	return patch(header, 4, be("4", crc(header))) + data
}

// trx is the image of Broadcom's routers, with a kernel and a root.
func trx() string {
	const headerSize = 28
	kernel := aligned(lzmaText(), 4)
	summed := le("22 444", 0, 1, headerSize, headerSize+len(kernel), 0) + kernel + squashfs()
	return "HDR0" + le("44", 12+len(summed), ^crc(summed)) + summed
}

func deviceTree() string {
	names := ""
	property := func(name, value string) string {
		if !strings.Contains(names, name+"\x00") {
			names += name + "\x00"
		}
		return be("444", 3, len(value), strings.Index(names, name+"\x00")) + aligned(value, 4)
	}
	cells := func(name string, values ...int) string { return property(name, be("4", values...)) }
	node := func(name string, contents ...string) string {
		return be("4", 1) + aligned(name+"\x00", 4) + strings.Join(contents, "") + be("4", 2)
	}
	tree := node("", property("compatible", "ferry,board\x00ferry,any\x00"), property("model", "Ferry\x00"), cells("#address-cells", 1), cells("#size-cells", 1), cells("interrupt-parent", 1),
		node("aliases", property("serial0", "/soc/serial@2000\x00")), node("chosen", property("bootargs", "quiet\x00")),
		node("memory@0", property("device_type", "memory\x00"), cells("reg", 0, 1<<24)),
		node("soc", property("compatible", "simple-bus\x00"), cells("#address-cells", 1), cells("#size-cells", 1), property("ranges", ""),
			node("intc@1000", cells("reg", 0x1000, 256), property("interrupt-controller", ""), cells("#interrupt-cells", 1), cells("#address-cells", 0), cells("phandle", 1)),
			node("serial@2000", cells("reg", 0x2000, 256), cells("interrupts", 5), property("status", "okay\x00"), property("mac-address", ramp(6))))) + be("4", 9)
	const start = 40 + 32 // the header, and one reserved range
	return be("4", 0xd00dfeed, start+len(tree+names), start, start+len(tree), 40, 17, 16, 0, len(names), len(tree)) + be("8", 0x8000, 0x1000, 0, 0) + tree + names
}

func intelHex() string {
	record := func(kind, address int, data string) string {
		body := be("121", len(data), address, kind) + data
		return fmt.Sprintf(":%X\r\n", body+u8(-sum(body, 1)))
	}
	return record(2, 0, be("2", 0x100)) + record(0, 0, ramp(16)) + record(2, 0, be("2", 0)) + record(4, 0, be("2", 0x800)) + record(0, 0, machineCode[:16]) + record(0, 16, note) +
		record(5, 0, be("4", 0x8000000)) + record(1, 0, "")
}

func sRecords() string {
	record := func(kind int, body string) string {
		body = u8(len(body)+1) + body
		return fmt.Sprintf("S%d%X\r\n", kind, body+u8(^sum(body, 1)))
	}
	return record(0, zeros(2)+"ferry") + record(1, be("2", 0x100)+ramp(16)) + record(2, be("3", 0x10000)+note) + record(3, be("4", 0x8000000)+machineCode) +
		record(5, be("2", 3)) + record(7, be("4", 0x8000000))
}

// squashfs has a file in a block, one in a fragment, and a link. Its tables are plain, so that mutation reaches them.
func squashfs() string {
	const folder, file, link, plainBlock = 1, 2, 3, 1 << 24
	table := func(s string) string { return le("2", 0x8000|len(s)) + s }
	inode := func(kind, number int, body string) string {
		return le("2222 44", kind, 0o755, 0, 0, stamp, number) + body
	}
	return laidOut(func(l *layout) {
		inodes, entries := "", le("444", 2, 0, 1)
		for i, e := range []struct {
			name string
			kind int
			body string
		}{
			{"ferry.txt", file, le("4", l.at["block"], -1, 0, len(prose), l.size["block"])},
			{"link", link, le("44", 1, 8) + "note.txt"},
			{"note.txt", file, le("4", 0, 0, 0, len(note))},
		} {
			entries += le("2", len(inodes), i, e.kind, len(e.name)-1) + e.name
			inodes += inode(e.kind, i+1, e.body)
		}
		l.add("header", 1, "hsqs"+le("4444 222222 8", 4, stamp, 4096, 1, 1, 12, 0x209, 1, 4, 0, len(inodes), l.at["end"], l.at["id index"], -1,
			l.at["inodes"], l.at["entries"], l.at["fragment index"], -1))
		l.add("block", 1, zlibText())
		l.add("fragment", 1, note)
		l.add("inodes", 1, table(inodes+inode(folder, 4, le("44224", 0, 2, len(entries)+3, 0, 5))))
		l.add("entries", 1, table(entries))
		l.add("fragments", 1, table(le("844", l.at["fragment"], plainBlock|len(note), 0)))
		l.add("fragment index", 1, le("8", l.at["fragments"]))
		l.add("ids", 1, table(le("4", 1000)))
		l.add("id index", 1, le("8", l.at["ids"]))
		l.add("end", 1, "")
	})
}

func jffs2() string {
	// Its CRC starts from zero and is not inverted, which differs from the usual one by that of as many zeros.
	check := func(s string) string { return le("4", crc(s)^crc(zeros(len(s)))) }
	header := func(kind, size int) string {
		start := le("224", 0x1985, kind, size)
		return start + check(start)
	}
	file := func(parent, number, mode int, name string, compression int, stored, data string) string {
		entry := header(0xe001, 40+len(name)) + le("4444 112", parent, number, number, stamp, len(name), mode>>12, 0)
		inode := header(0xe002, 68+len(stored)) + le("444 22 4444 444 112", number, 1, mode, 0, 0, len(data), stamp, stamp, stamp, 0, len(stored), len(data), compression, 0, 0)
		return aligned(entry+check(entry)+check(name)+name, 4) + aligned(inode+check(stored)+check(inode)+stored, 4)
	}
	return header(0x2003, 12) + file(1, 2, 0o40755, "dir", 0, "", "") + file(2, 3, 0o100644, "ferry.txt", 6, zlibText(), prose) + file(1, 4, 0o120777, "link", 0, "dir", "dir")
}

func cramfs() string {
	inode := func(mode, size, offset int, name string) string {
		name = aligned(name, 4)
		return le("22 31 4", mode, 0, size, 0, offset/4<<6|len(name)/4) + name
	}
	image := laidOut(func(l *layout) {
		file := func(name, data string) { l.add(name, 4, le("4", l.at[name]+l.size[name])+zlibbed(data)) }
		l.add("header", 1, le("4", 0x28cd3d45, l.at["end"], 3, 0)+"Compressed ROMFS"+le("4", 0, 0, 2, 3)+field("Ferry", 16)+inode(0o40755, l.size["root"], l.at["root"], ""))
		l.add("root", 4, inode(0o100644, len(prose), l.at["file"], "ferry.txt")+inode(0o120777, 9, l.at["link"], "link"))
		file("file", prose)
		file("link", "ferry.txt")
		l.add("end", 4096, "")
	})
	return patch(image, 32, le("4", crc(image)))
}
