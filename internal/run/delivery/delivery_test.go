package delivery

import (
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

func TestEachProgramGetsItsKind(t *testing.T) {
	const data = "a\x00b"
	for _, c := range []struct {
		program        exec.Program
		kind           input.Kind
		contents, word string
		stdin          Stdin
	}{
		{exec.Program{Args: []string{"p", "-i@@"}}, "file", data, "PATH", Empty},
		{exec.Program{Args: []string{"p"}, InputPath: "/x/y"}, "file", data, "PATH", Empty},
		{exec.Program{Args: []string{"@@"}}, "stdin", data, "PATH", InputFile},
		{exec.Program{Args: []string{"p", "@@"}, InputArg: true}, "argument", data, "a", Empty},
		{exec.Program{Args: []string{"p"}, Socket: "listen tcp:127.0.0.1:80"}, "message", "", "PATH", Empty},
		{exec.Program{Args: []string{"p"}, Socket: "connect unix:/s", OpenStdin: true}, "message", "", "PATH", Silent},
	} {
		d := For(c.program)
		in := d.Form.Of([]byte(data))
		if d.Err != nil || d.Form.Kind != c.kind || d.Blank.Parts[0].Kind != c.kind || d.Stdin != c.stdin ||
			string(d.Contents(in)) != c.contents || d.Word(in, "PATH") != c.word {
			t.Errorf("%+v: got %+v", c.program, d)
		}
	}
}

func TestSettingsThatDoNotGoTogether(t *testing.T) {
	for want, program := range map[string]exec.Program{
		"leave out -f":    {Args: []string{"p", "@@"}, InputArg: true, InputExt: "png"},
		"exactly one @@":  {Args: []string{"p", "@@", "@@"}, InputArg: true},
		"exactly one":     {InputArg: true},
		"at most":         {Args: []string{"p", "@@" + strings.Repeat("x", maxAround+1)}, InputArg: true},
		"names no socket": {Args: []string{"p"}, Socket: "80"},
	} {
		if err := For(program).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
