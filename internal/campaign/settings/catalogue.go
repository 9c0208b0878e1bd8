// Package settings learns a program's options and environment variables, and changes those of an input.
//
// It guesses widely, and lets the program decide. Options are guessed from help text, from the tables of
// getopt_long, popt, argp and GLib in the program's data, from what the program compares an unknown argument
// with, and from its other strings. Every letter and digit is a guess too, so getopt's own string needs no
// reading. A Survey then runs each guess on a seed, with and without a value, and keeps the spellings that
// the program treats otherwise than an option that it cannot know.
//
// A variable's name is guessed from the strings that a run passes to functions, which needs no symbol for
// getenv, and from the program's strings. It is real if setting it changes the edges that the run takes.
//
// Values come from help text, from what the program compares an unknown value with, and from the queue.
// Options and data take turns, as in Lee et al., "ZigZagFuzz".
package settings

import (
	"math/rand/v2"
	"slices"
	"strings"

	"spotfuzz/internal/target/input"
)

// valueMark is where an option's name has its value.
const valueMark = "@@"

// maxValues is more than the longest lists of keywords that tools take, such as their formats or codecs.
const maxValues = 128

// A Knob is one way to write an option, or one variable.
type Knob struct {
	// Kind and Name are those of its parts.
	Kind   input.Kind
	Name   string
	Values []string
	// Works is set if the program has been seen to go on to its input with it.
	Works bool
	// Stalls counts its runs that timed out, and Runs all that it was drawn for.
	Stalls, Runs int
}

// HasValue reports whether the program gets the bytes of such a part.
func HasValue(p input.Part) bool {
	return p.Kind == input.Variable || p.Kind == input.Option && strings.Contains(p.Name, valueMark)
}

func (k *Knob) part(value string) input.Part {
	return input.Part{Kind: k.Kind, Name: k.Name, Data: []byte(value)}
}

func (k *Knob) addValue(value string) {
	if len(k.Values) < maxValues && !slices.Contains(k.Values, value) {
		k.Values = append(k.Values, value)
	}
}

// Catalogue is what has been learned. It is stored with gob, and one goroutine uses it at a time.
type Catalogue struct {
	Knobs []*Knob
	// Surveyed has the words of the guesses that have been run.
	Surveyed map[string]bool
	// Sightings counts the runs that have named each variable that is not known to be real.
	Sightings map[string]int
}

// NewCatalogue returns an empty one.
func NewCatalogue() *Catalogue {
	return &Catalogue{Surveyed: map[string]bool{}, Sightings: map[string]int{}}
}

func (c *Catalogue) find(kind input.Kind, name string) *Knob {
	for _, k := range c.Knobs {
		if k.Kind == kind && k.Name == name {
			return k
		}
	}
	return nil
}

func (c *Catalogue) knob(kind input.Kind, name string) *Knob {
	k := c.find(kind, name)
	if k == nil {
		k = &Knob{Kind: kind, Name: name}
		c.Knobs = append(c.Knobs, k)
	}
	return k
}

// Adopt learns from a part with which the program goes on to its input.
func (c *Catalogue) Adopt(p input.Part) {
	k := c.knob(p.Kind, p.Name)
	if k.Works = true; HasValue(p) && len(p.Data) <= LongestWord {
		k.addValue(string(p.Data))
	}
}

// draw chooses a knob, or nil. One that has never worked may need another beside it, so it keeps a small
// chance. One that stalls loses its chance in proportion, since a time-out costs as much as dozens of runs.
func (c *Catalogue) draw(rng *rand.Rand) (k *Knob) {
	const tries, failingOdds, stallCost = 32, 16, 32
	for range min(len(c.Knobs), 1) * tries {
		k = c.Knobs[rng.IntN(len(c.Knobs))]
		if (k.Works || rng.IntN(failingOdds) == 0) && rng.IntN(1+k.Runs+stallCost*k.Stalls) <= k.Runs {
			break
		}
	}
	return k
}
