package formats

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"crypto/x509"
	"debug/elf"
	"debug/macho"
	pefile "debug/pe"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"image"
	"image/gif"
	_ "image/png"
	"io"
	netmail "net/mail"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"go.yaml.in/yaml/v3"
	"gopkg.in/ini.v1"

	"spotfuzz/internal/dev/testprog"
)

func named(t *testing.T, name string) []byte {
	i := slices.IndexFunc(All(), func(f File) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s", name)
	}
	return All()[i].Data
}

func writeAll(t *testing.T) string {
	dir := t.TempDir()
	for _, f := range All() {
		check(os.WriteFile(filepath.Join(dir, f.Name), f.Data, 0o644))
	}
	return dir
}

func TestFilesAreSmallAndAlwaysTheSame(t *testing.T) {
	names := map[string]bool{}
	for i, f := range All() {
		limit := 8 << 10
		if strings.HasPrefix(f.Name, "dis") { // a disk has sectors to fill
			limit = 48 << 10
		}
		if same := writers[i].write() == string(f.Data); !same || len(f.Data) == 0 || len(f.Data) > limit || names[f.Name] || !Has(f.Data) {
			t.Errorf("%s has %d bytes; the same again: %v; its name is taken: %v", f.Name, len(f.Data), same, names[f.Name])
		}
		names[f.Name] = true
	}
	if Has([]byte(prose)) {
		t.Error("Has takes other bytes for a file")
	}
}

func drop[T any](_ T, err error) error { return err }

func readZip(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	for i := 0; err == nil && i < len(archive.File); i++ {
		var contents []byte
		if contents, err = io.ReadAll(must(archive.File[i].Open())); err == nil && bytes.HasPrefix(contents, []byte("<")) {
			err = readXML(contents)
		}
	}
	return err
}

func readXML(data []byte) error { return xml.Unmarshal(data, new(struct{})) }

