package formats

import (
	"archive/tar"
	"archive/zip"
	"fmt"
	"io"
	"io/fs"
	"strings"
)

// note is the second file of archives and file systems.
const note = "Mind the gap.\n"

func zipArchive() string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	add := func(name string, mode fs.FileMode, method uint16, data string) {
		header := &zip.FileHeader{Name: name, Method: method, Modified: date, Comment: "one", Extra: []byte("ux" + le("2 1 14 14", 11, 1, 4, 1000, 4, 1000))}
		header.SetMode(mode)
		must(io.WriteString(must(w.CreateHeader(header)), data))
	}
	add("dir/", fs.ModeDir|0o755, zip.Store, "")
	add("dir/ferry.txt", 0o644, zip.Deflate, prose)
	add("noté.txt", 0o644, zip.Store, note)
	add("link", fs.ModeSymlink|0o777, zip.Store, "dir/ferry.txt")
	check(w.SetComment("a comment"))
	check(w.Close())
	return out.String()
}

// zipped takes pairs of a name and its contents. They are stored plain, so that mutation reaches their readers.
func zipped(pairs ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for i := 0; i < len(pairs); i += 2 {
		data := pairs[i+1]
		header := &zip.FileHeader{Name: pairs[i], ReaderVersion: 20, CRC32: uint32(crc(data)), CompressedSize64: uint64(len(data)), UncompressedSize64: uint64(len(data))}
		must(io.WriteString(must(w.CreateRaw(header)), data))
	}
	check(w.Close())
	return out.String()
}

func tarArchive() string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	add := func(h tar.Header, data string) {
		h.Mode, h.Size, h.ModTime, h.Uid, h.Gid, h.Uname, h.Gname = 0o755, int64(len(data)), date, 1000, 1000, "zoe", "crew"
		check(w.WriteHeader(&h))
		must(io.WriteString(w, data))
	}
	add(tar.Header{Name: "dir/", Typeflag: tar.TypeDir}, "")
	add(tar.Header{Name: "dir/ferry.txt", Format: tar.FormatPAX, AccessTime: date, PAXRecords: map[string]string{"SCHILY.xattr.user.key": "value"}}, prose)
	add(tar.Header{Name: strings.Repeat("long", 26), Format: tar.FormatGNU, Typeflag: tar.TypeSymlink, Linkname: "dir/ferry.txt"}, "")
	add(tar.Header{Name: "same", Typeflag: tar.TypeLink, Linkname: "dir/ferry.txt"}, "")
	check(w.Close())
	return out.String()
}

func cpio() string {
	entry := func(inode, mode int, name, data string) string {
		numbers := []int{inode, mode, 1000, 1000, 1, stamp, len(data), 8, 1, 0, 0, len(name) + 1, 0}
		return aligned("070701"+each(len(numbers), func(i int) string { return fmt.Sprintf("%08X", numbers[i]) })+name+"\x00", 4) + aligned(data, 4)
	}
	return aligned(entry(1, 0o40755, "dir", "")+entry(2, 0o100644, "dir/note.txt", note)+entry(3, 0o120777, "link", "dir/note.txt")+entry(0, 0, "TRAILER!!!", ""), 512)
}

// ar has an index of symbols, and a table of long names.
func ar() string {
	member := func(name, data string) string {
		return fmt.Sprintf("%-16s%-12d%-6d%-6d%-8o%-10d`\n", name, stamp, 0, 0, 0o644, len(data)) + data + strings.Repeat("\n", len(data)%2)
	}
	return laidOut(func(l *layout) {
		l.add("tables", 1, "!<arch>\n"+member("/", be("44", 1, l.at["object"])+"ferry\x00")+member("//", "a-rather-long-name.o/\n"))
		l.add("object", 1, member("/0", elfLibrary())+member("note.txt/", note))
	})
}

// sevenZip has two files in one LZMA stream, and a folder.
func sevenZip() string {
	number := func(n int) string { return be("2", 0x8000|n) }
	property := func(id int, body string) string { return u8(id) + number(len(body)) + body }
	packed := lzma(prose + note)
	header := u8(1, 4) + u8(6, 0, 1, 9) + number(len(packed)) + u8(0) +
		u8(7, 11, 1, 0, 1, 0x23, 3, 1, 1) + counted(lzmaProperties) + u8(12) + number(len(prose+note)) + u8(0) +
		u8(8, 13, 2, 9) + number(len(prose)) + u8(10, 1) + le("44", crc(prose), crc(note)) + u8(0, 0) +
		u8(5, 3) + property(14, u8(0x20)) + property(17, u8(0)+wide(le, "dir/ferry.txt\x00note.txt\x00dir\x00")) +
		property(20, le("11 8", 1, 0, windowsStamp, windowsStamp, windowsStamp)) + property(21, le("11 4", 1, 0, 0x20, 0x20, 0x10)) + u8(0, 0)
	start := le("884", len(packed), len(header), crc(header))
	return "7z\xbc\xaf\x27\x1c\x00\x04" + le("4", crc(start)) + start + packed + header
}

// rar is of version 4, with its files stored.
func rar() string {
	block := func(kind, flags int, body string) string {
		body = le("122", kind, flags, 7+len(body)) + body
		return le("2", crc(body)) + body
	}
	file := func(flags, mode int, name, data string) string {
		return block(0x74, 0x8000|flags, le("44 1 44 11 2 4", len(data), len(data), 3, crc(data), dosStamp, 20, '0', len(name), mode)+name) + data
	}
	return "Rar!\x1a\x07\x00" + block(0x73, 0, zeros(6)) + file(0, 0o100644, `dir\note.txt`, note) + file(0, 0o100644, "ferry.txt", prose[:40]) +
		file(0xe0, 0o40755, "dir", "") + block(0x7b, 0x4000, "")
}

// cabinet has a deflated folder and a plain one. Their checksums are 0, which means none.
func cabinet() string {
	file := func(folder int, name, data string) string {
		return le("44 2 22 2", len(data), 0, folder, dosStamp>>16, dosStamp, 0x20) + name + "\x00"
	}
	block := func(packed, data string) string { return le("422", 0, len(packed), len(data)) + packed }
	return laidOut(func(l *layout) {
		l.add("header", 1, "MSCF"+le("44444 11 22222", 0, l.at["end"], 0, l.at["files"], 0, 3, 1, 2, 2, 0, 1, 0)+le("422 422", l.at["deflated"], 1, 1, l.at["plain"], 1, 0))
		l.add("files", 1, file(0, `dir\ferry.txt`, prose)+file(1, "note.txt", note))
		l.add("deflated", 1, block("CK"+deflated(prose), prose))
		l.add("plain", 1, block(note, note))
		l.add("end", 1, "")
	})
}
