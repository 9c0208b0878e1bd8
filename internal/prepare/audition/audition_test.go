package audition

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/formats"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// program gives the result of an input, under the ending of its name.
type program func(data, ending string) exec.Result

type scripted struct {
	program
	ending string
	runs   *int
}

func (s scripted) Run(r exec.Request) (exec.Response, error) {
	*s.runs++
	return exec.Response{Results: []exec.Result{s.program(string(r.Inputs[0].Flat(nil)), s.ending)}}, nil
}
func (scripted) Info() exec.Info { return exec.Info{} }
func (scripted) Close() error    { return nil }

// exit is a run that takes edge 0, and count edges from first on.
func exit(code int, first, count uint32) exec.Result {
	r := exec.Result{ExitCode: code, Hits: []exec.Hit{{Count: 1}}}
	for i := range count {
		r.Hits = append(r.Hits, exec.Hit{Edge: first + i, Count: 1})
	}
	return r
}

func ending(status exec.Status, r exec.Result) exec.Result {
	r.Status = status
	return r
}

// table is a program with a result for some inputs, and another for the rest.
func table(rest exec.Result, results map[string]exec.Result) program {
	return func(data, _ string) exec.Result {
		if r, ok := results[data]; ok {
			return r
		}
		return rest
	}
}

func audition(p program) (_ Audition, runs *int) {
	runs = new(int)
	a := Audition{
		Config: exec.Config{Program: exec.Program{Args: []string{"p", "@@"}}}, MaxLen: input.UsualSize, Time: time.Hour,
		Start: func(c exec.Config) (exec.Executor, error) { return scripted{p, c.Program.InputExt, runs}, nil },
	}
	for _, name := range []string{"a", "b", "c", "dd"} {
		a.Files = append(a.Files, formats.File{Name: "x." + name, Data: []byte(name)})
	}
	return a, runs
}

func describe(o Outcome) string {
	contents := func(seeds []Seed) (all []string) {
		for _, s := range seeds {
			all = append(all, string(s.Input.Flat(nil)))
		}
		return all
	}
	return strings.TrimSpace(fmt.Sprint(contents(o.Accepted), contents(o.Faults), " ", o.Ending))
}

func TestChoice(t *testing.T) {
	type results = map[string]exec.Result
	crash := func(first uint32) exec.Result { return ending(exec.Crashed, exit(0, first, 1)) }
	byEnding := func(data, ending string) exec.Result {
		return map[string]exec.Result{"b.b": exit(0, 100, 50), "c.c": exit(0, 200, 20)}[data+"."+ending]
	}
	for name, c := range map[string]struct {
		program
		change func(*Audition)
		want   string
	}{
		"one status for all":         {table(exit(1, 1, 5), results{"a": exit(1, 50, 9), "b": exit(1, 100, 90)}), nil, "[b] []"},
		"any bytes go as far":        {table(exit(0, 1, 80), results{" ": exit(0, 0, 0)}), nil, "[] []"},
		"the best first":             {table(exit(0, 1, 5), results{"a": exit(0, 100, 30), "b": exit(0, 200, 90), "c": exit(0, 200, 85)}), nil, "[b a] []"},
		"little beside the best":     {table(exit(0, 1, 5), results{"a": exit(0, 100, 30), "b": exit(0, 200, 900)}), nil, "[b] []"},
		"success needs few edges":    {table(exit(1, 1, 5), results{"a": exit(0, 100, 1), "b": exit(0, 200, 90)}), nil, "[b a] []"},
		"refusal needs many":         {table(exit(1, 1, 5), results{"a": exit(1, 100, 20), "b": exit(0, 200, 100), "c": exit(1, 400, 50)}), nil, "[b c] []"},
		"work without probes":        {table(exit(1, 1, 5), results{"c": exit(0, 1, 5)}), nil, "[c] []"},
		"crashes on what it refuses": {table(crash(1), results{"c": exit(0, 10, 2)}), nil, "[c] []"},
		"each crash once":            {table(exit(0, 1, 5), results{"a": crash(10), "b": crash(10), "c": ending(exec.TimedOut, exit(0, 20, 50))}), nil, "[] [a c]"},
		"cells are no edges":         {table(exit(0, 1, 5), results{"a": exit(0, 100, 50)}), func(a *Audition) { a.Cells = []abi.Span{{Offset: 100, Size: 45}} }, "[] []"},
		"too long":                   {table(exit(1, 1, 5), results{"dd": exit(0, 100, 50)}), func(a *Audition) { a.MaxLen = 1 }, "[] []"},
		"an ending":                  {byEnding, func(a *Audition) { a.MayRename, a.Mentions = true, map[string]bool{"b": true, "c": true} }, "[b] [] b"},
		"only mentioned endings":     {byEnding, func(a *Audition) { a.MayRename, a.Mentions = true, map[string]bool{"c": true} }, "[c] [] c"},
		"a name that must stay":      {byEnding, func(a *Audition) { a.Mentions = map[string]bool{"b": true} }, "[] []"},
		"no start":                   {byEnding, func(a *Audition) { a.Start = func(exec.Config) (exec.Executor, error) { return nil, errors.New("no") } }, "[] []"},
	} {
		a, _ := audition(c.program)
		if c.change != nil {
			c.change(&a)
		}
		if got := describe(a.Run()); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestCostIsBounded(t *testing.T) {
	a, runs := audition(table(ending(exec.TimedOut, exit(0, 1, 1)), nil))
	a.MayRename, a.Mentions = true, map[string]bool{"a": true}
	if a.Run(); *runs != mostTimeouts {
		t.Errorf("a program that always hangs was run %d times", *runs)
	}
	a, runs = audition(table(exit(0, 1, 1), nil))
	if a.Time = -1; a.Run().Untried != len(a.Files) || *runs > 0 {
		t.Errorf("with no time, there were %d runs, and %d files untried", *runs, a.Run().Untried)
	}
}

func TestMentionedFormatsComeFirst(t *testing.T) {
	mentions := Mentions(formats.All(), []byte("\x00a.PNG\x00gz\x00unzip\x00*.xz\x00"), []byte("tar files\x00pdf\x00"))
	if got := slices.Sorted(maps.Keys(mentions)); !slices.Equal(got, []string{"pdf", "png", "xz"}) {
		t.Errorf("found %v", got)
	}
	a, _ := audition(table(exit(1, 1, 1), map[string]exec.Result{"a": exit(0, 10, 20), "c": exit(0, 10, 20)}))
	if a.Mentions = map[string]bool{"c": true}; describe(a.Run()) != "[c] []" {
		t.Errorf("got %s", describe(a.Run()))
	}
}
