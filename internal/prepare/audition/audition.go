// Package audition finds which files of package formats a program accepts.
//
// An exit status alone cannot tell: many programs give the same one whatever they read. So each file's edges are held
// against those of a blank input and of junk, and the files that add most are kept, as cmin would keep them. A status
// counts where junk does not get the same one.
//
// A program that accepts nothing may go by the ending of a file's name, so the endings that it mentions are tried too.
// One that takes several files gets each format in all of them, and then in one at a time.
package audition

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/prepare/formats"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Audition is the trial of the files on one program.
type Audition struct {
	Config exec.Config
	Start  feed.Starter
	Files  []formats.File
	// Mentions has the endings that occur in the program. Files with those are tried first.
	Mentions map[string]bool
	// MayRename is set if the input's file may be given an ending.
	MayRename bool
	// Cells are the ids that count no edges.
	Cells []abi.Span
	// MaxLen is the limit on an input. Longer ones are not tried, since they would be cut.
	MaxLen int
	// Time is for trying the files. Looking for an ending may take as long again.
	Time time.Duration
}

// Seed is an input, named after the files in it.
type Seed struct {
	Name  string
	Input input.Input
}

// Outcome is what an audition found.
type Outcome struct {
	// Accepted has the useful inputs, the best first.
	Accepted []Seed
	// Faults has an input for each way in which the files crash or hang the program.
	Faults []Seed
	// Ending, if set, is what the input's name must end in for all this.
	Ending string
	// Untried is how many files there was no time for.
	Untried int
}

// Run holds the audition. A program that cannot be run accepts nothing: its campaign will say what is wrong.
func (a Audition) Run() Outcome {
	a.Files = slices.Clone(a.Files)
	slices.SortStableFunc(a.Files, func(x, y formats.File) int { return cmp.Compare(a.rank(x), a.rank(y)) })
	r, ending := a.tryFiles(), ""
	if a.MayRename && !r.stuck() && !slices.ContainsFunc(r.files, r.passes) {
		if ending = a.findEnding(r); ending != "" {
			a.Config.Program.InputExt = ending
			r = a.tryFiles()
		}
	}
	return Outcome{Accepted: r.accepted(), Faults: r.faults(), Ending: ending, Untried: r.untried}
}

func (a Audition) rank(f formats.File) int {
	if a.Mentions[f.Ending()] {
		return 0
	}
	return 1
}

// junk is in no format. It shows what a program does with any bytes, and with any text.
func junk() [][]byte {
	binary := make([]byte, 512)
	for i := range binary {
		binary[i] = byte(i*167 + 1) // each value twice
	}
	return [][]byte{binary, bytes.Repeat([]byte("Qzx vwk 19 jhq, plm.\n"), 24)}
}

func (a Audition) tryFiles() *round {
	r := a.begin(time.Now().Add(a.Time))
	defer r.end()
	d := delivery.For(a.Config.Program)
	r.try(&r.blank, Seed{Input: d.Blank})
	for _, data := range junk() {
		r.try(&r.junk, Seed{Input: d.Form.Of(data[:min(len(data), a.MaxLen/len(d.Blank.Parts))])})
	}
	for _, f := range a.Files {
		r.try(&r.files, Seed{f.Name, d.Form.Of(f.Data)})
	}
	if len(d.Blank.Parts) > 1 {
		a.tryEachPart(r, len(d.Blank.Parts))
	}
	return r
}

// tryEachPart puts each file in one part of the best input so far, for one part after another.
func (a Audition) tryEachPart(r *round, parts int) {
	const joint = "+"
	for i := range parts {
		best, gain := r.best(r.files, r.baseline())
		if gain == 0 {
			return
		}
		names := slices.Repeat(strings.Split(best.Name, joint), parts)[:parts]
		for _, f := range a.Files {
			if names[i] = f.Name; !bytes.Equal(f.Data, best.Input.Parts[i].Data) {
				r.try(&r.files, Seed{strings.Join(names, joint), best.Input.With(i, f.Data)})
			}
		}
	}
}

// findEnding returns the ending that does more for its files than any file did without one, or "".
// Each takes a new start of the program.
func (a Audition) findEnding(plain *round) (found string) {
	_, most := plain.best(plain.files, plain.baseline())
	most = max(most, leastGain-1)
	seen, form := edgesOf(plain.blank, plain.junk, plain.files), delivery.For(a.Config.Program).Form
	deadline, tried := time.Now().Add(a.Time), map[string]bool{}
	for _, f := range a.Files {
		ending := f.Ending()
		if !a.Mentions[ending] || tried[ending] || time.Now().After(deadline) {
			continue
		}
		tried[ending], a.Config.Program.InputExt = true, ending
		r := a.begin(deadline)
		r.try(&r.files, Seed{f.Name, form.Of(f.Data)})
		r.end()
		if len(r.files) > 0 && r.files[0].gain(seen) > most {
			found, most = ending, r.files[0].gain(seen)
		}
	}
	return found
}

// Mentions lists the endings of the files that also end a string in one of some programs, in either case.
func Mentions(files []formats.File, programs ...[]byte) map[string]bool {
	endings, found := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		endings[f.Ending()] = true
	}
	for _, program := range programs {
		start := 0
		for i, c := range program {
			if lower := c | 0x20; 'a' <= lower && lower <= 'z' || '0' <= c && c <= '9' {
				continue
			}
			// Machine code is full of short words, so those count only after a dot.
			const short, longest = 2, 8
			if n := i - start; c == 0 && n > 0 && n <= longest && (n > short || start > 0 && program[start-1] == '.') {
				if word := strings.ToLower(string(program[start:i])); endings[word] {
					found[word] = true
				}
			}
			start = i + 1
		}
	}
	return found
}
