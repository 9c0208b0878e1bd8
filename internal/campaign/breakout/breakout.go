// Package breakout turns an input whose bytes reach a shell's command, or end a path, into one that reaches a marker
// of package abi. The idea of harmless markers is that of OSS-Fuzz's SystemSan, which waits for a mutation to spell one.
//
// A run lists its commands and paths, and Find matches them with spans of the input. A script's eval and a shell's stdin
// show no command, so once a shell runs, every other word is a place too. At each place, Try goes through these steps:
//
//  1. It lengthens the span by a plain word, in each way that may keep the format whole, until the word arrives.
//  2. It puts each payload there, in each encoding, until one touches a marker.
//  3. It runs controls, which name the marker with no trick. If one touches it too, the input was meant
//     to choose the command or the path, and there is no bug.
//  4. It drops the parts that are not needed, and blanks what else a shell would act on.
package breakout

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Subject is an input to work on.
type Subject struct {
	Form  input.Form
	Input input.Input
	// Views are those of its parts that are data, and of the encoded spans in them.
	Views []View
	// IsUsers is set for a seed that the user gave, and IsBinary if the one that it comes from is no text.
	IsUsers, IsBinary bool
	// Run runs an input with the markers.
	Run func(input.Input) (exec.Used, error)
	// Repair, if set, stores in a view's bytes the checksums that only the program can compute.
	Repair func(view int, data []byte) ([]byte, error)
}

// View is one within a part.
type View struct {
	Part int
	*shape.View
}

// Outcome is how the attempts at a place have ended.
type Outcome int

// The outcomes.
const (
	Lost  Outcome = iota // a change to the span does not reach the command or the path
	Held                 // no payload has touched a marker
	Meant                // the input is meant to be the whole command or path
	BrokeOut
)

// An edit puts a text in place of a span of a view.
type edit struct {
	from, to int
	text     string
}

func (e edit) apply(data []byte) []byte {
	return slices.Concat(data[:e.from], []byte(e.text), data[e.to:])
}

// attempt is the work at one place. After an error, nothing more is run and no marker is touched.
type attempt struct {
	*Subject
	Place
	view View
	// parts and data are the input's and the view's, as far as they have been blanked.
	parts []input.Part
	data  []byte
	way   way
	// at is where a text can be added to the span.
	at  int
	err error
}

// Try makes the attempts at a place. Quick leaves out all but the likeliest payloads. With BrokeOut, it returns the input that did.
func (s *Subject) Try(p Place, quick bool) (Outcome, input.Input, error) {
	view := s.Views[p.view]
	a := &attempt{Subject: s, Place: p, view: view, parts: s.Input.Parts, data: view.Data, way: inserting, at: p.To}
	if (p.IsPath || !p.IsGuess) && !a.findWay() {
		return Lost, input.Input{}, a.err
	}
	var outcome Outcome
	var e edit
	if p.IsPath {
		outcome, e = a.climb()
	} else {
		outcome, e = a.inject(quick)
	}
	if outcome != BrokeOut {
		return outcome, input.Input{}, a.err
	}
	if !s.IsUsers && !p.IsPath {
		a.defuse(e)
	}
	in, ok := a.render(a.way, e)
	if !ok { // a control that was not run has proved nothing
		return Held, input.Input{}, a.err
	}
	in, err := shrink.DropParts(s.Form, in, func(fewer input.Input) (bool, error) {
		used, err := s.Run(fewer)
		return used.Touched != abi.MarkerUntouched, err
	})
	return BrokeOut, in, err
}

// render returns the whole input after an edit, if the way can make that.
func (a *attempt) render(w way, e edit) (input.Input, bool) {
	data := w.change(a.data, a.Place, e)
	if data == nil || a.err != nil {
		return input.Input{}, false
	}
	if !w.isWhole {
		data = a.view.Mend(data, shape.Follow)
	}
	if a.Repair != nil {
		if data, a.err = a.Repair(a.Place.view, data); a.err != nil {
			return input.Input{}, false
		}
	}
	return withBody(input.Input{Parts: a.parts}, a.view.Part, bytes.Clone(a.view.Pack(data))), true
}

func (a *attempt) run(w way, e edit) (used exec.Used) {
	if in, ok := a.render(w, e); ok {
		used, a.err = a.Run(in)
	}
	return used
}

// touches reports whether an edit leads to a marker. One that starts outside the span is merely inserted.
func (a *attempt) touches(e edit) bool { return a.touch(e) != abi.MarkerUntouched }

func (a *attempt) touch(e edit) abi.Touch {
	if e.from < a.From || e.to > a.To {
		return a.run(inserting, e).Touched
	}
	return a.run(a.way, e).Touched
}

// probe is as long as formats align their names.
const probe = abi.MarkerStem + "0"

// findWay reports whether a word can be added to the span, or else put in place of its end.
func (a *attempt) findWay() bool {
	ends := []int{a.To, a.From}
	if a.IsPath {
		ends = slices.Compact([]int{a.To, a.To - len(a.ending())})
	}
	for _, a.at = range ends {
		for _, a.way = range waysFor(a.data, a.Place) {
			if a.arrives(a.run(a.way, edit{a.at, a.at, probe})) {
				return true
			}
		}
	}
	a.way, a.at = overwriting, a.To
	return a.arrives(a.run(a.way, edit{max(a.To-len(probe), a.From), a.To, probe}))
}
