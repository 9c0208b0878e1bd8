package formats

import "strings"

// fat12 has a label, a folder, and a file of two clusters with a long name.
func fat12() string {
	const sector, sectors, label, short = 512, 12, "FERRY      ", "FERRYT~1TXT"
	entry := func(name string, attributes, cluster, size int) string {
		return name + le("111 4 22 4 24", attributes, 0, 0, dosStamp, dosStamp>>16, 0, dosStamp, cluster, size)
	}
	var nameSum byte
	for _, c := range []byte(short) {
		nameSum = nameSum>>1 + nameSum<<7 + c
	}
	long := wide(le, "Ferry two.txt")
	table := field(lowFirst(lowBits(12, 0xff8, 12, -1, 12, -1, 12, 4, 12, -1, 12, -1)), sector)
	boot := "\xeb\x3c\x90Writer  " + le("21 21 22 1 222 44 111 4", sector, 1, 1, 2, 16, sectors, 0xf8, 1, 4, 1, 0, 0, 0x80, 0, 0x29, stamp) + label + "FAT12   "
	root := entry(label, 8, 0, 0) + entry("DIR        ", 0x10, 2, 0) + u8(0x41) + long[:10] + u8(15, 0, int(nameSum)) + long[10:22] + zeros(2) + long[22:] + entry(short, 0x20, 3, 2*len(prose))
	folder := entry(".          ", 0x10, 2, 0) + entry("..         ", 0x10, 0, 0) + entry("NOTE    TXT", 0x20, 5, len(note))
	return field(field(boot, sector-2)+"\x55\xaa"+table+table+field(root, sector)+field(folder, sector)+field(prose+prose, 2*sector)+note, sectors*sector)
}

// ext2 has one group, with a folder, a file and a link.
func ext2() string {
	const block, blocks, inodes, usedBlocks, usedInodes = 1024, 16, 16, 9, 13
	const root, lost, file, link = 2, 11, 12, 13
	bitmap := func(used, all int) string {
		return lowFirst(strings.Repeat("1", used) + strings.Repeat("0", all-used) + strings.Repeat("1", 8*block-all))
	}
	inode := func(mode, size, links, sectors int, place string) string {
		return field(le("22 44444 22 444", mode, 0, size, stamp, stamp, stamp, 0, 0, links, sectors, 0, 0)+place, 128)
	}
	entry := func(number, size, kind int, name string) string {
		return field(le("4211", number, size, len(name), kind)+name, size)
	}
	super := le("4444444444444 222222 4444 22 422 444", inodes, blocks, 0, blocks-1-usedBlocks, inodes-usedInodes, 1, 0, 0, 8192, 8192, inodes, 0, stamp,
		0, -1, 0xef53, 1, 1, 0, stamp, 0, 0, 1, 0, 0, lost, 128, 0, 0, 2, 1) + noise(16, 1) + "ferry"
	table := zeros(128) + inode(0o40755, block, 3, 2, le("4", 7)) + zeros(128*(lost-root-1)) +
		inode(0o40700, block, 2, 2, le("4", 8)) + inode(0o100644, len(prose), 1, 2, le("4", 9)) + inode(0o120777, 9, 1, 0, "ferry.txt")
	return field(zeros(block)+field(super, block)+field(le("444 222", 3, 4, 5, blocks-1-usedBlocks, inodes-usedInodes, 2), block)+
		bitmap(usedBlocks, blocks-1)+bitmap(usedInodes, inodes)+field(table, 2*block)+
		entry(root, 12, 2, ".")+entry(root, 12, 2, "..")+entry(lost, 20, 2, "lost+found")+entry(file, 20, 1, "ferry.txt")+entry(link, block-64, 7, "link")+
		entry(lost, 12, 2, ".")+entry(root, block-12, 2, "..")+prose, blocks*block)
}

// iso9660 has Rock Ridge's names, modes and links.
func iso9660() string {
	const sector, paths, root, data, sectors = 2048, 18, 20, 21, 24 // readers look eight sectors ahead
	both := func(width string, n int) string { return le(width, n) + be(width, n) }
	extension := func(kind, body string) string { return kind + u8(4+len(body), 1) + body }
	mode := func(m int) string { return extension("PX", both("4", m)+both("4", 1)+zeros(16)) }
	when := u8(120, 1, 2, 3, 4, 6, 0)
	entry := func(name string, start, size, flags int, extensions string) string {
		record := aligned(aligned(zeros(2)+both("4", start)+both("4", size)+when+u8(flags, 0, 0)+both("2", 1)+counted(name), 2)+extensions, 2)
		return patch(record, 0, u8(len(record)))
	}
	spaces := func(s string, n int) string { return s + strings.Repeat(" ", n-len(s)) }
	volume := "\x01CD001\x01\x00" + spaces("LINUX", 32) + spaces("FERRY", 32) + zeros(8) + both("4", sectors) + zeros(32) + both("2", 1) + both("2", 1) + both("2", sector) +
		both("4", 10) + le("44", paths, 0) + be("44", paths+1, 0) + entry("\x00", root, sector, 2, "") + spaces("", 623) + strings.Repeat("2020010203040600\x00", 4) + u8(1)
	folder := entry("\x00", root, sector, 2, extension("SP", "\xbe\xef\x00")+mode(0o40755)+extension("ER", u8(10, 0, 0, 1)+"RRIP_1991A")) + entry("\x01", root, sector, 2, mode(0o40755)) +
		entry("FERRY.TXT;1", data, len(prose), 0, mode(0o100644)+extension("NM", "\x00ferry.txt")+extension("TF", u8(2)+when)) +
		entry("LINK.;1", data+1, 0, 0, mode(0o120777)+extension("NM", "\x00link")+extension("SL", u8(0, 0)+counted("ferry.txt")))
	return field(zeros(16*sector)+field(volume, sector)+field("\xffCD001\x01", sector)+field(le("11422", 1, 0, root, 1, 0), sector)+field(be("11422", 1, 0, root, 1, 0), sector)+
		field(folder, sector)+prose, sectors*sector)
}