func TestGoReadsThem(t *testing.T) {
	unpacks := func(open func(io.Reader) io.Reader) func([]byte) error {
		return func(data []byte) error {
			got, err := io.ReadAll(open(bytes.NewReader(data)))
			if err == nil && !bytes.HasPrefix(got, []byte(prose)) {
				err = errors.New("it unpacks to " + string(got))
			}
			return err
		}
	}
	for names, read := range map[string]func([]byte) error{
		"rgb.png palette.png baseline.jpg": func(b []byte) error {
			_, _, err := image.Decode(bytes.NewReader(b))
			return err
		},
		"frames.gif": func(b []byte) error { return drop(gif.DecodeAll(bytes.NewReader(b))) },
		"text.gz":    unpacks(func(r io.Reader) io.Reader { return must(gzip.NewReader(r)) }),
		"text.zlib":  unpacks(func(r io.Reader) io.Reader { return must(zlib.NewReader(r)) }),
		"text.zst":   unpacks(func(r io.Reader) io.Reader { return must(zstd.NewReader(r, zstd.WithDecoderConcurrency(1))) }),
		"text.bz2":   unpacks(bzip2.NewReader),
		"files.tar": unpacks(func(r io.Reader) io.Reader {
			archive := tar.NewReader(r)
			must(archive.Next())
			must(archive.Next())
			return archive
		}),
		"files.zip text.docx sheet.xlsx text.odt book.epub": readZip,
		"sheet.xsl drawing.svg page.html":                   readXML,

		"data.json":    func(b []byte) error { return json.Unmarshal(b, new(any)) },
		"data.yaml":    func(b []byte) error { return yaml.Unmarshal(b, new(any)) },
		"settings.ini": func(b []byte) error { return drop(ini.Load(b)) },
		"table.csv":    func(b []byte) error { return drop(csv.NewReader(bytes.NewReader(b)).ReadAll()) },
		"mail.eml": func(b []byte) error {
			return drop(must(netmail.ReadMessage(bytes.NewReader(b))).Header.AddressList("From"))
		},
		"certificate.der": func(b []byte) error { return drop(x509.ParseCertificate(b)) },
		"library.elf":     func(b []byte) error { return drop(must(elf.NewFile(bytes.NewReader(b))).DWARF()) },
		"program.exe":     func(b []byte) error { return drop(must(pefile.NewFile(bytes.NewReader(b))).ImportedSymbols()) },
		"object.macho":    func(b []byte) error { return drop(must(macho.NewFile(bytes.NewReader(b))).ImportedSymbols()) },
	} {
		for name := range strings.FieldsSeq(names) {
			if err := read(named(t, name)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestFileKnowsThem(t *testing.T) {
	file, dir := testprog.Tool(t, "file"), writeAll(t)
	for ending, want := range map[string]string{
		"pdf": "PDF document", "jpg": "JPEG image", "xml": "XML 1.0", "wav": "PCM, 16 bit, stereo", "mp4": "ISO Media", "tif": "compression=LZW", "ttf": "TrueType",
		"mp3": "layer III", "pem": "PEM certificate", "pcap": "Ethernet", "doc": "Title: Ferry", "xls": "Title: Ferry", "docx": "Word", "xlsx": "Excel", "rtf": "Rich Text",
		"sqlite": "SQLite 3", "bmp": "PC bitmap", "webp": "Web/P", "jp2": "JPEG 2000", "ico": "2 icons", "ppm": "Netpbm", "tga": "Targa", "psd": "Photoshop", "svg": "SVG",
		"icc": "color profile", "flac": "128 samples", "ogg": "Vorbis audio", "opus": "Opus audio", "aac": "AAC", "aiff": "AIFF", "au": "mu-law", "mid": "2 tracks",
		"mkv": "Matroska", "avi": "Motion JPEG", "flv": "Flash Video", "ts": "transport stream", "h264": "H.264", "xz": "XZ", "lz4": "LZ4", "lzma": "LZMA", "7z": "7-zip",
		"rar": "RAR", "cab": "2 files", "cpio": "cpio", "a": "ar archive", "odt": "OpenDocument", "epub": "EPUB", "ps": "PostScript", "otf": "OpenType", "woff": "Web Open Font",
		"ics": "Calendar", "wasm": "WebAssembly", "class": "Java class", "pcapng": "pcapng", "dbf": "3 records", "plist": "binary property list", "uimage": "uImage",
		"dtb": "Device Tree", "srec": "S-Record", "squashfs": "4 inodes", "jffs2": "jffs2", "cramfs": "Compressed ROM", "fat": "FAT (12 bit)", "ext2": "ext2", "iso": "ISO 9660",
	} {
		paths := must(filepath.Glob(filepath.Join(dir, "*."+ending)))
		if got := testprog.Run(t, file, append([]string{"-b"}, paths...)...); strings.Count(got, want) < len(paths) {
			t.Errorf("file does not see %q in %v:\n%s", want, paths, got)
		}
	}
}

// Each reader fails on a file that is not valid. CI lacks those that are optional, so they run with THOROUGH=1, where they are installed.
func TestToolsReadThem(t *testing.T) {
	required := []string{
		"readelf -aw library.elf", "objdump -xs program.exe flash.hex flash.srec", "ar t objects.a", "xmllint --nonet --valid data.xml",
		"tcpdump -nvr packets.pcap", "tcpdump -nvr packets.pcapng",
		"python3 check.py",
	}
	optional := []string{
		"qpdf --check page.pdf", "qpdf --check compact.pdf", "djpeg progressive.jpg", "tiffinfo -D pages.tif", "dwebp lossy.webp", "dwebp lossless.webp",
		"opj_decompress -i image.jp2 -o out.ppm", "flac -t sound.flac", "oggdec vorbis.ogg", "lz4 -t text.lz4", "cabextract -t files.cab",
		"bsdtar xOf files.7z", "bsdtar xOf files.rar", "bsdtar xOf files.cpio", "bsdtar xOf disc.iso", "xsltproc --nonet sheet.xsl data.xml", "catdoc text.doc", "antiword text.doc", "xls2csv sheet.xls",
		"wasm-validate module.wasm", "dtc -I dtb board.dtb", "unsquashfs root.squashfs", "fsck.cramfs root.cramfs", "fsck.fat -n disk.fat", "e2fsck -fn disk.ext2",
	}
	for name := range strings.FieldsSeq("movie.mp4 movie.mkv movie.avi movie.flv movie.ts video.h264 sound.aac sound.mp3 sound.opus image.psd") {
		optional = append(optional, "ffmpeg -nostdin -xerror -i "+name+" -f null -")
	}
	dir := writeAll(t)
	check(os.WriteFile(filepath.Join(dir, "check.py"), []byte(`import lzma, plistlib, sqlite3, tomllib
assert lzma.open("text.xz").read().startswith(lzma.open("text.lzma").read())
assert sqlite3.connect("tables.sqlite").execute("pragma integrity_check").fetchall() == [("ok",)]
sqlite3.connect(":memory:").executescript(open("query.sql").read())
assert tomllib.load(open("data.toml", "rb"))["piers"][0]["id"] == 1
assert plistlib.load(open("data.plist", "rb"))["values"][0] == 300
`), 0o644))
	for _, line := range slices.Concat(required, optional) {
		words := strings.Fields(line)
		t.Run(words[0], func(t *testing.T) {
			if _, missing := exec.LookPath(words[0]); slices.Contains(optional, line) && (missing != nil || os.Getenv("THOROUGH") == "") {
				t.Skip("it needs THOROUGH=1, and the tool")
			}
			cmd := exec.Command(testprog.Tool(t, words[0]), words[1:]...)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%.2000s", line, err, out)
			}
		})
	}
}
