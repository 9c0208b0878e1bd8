package beside

import (
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/input"
)

// Completion is what a program needs before it reads an input.
type Completion struct {
	Input input.Input
	// Ending is as for -e, or empty if the program's own will do.
	Ending string
	Use    evidence.FileUse
}

// Complete is for a run that has missed files and has not read its input. It adds the missing files. If that is of no
// help, the program may put an ending of its own on the path that it is given, so it also tries those that were missed.
func Complete(p exec.Program, in input.Input, use evidence.FileUse) (c Completion, ok bool) {
	if c, ok = supplyAll(p, in, use); ok || !delivery.For(p).LacksEnding() {
		return c, ok
	}
	const mostEndings = 4 // one, in both cases, and another
	for _, name := range use.Missed[:min(len(use.Missed), mostEndings)] {
		if p.InputExt, ok = strings.CutPrefix(name, input.MainName+"."); !ok {
			continue
		}
		in = in.Clone()
		in.Parts[len(in.Parts)-1].Name = name
		if c, ok = supplyAll(p, in, Watch(p, in)); ok {
			c.Ending = p.InputExt
			return c, true
		}
	}
	return c, false
}

func supplyAll(p exec.Program, in input.Input, use evidence.FileUse) (Completion, bool) {
	const mostRounds = 4 // a program gives up at the first file that it misses, and few need more
	d := delivery.For(p)
	isRead := func(name string) bool { return slices.Contains(use.Read, name) }
	for round := 0; !isRead(d.FileName) && !slices.ContainsFunc(d.Names, isRead); round++ {
		if len(use.Missed) == 0 || round == mostRounds {
			return Completion{}, false
		}
		for _, name := range use.Missed[:min(len(use.Missed), mostFiles)] {
			in = With(d.Form, in, name, Filler)
		}
		use = Watch(p, in)
	}
	return Completion{Input: in, Use: use}, true
}
