package campaign

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
)

func TestMostRunsAreBehindALoginAndSomeChangeIt(t *testing.T) {
	const steps = 10
	list := input.Form{List: true}
	seed := list.Of(slices.Collect(bytes.Lines([]byte("0\n1\n2\n3\n4\n5\n6\n7\n8\n9\nget\nput\n")))...)
	login := input.Input{Parts: seed.Parts[:steps]}.Flat(nil)
	r := newRig(t, func(sent []byte, res *exec.Result) {
		hit(res, 0)
		if rest, ok := bytes.CutPrefix(sent, login); ok && len(rest) > 0 {
			hit(res, 1+int(rest[0])%32)
		} else if len(sent) > len(login) && sent[0] == '0' && sent[1] == '\n' && sent[2] == '3' {
			crash(res)
		}
	}).withSeeds(string(list.Bytes(seed)))
	r.Target.Form, r.MaxExecs = list, 200_000
	only(t, "havoc", "splice", "walk", "trim", "learn")
	behind := 0
	r.after = func(request exec.Request, in input.Input, _ *exec.Response) {
		if in.Common(request.Inputs[0]) < request.Shared || request.Shared > 0 && len(in.Parts) <= request.Shared {
			t.Fatalf("%q and %q do not share %d parts, and go on", in, request.Inputs[0], request.Shared)
		}
		if request.Shared >= steps {
			behind++
		}
	}
	if s := r.mustRun(); behind < int(s.Execs)*2/3 || s.Crashes == 0 {
		t.Errorf("%d of %d runs were behind the login, and %d crashed in it", behind, s.Execs, s.Crashes)
	}
}

func TestALimitThatNoListFitsIsNamed(t *testing.T) {
	r := newRig(t, ladder("a", nothing))
	r.Target.Form, r.MaxLen = input.Form{List: true}, 3
	if _, err := r.run(); err == nil || !strings.Contains(err.Error(), "-G 3 leaves no room") {
		t.Error(err)
	}
}
