package header

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"modernc.org/cc/v4"
)

// These are no real places. The first folder is searched before all others, and the second after them.
const (
	systemFolder  = "/<system>"
	missingFolder = "/<missing>"
	// macrosFile is read last. It names each macro that was defined, after macrosMark, so that they are expanded.
	macrosFile = "<macros>"
	macrosMark = "__spotfuzz_macros"
)

// systemHeader matches the headers that the prelude stands for. Those of C++ have no ending.
var systemHeader = regexp.MustCompile(`^((sys|bits|linux|asm|arpa|net|netinet|gnu)/.*|\w+|(std\w+|assert|complex|ctype|errno|fenv|float|inttypes|limits|` +
	`locale|math|setjmp|signal|strings?|time|uchar|wchar|wctype|alloca|byteswap|dirent|dlfcn|endian|fcntl|features|iconv|malloc|memory|netdb|poll|pthread|` +
	`regex|sched|semaphore|termios|unistd|\w+intrin|arm_neon)\.h)$`)

var macroName = regexp.MustCompile(`(?m)^\s*#\s*define[ \t]+(\w+)[ \t]+[-\w("]`)

// The preprocessor drops each #pragma, so one that packs structures is passed through it as a declaration.
const packMark = "__spotfuzz_pack"

var packing = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*pragma[ \t]+pack[ \t]*(\(.*?\))`)

// files is the file system that the preprocessor sees.
type files struct {
	sources  []cc.Source
	folders  []string
	missing  []string
	macros   []string
	includes int
	once     map[string]bool
}

func newFiles(paths []string, triple string) (*files, error) {
	f := &files{folders: []string{systemFolder}, once: map[string]bool{}}
	var near []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			f.folders = append(f.folders, path)
			continue
		}
		if text, err := readText(path); err != nil {
			return nil, err
		} else if bytes.IndexByte(text, 0) >= 0 {
			return nil, fmt.Errorf("%s is not text; name the library's .h file", path)
		}
		f.sources = append(f.sources, cc.Source{Name: path})
		// A header in include/foo/bar includes <foo/bar/x.h>, and Debian keeps those that differ by processor apart.
		for dir, up := filepath.Dir(path), 0; up < 3; dir, up = filepath.Dir(dir), up+1 {
			near = append(near, dir, filepath.Join(dir, triple), filepath.Join(dir, "..", triple, filepath.Base(dir)), filepath.Join(dir, "../../lib", triple, filepath.Base(dir), "include"))
		}
	}
	if len(f.sources) == 0 {
		return nil, errors.New("only folders were given; name a header too")
	}
	f.folders = append(append(f.folders, near...), missingFolder)
	return f, nil
}

// readText takes a file as editors on Windows save it, too.
func readText(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), err
}

// Open implements fs.FS, but for taking absolute paths.
func (f *files) Open(path string) (fs.File, error) {
	var text []byte
	if name, ok := strings.CutPrefix(path, missingFolder+"/"); ok {
		f.missing = append(f.missing, name)
	} else if name, ok := strings.CutPrefix(path, systemFolder+"/"); ok && !systemHeader.MatchString(name) {
		return nil, fs.ErrNotExist
	} else if path == macrosFile {
		text = []byte(macrosMark + "\n")
		for _, name := range slices.Compact(slices.Sorted(slices.Values(f.macros))) {
			text = fmt.Appendf(text, "%q %s\n", name, name)
		}
	} else if !ok {
		var err error
		if text, err = readText(path); err != nil {
			return nil, err
		}
		text = packing.ReplaceAll(text, []byte(packMark+"$1;"))
		text = append([]byte("#pragma "+includeMark+"\n#line 1\n"), text...)
		for _, m := range macroName.FindAllSubmatch(text, -1) {
			f.macros = append(f.macros, string(m[1]))
		}
	}
	return openFile{io.NopCloser(bytes.NewReader(text))}, nil
}

// includeMark is a pragma at the start of each file, since the preprocessor does not notice one that includes itself.
const includeMark = "spotfuzz_include"

// pragma acts on that one, and on "once".
func (f *files) pragma(tokens []cc.Token) error {
	const most = 20000 // the largest toolkits include a few thousand times
	for _, token := range tokens {
		switch path := token.Position().Filename; token.SrcStr() {
		case "once":
			f.once[path] = true
		case includeMark:
			if f.includes++; f.once[path] {
				return cc.SkipSource
			} else if f.includes > most {
				panic(filepath.Base(path) + " is included without end") // an error would not stop it
			}
		}
	}
	return nil
}

type openFile struct{ io.ReadCloser }

func (openFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

// advice ends a message about something that did not parse.
func (f *files) advice() string {
	if len(f.missing) > 0 {
		return fmt.Sprintf("; %s was not found, so add its folder with another --header", f.missing[0])
	}
	return "; if it needs another header or a #define first, give that with an earlier --header"
}
