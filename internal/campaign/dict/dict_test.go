package dict

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"spotfuzz/internal/dev/testprog"
)

const clean = `# comment
tag="<a href=\"x\">"
"\x00\xFf\\"

deep@2="rare"
list[0] = "é" # note
kw-dash="a"b"
empty=""
again="\x00\xff\\"
`

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func expect(t *testing.T, path string, want ...string) {
	t.Helper()
	got, warning, err := Load(path)
	if err != nil || warning != "" || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("%s: %q, %v; want %q", filepath.Base(path), got, err, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	dir := t.TempDir()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "bom": "\ufeff" + clean, "utf16": utf16, "odd name@1": strings.TrimSpace(clean),
		"crlf": strings.ReplaceAll(clean, "\n", "\r\n"), "cr": strings.ReplaceAll(clean, "\n", "\r"),
		"padded": strings.ReplaceAll(clean, "\n", " \t\n  "),
	} {
		expect(t, write(t, dir, name, text), `<a href="x">`, "\x00\xff\\", "é", `a"b`)
	}
	expect(t, filepath.Join(dir, "clean@2"), `<a href="x">`, "\x00\xff\\", "rare", "é", `a"b`)
}

func TestWordList(t *testing.T) {
	words := strings.Fields("! != <=> __send__ a b c d e # f")
	expect(t, write(t, t.TempDir(), "words", strings.Join(words, "\r\n")), words...)
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a": "one\n", "b": "\x00", "empty": "", ".DS_Store": clean + clean} {
		write(t, dir, name, text)
	}
	expect(t, dir, "one\n", "\x00")
	write(t, dir, "xml.dict", clean+clean)
	if tokens, warning, err := Load(dir); err != nil || len(tokens) != 2 || !strings.Contains(warning, "name the file itself") {
		t.Errorf("%q, %q, %v", tokens, warning, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\nword\n":                           "line 2: \"word\" is not of the form",
		`"open`:                              "line 1",
		`"\xZ1"`:                             "bad escape",
		`"a\"`:                               "bad escape",
		"# nothing\n":                        "holds no token",
		`"` + strings.Repeat("a", 129) + `"`: "over 128 bytes",
	} {
		if _, _, err := Load(write(t, t.TempDir(), "d", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", text, err, want)
		}
		// Beside a good line, a bad one is only skipped.
		tokens, warning, err := Load(write(t, t.TempDir(), "d", text+"\n\"good\"\n"))
		if err != nil || fmt.Sprintf("%s", tokens) != "[good]" || !strings.Contains(warning, want) && text[0] != '#' {
			t.Errorf("%q: %q, %q, %v", text, tokens, warning, err)
		}
	}
}

func TestWords(t *testing.T) {
	words := Words(testprog.Build(t, testprog.Sample("guarded", "guarded.c"), "-O2", "-s"))
	if len(words) != 1 || string(words[0]) != "open-sesame" {
		t.Errorf("words = %q", words)
	}
}

func TestKeywordsKeepTheirOrderAndLoseTheirSigns(t *testing.T) {
	words := InOrder(testprog.C(t, `const char table[] = "%zebra\0.apple\0%s: failed\0mango"; int main(int n) { return table[n]; }`))
	if got := string(bytes.Join(words, []byte(" "))); got != "zebra apple mango" {
		t.Errorf("keywords = %q", words)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Fuzz(func(t *testing.T, data []byte) {
		tokens, _, _ := parse(data, 1)
		if slices.ContainsFunc(tokens, func(token []byte) bool { return len(token) == 0 || len(token) > maxToken }) {
			t.Errorf("tokens = %q", tokens)
		}
	})
}
