package safetext

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

func TestTerminal(t *testing.T) {
	for in, want := range map[string]string{
		"plain é 日本":   "plain é 日本",
		"\x1b[2Ja\r\n": `\x1b[2Ja\r\n`,
		"a\xffb\u009b": `a\xffb\u009b`,
		"x\u202etxt":   `x\u202etxt`,
	} {
		if got := Terminal(in); got != want {
			t.Errorf("Terminal(%q) = %q, want %q", in, got, want)
		}
	}
	if got := Lines("a\x07\nb"); got != "a\\a\nb" {
		t.Errorf("Lines = %q", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		got := Terminal(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")))
		if strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("%q holds a control character", got)
		}
	})
}

func TestShellSeesOnlyText(t *testing.T) {
	const odd = "a b'c\"$HOME`echo x`\\\n*"
	script := `printf '%s|' ` + Shell(odd, "") + ` "` + Inert(odd) + `"`
	got, err := exec.Command("sh", "-c", script).Output()
	if want := odd + "||a b_c__HOME_echo x____|"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
