package signatures

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

func build(t *testing.T, command, source string) string {
	words := strings.Fields(command)
	return testprog.BuildWith(t, words[0], source, append(words[1:], "-shared", "-fPIC", "-w")...)
}

func read(t *testing.T, library string, headers ...string) *api.API {
	t.Helper()
	a, notes, err := Read(Options{library, headers})
	if err != nil || notes != nil {
		t.Fatal(err, notes)
	}
	return a
}

func paramsOf(f *api.Function) string {
	var texts []string
	for _, p := range f.Params {
		text := p.Kind.String()
		if p.Output {
			text += " for output"
		}
		if p.Use.Has(api.Freed) {
			text += " freed"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}

func expect(t *testing.T, a *api.API, params map[string]string) {
	t.Helper()
	for symbol, want := range params {
		if f := a.Find(symbol); f == nil {
			t.Errorf("%s is missing", symbol)
		} else if got := paramsOf(f); got != want {
			t.Errorf("%s takes %s, want %s", symbol, got, want)
		}
	}
}

func TestTypesFromCode(t *testing.T) {
	for _, command := range []string{
		"gcc -O2", "gcc -O0", "clang -O2", "gcc -m32 -O2", "aarch64-linux-gnu-gcc -O2", "aarch64-linux-gnu-gcc -O0", "arm-linux-gnueabihf-gcc -O2", "arm-linux-gnueabihf-gcc -marm -Os",
		"mips-linux-gnu-gcc -O2", "mips-linux-gnu-gcc -EL -mips16 -Os",
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			a := read(t, build(t, command+" -s -nostdlib", "testdata/doc.c"))
			expect(t, a, map[string]string{
				"a_bytes": "bytes, length", "b_out": "out, bytes, length", "c_text": "string", "d_opens": "path", "e_reads": "file",
				"f_prints": "handle, file for output", "g_number": "descriptor", "h_each": "handle, callback", "i_copies": "handle, buffer, length",
				"p_gives": "handle, bytes, length", "j_ends": "handle freed", "n_in_steps": "bytes, length", "k_counts": "handle, struct", "l_choice": "integer", "m_many": strings.Repeat("integer, ", 8) + "string",
			})
			if t.Failed() {
				return
			}
			if a.Word == 8 {
				expect(t, a, map[string]string{"s_closes": "handle"})
			}
			if a.Word == 8 && !strings.HasPrefix(command, "aarch64") {
				expect(t, a, map[string]string{"o_cases": "integer, path"})
			}
			if role := a.Find("j_ends").Role; role != api.Destroys {
				t.Errorf("j_ends has role %d", role)
			}
			if f := a.Find("a_bytes"); !f.Fresh || f.Result.Kind != api.Handle || a.Find("c_text").Fresh || a.Find("b_out").Reach <= f.Reach {
				t.Errorf("a_bytes is %+v", f)
			}
			if texts, values := a.Find("c_text").Params[0].Texts, a.Find("l_choice").Params[0].Values; !slices.Contains(texts, "yes") || !slices.Contains(values, 9) {
				t.Errorf("the constants are %q and %d", texts, values)
			}
		})
	}
}

func TestTypesFromDebugInformation(t *testing.T) {
	t.Parallel()
	a := read(t, build(t, "gcc -O2 -g", "testdata/doc.c"))
	expect(t, a, map[string]string{"b_out": "out, bytes, length", "d_opens": "path", "k_counts": "handle, struct", "l_choice": "enum", "j_ends": "handle freed"})
	if p := a.Find("k_counts").Params; p[0].Type.Name != "doc" || p[1].Size != 12 || fmt.Sprint(a.Find("l_choice").Params[0].Values) != "[3 9]" {
		t.Errorf("k_counts takes %+v", p)
	}
}

func resolve(t *testing.T, text string, a *api.API) string {
	list, err := calllist.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	if err := Resolve(list, a, map[string]bool{"free": true}); err != nil {
		return err.Error()
	}
	return list.String()
}

