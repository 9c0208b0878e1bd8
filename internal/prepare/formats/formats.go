// Package formats writes a small, valid file of each common format, as seeds for a campaign that was given none.
//
// A file uses several features of its format, so that it reaches much of a reader. Its bytes are the same every time.
// It names no host and no absolute path, and holds no command, so that no program does harm by acting on it.
// Where a codec takes any bits for a picture or a sound, the payload is noise.
//
// The writers work on strings, so that a record reads as the sum of its fields.
package formats

import (
	"slices"
	"strings"
	"sync"
)

// File is an example of one format.
type File struct {
	// Name ends as the names of such files do.
	Name string
	Data []byte
}

// Ending is the part of the name after the dot.
func (f File) Ending() string { return f.Name[strings.LastIndexByte(f.Name, '.')+1:] }

// writers has the commonest formats first, since a slow program may not get to try all.
var writers = []struct {
	name  string
	write func() string
}{
	{"page.pdf", pdf}, {"rgb.png", pngRGB}, {"baseline.jpg", jpegBaseline}, {"data.xml", text(xmlText)}, {"data.json", text(jsonText)},
	{"files.zip", zipArchive}, {"library.elf", elfLibrary}, {"sound.wav", wav}, {"movie.mp4", mp4}, {"frames.gif", gifAnimation},
	{"pages.tif", tiff}, {"text.gz", gzipText}, {"files.tar", tarArchive}, {"page.html", text(htmlText)}, {"settings.ini", text(iniText)},
	{"font.ttf", trueType}, {"sound.mp3", mp3}, {"certificate.der", certificate}, {"certificate.pem", certificatePEM}, {"packets.pcap", pcap},
	{"program.exe", pe}, {"text.doc", doc}, {"sheet.xls", xls}, {"text.docx", docx}, {"sheet.xlsx", xlsx}, {"text.rtf", text(rtfText)},
	{"data.yaml", text(yamlText)}, {"table.csv", text(csvText)}, {"tables.sqlite", sqlite}, {"rgb.bmp", bmpRGB}, {"lossy.webp", webpLossy},

	{"palette.png", pngPalette}, {"progressive.jpg", jpegProgressive}, {"palette.bmp", bmpPalette}, {"lossless.webp", webpLossless},
	{"image.jp2", jpeg2000}, {"icon.ico", icon}, {"image.ppm", ppm}, {"image.tga", targa}, {"image.psd", psd}, {"drawing.svg", text(svgText)},
	{"profile.icc", iccProfile},

	{"sound.flac", flac}, {"vorbis.ogg", oggVorbis}, {"sound.opus", oggOpus}, {"sound.aac", adts}, {"sound.aiff", aiff}, {"sound.au", au}, {"tune.mid", midi},
	{"movie.mkv", matroska}, {"movie.avi", avi}, {"movie.flv", flv}, {"movie.ts", transportStream}, {"video.h264", annexB},

	{"text.xz", xzText}, {"text.bz2", bzip2Text}, {"text.zst", zstdText}, {"text.lz4", lz4Text}, {"text.lzma", lzmaText}, {"text.zlib", zlibText},
	{"files.7z", sevenZip}, {"files.rar", rar}, {"files.cab", cabinet}, {"files.cpio", cpio}, {"objects.a", ar},

	{"compact.pdf", pdfCompact}, {"text.odt", odt}, {"book.epub", epub}, {"page.ps", text(postScriptText)},
	{"font.otf", openType}, {"font.woff", woff},

	{"data.toml", text(tomlText)}, {"text.md", text(markdownText)}, {"mail.eml", mail}, {"sheet.xsl", text(xslText)}, {"style.css", text(cssText)},
	{"script.js", text(scriptText)}, {"query.sql", text(sqlText)}, {"event.ics", text(crlf(calendarText))}, {"request.http", text(crlf(httpText))},

	{"object.macho", machO}, {"module.wasm", wasm}, {"Seed.class", javaClass}, {"packets.pcapng", pcapng},
	{"table.dbf", dbase}, {"data.cbor", cbor}, {"data.msgpack", messagePack}, {"data.plist", binaryPlist},

	{"kernel.uimage", uImage}, {"firmware.trx", trx}, {"board.dtb", deviceTree}, {"flash.hex", intelHex}, {"flash.srec", sRecords},
	{"root.squashfs", squashfs}, {"root.jffs2", jffs2}, {"root.cramfs", cramfs}, {"disk.fat", fat12}, {"disk.ext2", ext2}, {"disc.iso", iso9660},
}

func text(s string) func() string { return func() string { return s } }

// All returns the files, the commonest formats first. Callers share them.
var All = sync.OnceValue(func() (files []File) {
	for _, w := range writers {
		files = append(files, File{w.name, []byte(w.write())})
	}
	return files
})

// Has reports whether data is one of the files.
func Has(data []byte) bool {
	return slices.ContainsFunc(All(), func(f File) bool { return slices.Equal(f.Data, data) })
}
