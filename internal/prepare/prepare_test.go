package prepare

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/base/usage"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/workspace"
)

// product is a program with a library of its own, and a workspace for it.
type product struct {
	t       *testing.T
	dir     string
	program string
	notes   []string
}

// newProduct's program reads the file that its argument names.
func newProduct(t *testing.T) *product {
	p := &product{t: t, dir: t.TempDir()}
	p.program = filepath.Join(p.dir, "prog")
	p.buildLibrary("return c == 'a';")
	source := testprog.Source(t, "prog.c", `#include <stdio.h>
		int parse(int);
		int main(int argc, char **argv) { FILE *f = argc > 1 ? fopen(argv[1], "r") : 0; return f ? parse(getc(f)) : 2; }`)
	testprog.Compile(t, "gcc", source, p.program, "-L"+p.dir, "-lparse", "-Wl,-rpath,$ORIGIN")
	return p
}

func (p *product) buildLibrary(body string, flags ...string) {
	testprog.Compile(p.t, "gcc", testprog.Source(p.t, "parse.c", "int parse(int c) {"+body+"}"), filepath.Join(p.dir, "libparse.so"), append(flags, "-shared", "-fPIC")...)
}

// request is a command whose flags of these names have given the conditions.
func (p *product) request(command []string, c Conditions, typed ...string) Request {
	c.Typed = func(flag string) bool { return slices.Contains(typed, flag) }
	p.notes = nil
	return Request{Dir: filepath.Join(p.dir, "out"), Command: command, Conditions: &c, User: User{
		Note:     func(format string, args ...any) { p.notes = append(p.notes, fmt.Sprintf(format, args...)) },
		Progress: func(string) (func(int, int), func()) { return func(int, int) {}, func() {} },
	}}
}

// prepared opens a target in one of a request's ways, and prepares and saves it.
func (p *product) prepared(open func() (*Target, error)) *Target {
	p.t.Helper()
	target, err := open()
	if err == nil {
		err = errors.Join(target.Prepare(), target.Save())
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return target
}

func (p *product) wantNotes(want ...string) {
	p.t.Helper()
	if !slices.EqualFunc(p.notes, want, strings.Contains) {
		p.t.Errorf("the notes are %q, want %q", p.notes, want)
	}
}

func TestRewritesOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	p := newProduct(t)
	first := p.prepared(p.request([]string{p.program, "@@"}, Conditions{}).Own).Runner.Identity()
	p.wantNotes("rewriting prog")
	again := p.prepared(p.request(nil, Conditions{}).Own)
	pins, err := again.Builds.Pin()
	if again.Program.Unchanged = pins; err != nil || again.Runner.Identity() != first {
		t.Errorf("the identity changes by itself, or %v", err)
	}
	p.wantNotes()

	p.buildLibrary("return c == 'b';")
	if _, err := again.Builds.Pin(); err == nil || pins.Check() == nil {
		t.Error("a campaign would go on with the new library")
	}
	if changed := p.prepared(p.request(nil, Conditions{}).Own); changed.Runner.Identity() == first {
		t.Error("measurements of the old library would be kept")
	}
	p.wantNotes("libparse.so has changed", "rewriting prog")
}

func TestConditionsAreRememberedUntilACommandLineReplacesThem(t *testing.T) {
	t.Parallel()
	p := newProduct(t)
	command := []string{p.program, "@@"}
	want := func(open func() (*Target, error), timeout int, env ...string) {
		t.Helper()
		if got := p.prepared(open); got.TimeoutMS != timeout || !slices.Equal(got.Program.Env, env) {
			t.Errorf("got -t %d and %q, want %d and %q", got.TimeoutMS, got.Program.Env, timeout, env)
		}
	}
	want(p.request(command, Conditions{Timeout: "50+", Env: []string{"A=1", "B=1"}}, "timeout", "env").Own, 50, "A=1", "B=1")
	want(p.request(nil, Conditions{Env: []string{"A=2"}}, "env").Own, 50, "B=1", "A=2")
	want(p.request(nil, Conditions{Timeout: "70"}, "timeout").Borrow, 70, "B=1", "A=2")
	want(p.request(nil, Conditions{}).Own, 50, "B=1", "A=2")
	want(p.request(command, Conditions{}).Own, 0)

	if _, err := p.request(nil, Conditions{Timeout: "soon"}, "timeout").Own(); !usage.Is(err) {
		t.Errorf("a bad -t gives %v", err)
	}
}

func TestTheLookoutHurriesOnlyForANewDoor(t *testing.T) {
	l := &Lookout{doors: map[uint32]bool{7: true}}
	l.Offer(workspace.Entry{Path: "seed", Orig: "a"}, nil)
	l.Offer(workspace.Entry{Path: "door", NewCov: true}, []exec.Hit{{Edge: 7}})
	l.Offer(workspace.Entry{Path: "same door", NewCov: true}, []exec.Hit{{Edge: 7}})
	l.Offer(workspace.Entry{Path: "new count"}, nil)
	var got []string
	for _, rested := range []float64{0, urgentRestFactor, urgentRestFactor, restFactor, restFactor, restFactor, restFactor} {
		got = append(got, l.next(rested))
	}
	if want := []string{"", "door", "", "same door", "seed", "new count", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Only an input that starts with x gets as far as zlib, which the program's library needs.
func TestOnlyTheInputThatCallsALibraryTakesADoor(t *testing.T) {
	t.Parallel()
	p := newProduct(t)
	for _, calls := range []string{"-fplt", "-fno-plt"} {
		p.buildLibrary("int puts(const char *); char *zlibVersion(void); if (c == 'x') puts(\"\"), puts(zlibVersion()); return c == 'a';", calls, "-l:libz.so.1")
		target := p.prepared(p.request([]string{p.program, "@@"}, Conditions{}).Own)
		l, err := target.NewLookout(true)
		e, startErr := target.Start()
		if err := errors.Join(err, startErr); err != nil {
			t.Fatal(err)
		}
		for _, input := range []string{"a", "b", "x", "xx"} {
			response, traceErr := e.Run(exec.Trace(delivery.For(target.Program).Form.Of([]byte(input))))
			l.Offer(workspace.Entry{Path: input}, response.Last().Hits)
			err = errors.Join(err, traceErr)
		}
		if err := errors.Join(err, e.Close()); err != nil || !slices.Equal(l.urgent, []string{"x"}) {
			t.Errorf("%s: %q are urgent, %v", calls, l.urgent, err)
		}
	}
}