const sdkHeader = `#include <stdint.h>
#include <sys/types.h>
#include <sdk/base.h>
#include "generated.h"
extern "C" {
#define SDK_VERSION "2." "1"
#define SDK_VERSION_STRING "2.1"
#define SDK_OPTION_FAST (1 << 4)
#define SDK_STREAM_VERSION 7
typedef void *sdk_session;
typedef struct { char tag; const uint8_t *next_in; unsigned avail_in; long total; int version; } sdk_stream;
#pragma pack(push, 1)
struct sdk_packed { char tag; long total; };
#pragma pack(pop)
static inline int sdk_twice(int n) { return unknown(n); }
SDK_API int SDK_CALL sdk_open(const char *version, sdk_flags options, sdk_session *out) SDK_NONNULL(1);
SDK_EXPORT(bool) sdk_step(sdk_stream *s, struct sdk_packed *p, foreign_t *other, double scale, int64_t offset);
int sdk_load(sdk_session s, const char *filename);
int sdk_odd(foreign_value v);
}
`

func TestTypesFromHeaders(t *testing.T) {
	t.Parallel()
	source := testprog.Source(t, "sdk.c", "void sdk_open(){} void sdk_step(){} void sdk_load(){} void sdk_odd(){} void sdk_private(){}")
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
		return path
	}
	write("include/sdk/base.h", "#pragma once\n#include <sdk/base.h>\ntypedef uint32_t sdk_flags;")
	header := write("include/sdk/sdk.h", "\ufeff"+strings.ReplaceAll(sdkHeader, "\n", "\r\n"))
	first := write("first.h", "typedef short foreign_value;")

	var library string
	for command, want := range map[string]string{"gcc": "40 8 9 2.0, 3", "arm-linux-gnueabihf-gcc": "20 4 5 2.0, (int64)3"} {
		library = build(t, command, source)
		a := read(t, library, first, header)
		expect(t, a, map[string]string{
			"sdk_open": "string, integer, out", "sdk_step": "struct, struct, handle, float, integer", "sdk_load": "handle, path", "sdk_odd": "integer",
		})
		if t.Failed() {
			return
		}
		open, step := a.Find("sdk_open").Params, a.Find("sdk_step").Params
		fields := step[0].Fields
		if got := fmt.Sprintf("%q %d %s %s %s %d", open[0].Texts, open[1].Values, open[2].To.Name, fields[1].Kind, fields[2].Kind, fields[4].Values); got != `["2.1"] [16] sdk_session bytes length [7]` {
			t.Errorf("got %s", got)
		}
		last := strings.TrimSuffix(strings.TrimPrefix(resolve(t, "x = sdk_step(0, 0, 0, 2, 3)", a), "x = (char)sdk_step(0, 0, 0, "), ");")
		if got := fmt.Sprint(step[0].Size, fields[1].Offset, step[1].Size, " ", last); got != want || a.Find("sdk_private").Unfit == "" {
			t.Errorf("with %s, got %s, want %s", command, got, want)
		}
		if got := resolve(t, "sdk_load(path)", a); got != "sdk_load takes 2 arguments, and is given 1" {
			t.Error(got)
		}
	}

	if a, notes, err := Read(Options{library, []string{header}}); err != nil || a.Find("sdk_odd").Unfit != "" ||
		!strings.Contains(fmt.Sprint(notes), "foreign_value is not defined; generated.h was not found") {
		t.Errorf("with a type missing: %v, %v", notes, err)
	}
	for path, want := range map[string]string{
		write("a.h", "int sdk_load(int a b c;"):         `cannot parse "int sdk_load`,
		write("b.h", "#error define SDK_LINUX first\n"): "SDK_LINUX first",
		write("c.h", "#include \"c.h\"\n"):              "c.h is included without end",
		first:                                           "no function that sdk exports is declared",
		library:                                         "is not text",
		dir:                                             "name a header too",
		"absent.h":                                      "no such file",
	} {
		if _, _, err := Read(Options{library, []string{path}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", filepath.Base(path), err, want)
		}
	}
}
