package signatures

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/api"
)

// expectNamed is expect by readable names. It adds the class of what a function hands out.
func expectNamed(t *testing.T, a *api.API, params map[string]string) {
	t.Helper()
	for name, want := range params {
		at := slices.IndexFunc(a.Functions, func(f *api.Function) bool { return f.Name == "fmt::"+name || f.Name == name })
		if at < 0 {
			t.Errorf("%s is missing", name)
			continue
		}
		f := a.Functions[at]
		got := paramsOf(f)
		switch {
		case f.ReturnsInMemory() && f.Params[0].To != nil:
			got += " -> pointer to " + f.Params[0].To.Name
		case f.ReturnsInMemory():
			got += " -> " + f.Params[0].Type.Name
		case f.Result.Name != "":
			got += " -> " + f.Result.Name
		}
		if got != want {
			t.Errorf("%s takes %s, want %s", name, got, want)
		}
	}
}

func TestTypesOfClasses(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			library := build(t, compiler+" -std=c++17 -O2 -s -fvisibility=hidden", "testdata/reader.cc")
			bare, written := read(t, library), read(t, library, "testdata/reader.h")
			for _, a := range []*api.API{bare, written} {
				expectNamed(t, a, map[string]string{
					"Reader::Scan": "handle, bytes, end, handle", "Reader::Take": "handle, stream", "Reader::Init": "handle", "Reader::Twice": "string, integer",
					"Reader::FromBytes": "struct, vector -> pointer to fmt::Reader", "Read": "struct, length, bytes, length, bytes -> fmt::Reader",
					"Reader::LoadFile": "struct, std::string of a path -> pointer to fmt::Reader", "fmt_decoder": " -> fmt::Own",
				})
			}
			expectNamed(t, bare, map[string]string{"Own::$2": "handle, bytes, length", "Own::$1": "handle freed", "Reader::Name": "struct, handle -> ", "Load": "struct, std::string -> "})
			expectNamed(t, written, map[string]string{"Own::Decode": "handle, bytes, length", "Reader::Choose": "handle, enum"})
			if skip := "_ZN3fmt6Reader4SkipEi"; bare.Find(skip).Unfit != "" || written.Find(skip).Unfit != "it is not public" {
				t.Errorf("Skip is %+v", written.Find(skip))
			}
			if got := fmt.Sprint(written.Find("_ZN3fmt6Reader6ChooseENS0_4ModeE").Params[1].Values); got != "[3 4]" {
				t.Errorf("the modes are %s", got)
			}
			if f := bare.Find("_ZN3fmt7VisitorC1Ev"); f != nil && f.Unfit == "" { // clang makes none
				t.Error("an abstract class may be constructed")
			}
			checkNames(t, bare)
		})
	}
}

func checkNames(t *testing.T, a *api.API) {
	const parseString = "_ZN3fmt6Reader5ParseERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
	expect(t, a, map[string]string{
		"_ZN3fmt6ReaderC1Eb": "struct, integer", "_ZN3fmt6Reader5ParseEPKcm": "handle, bytes, length", parseString: "handle, std::string", "_ZN3fmt4NodeD1Ev": "handle freed",
	})
	if size := a.Find("_ZN3fmt6ReaderC1Eb").Params[0].Size; size != 176 || a.Bases["fmt::Reader"] != "fmt::Node" || a.Find("_ZN3fmt4NodeD0Ev").Unfit == "" {
		t.Errorf("a Reader has %d bytes, and the bases are %v", size, a.Bases)
	}
	for text, want := range map[string]string{
		"Reader::Reader(r, 1); fmt::Reader::Parse(r, std::string); free(r)": "_ZN3fmt6ReaderC1Eb(r, 1); " + parseString + "(r, std::string); free(r);",
		"Reader::Name(s, r)": "(struct)_ZNK3fmt6Reader4NameB5cxx11Ev(s, r);",
		"Parse(r)":           "write _ZN3fmt6Reader5ParseEPKcm for fmt::Reader::Parse(char const*, unsigned long), or ",
		"twice()":            "but it has fmt::Reader::Twice",
	} {
		if got := resolve(t, text, a); !strings.Contains(got, want) {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestTypesOfStructuresByValue(t *testing.T) {
	t.Parallel()
	const declarations = `typedef struct { const unsigned char *at; unsigned long size; } span;
typedef struct { void *inside; } doc;
struct counts { long a, b, c; };
typedef void *codec;
doc load(span s); struct counts count(doc d); int large(struct counts c); codec *make(void); int use(codec *c); int old();
`
	header := testprog.Source(t, "value.h", declarations)
	source := testprog.Source(t, "value.c", declarations+`doc load(span s) { return (doc){0}; } struct counts count(doc d) { return (struct counts){*(int *)d.inside}; }
int large(struct counts c) { return 0; } codec *make(void) { return 0; } int use(codec *c) { return 0; } int old(int *n) { return *n = 1; }`)
	for compiler, load := range map[string]string{
		"gcc": "bytes, length -> doc", "aarch64-linux-gnu-gcc": "bytes, length -> doc", "mips-linux-gnu-gcc": "struct, bytes, length -> pointer to doc",
	} {
		library := build(t, compiler+" -O1", source)
		a := read(t, library, header)
		expectNamed(t, a, map[string]string{"load": load, "count": "struct, handle -> counts", "make": " -> codec", "use": "handle", "old": "out"})
		if isUnfit := a.Find("large").Unfit != ""; isUnfit != (a.Word == 8) || a.Find("old").Unfit != "" {
			t.Errorf("with %s, large is %+v", compiler, a.Find("large"))
		}
		if f := read(t, library).Find("count"); compiler[0] == 'a' && !f.ReturnsInMemory() {
			t.Errorf("with no header, count is %+v", f)
		}
	}
}
