package settings

import (
	"slices"
	"testing"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/dev/testprog"
)

const help = `Usage: tool [-v] [-j N] FILE
  -C, --demangle[=STYLE]  Decode names; STYLE can be "none",
                            "gnu-v3" or "rust"
      --[no-]color        Colour the output
  -U[dle] --base=[8|16]
  -scale M/N      Scale by a fraction
  -resize <w> <h> .... resize the picture
  -c lzw[:opts]   compress; for example, -c lzw:2 for differences
  -depth int
    	how deep to go (default 12)
  -quiet suppress all output
tool: option '--=' is ambiguous; possibilities: '--hidden' '--base'
`

func TestHelpGivesOptionsFormsAndValues(t *testing.T) {
	var gs guesses
	gs.readHelp(help, true)
	for _, want := range []struct{ word, form, value string }{
		{"-v", "", ""}, {"-j", "-j @@", ""}, {"--demangle", "--demangle=@@", "gnu-v3"}, {"-C", "", "rust"}, {"--color", "", ""}, {"--no-color", "", ""},
		{"-U", "-U@@", ""}, {"--base", "--base=@@", "16"}, {"-scale", "-scale @@", "1/2"}, {"-resize", "-resize @@ @@", ""},
		{"-c", "-c @@", "lzw:2"}, {"-depth", "-depth @@", "12"}, {"-quiet", "", ""}, {"--hidden", "", ""},
	} {
		g := gs.byWord[want.word]
		if g == nil || !slices.Equal(g.forms, appendNew(nil, want.form)) || want.value != "" && !slices.Contains(g.values, want.value) {
			t.Errorf("got %+v, want %+v", g, want)
		}
	}
}

const tables = `#include <argp.h>
#include <getopt.h>
struct option plain[] = {{"first-flag", 0, 0, 'f'}, {"with-value", 1, 0, 300}, {0}};
const struct argp_option gnu[] = {{"from-argp", 'a', "N", 0, "doc"}, {0}};
const struct { const char *name; char letter; unsigned type; void *place; int value; const char *doc, *value_doc; } popt[] = {{"from-popt", 'p', 1, 0, 0, "doc"}, {0}};
int main(int argc, char **argv) { return getopt_long(argc, argv, "", plain, 0) + gnu[argc].key + popt[argc].type; }
`

func TestTablesAreFoundOnEveryProcessor(t *testing.T) {
	source := testprog.Source(t, "tables.c", tables)
	for _, build := range [][]string{{"gcc"}, {"gcc", "-static"}, {"aarch64-linux-gnu-gcc"}, {"arm-linux-gnueabihf-gcc"}, {"mips-linux-gnu-gcc"}} {
		image, err := elfimage.OpenAny(testprog.BuildWith(t, build[0], source, append(build[1:], "-s")...))
		if err != nil {
			t.Fatal(err)
		}
		var gs guesses
		gs.readTables(image)
		for word, form := range map[string]string{"--first-flag": "", "--with-value": "--with-value=@@", "--from-argp": "", "--from-popt": ""} {
			if g := gs.byWord[word]; g == nil || !slices.Equal(g.forms, appendNew(nil, form)) {
				t.Errorf("%v: for %s, got %+v", build, word, g)
			}
		}
	}
}
