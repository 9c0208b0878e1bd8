package settings

import (
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/edgeset"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Lab runs experiments.
type Lab interface {
	// Run gives a result with Hits, which are the caller's to keep.
	Run(input.Input) (exec.Result, error)
	// Calls gives the arguments of a run's calls, with exec.Names, until the next time. They are none if they cannot be logged.
	Calls(input.Input) ([]abi.CompareArgs, error)
}

// Survey tries guesses on one seed, and fills a catalogue with those that the program knows.
type Survey struct {
	*Catalogue
	lab   Lab
	form  input.Form
	clues Clues

	seed     input.Input
	exitCode int // the seed's
	// tellsApart is set if the seed takes another path than an empty input.
	tellsApart bool
	// ordinary has the edges of runs with no real option.
	ordinary edgeset.Bitmap
	// lenient is set if the program goes on after an option that it does not know.
	lenient bool
	waiting []*guess
}

// NewSurvey works on a seed that has no settings, and should be valid.
func NewSurvey(c *Catalogue, lab Lab, form input.Form, clues Clues, seed input.Input) (*Survey, error) {
	s := &Survey{Catalogue: c, lab: lab, form: form, clues: clues, seed: seed}
	usual, err := lab.Run(seed)
	if err != nil {
		return nil, err
	}
	empty, err := lab.Run(Emptied(form, seed))
	s.exitCode, s.tellsApart = usual.ExitCode, usual.Path != empty.Path
	if s.noteOrdinary(usual); err != nil || !form.Takes(input.Option) {
		return s, err
	}
	for _, name := range []string{"--" + nonsense, "--" + nonsense + "=1", "-%", "-%" + nonsense, "1"} {
		o, err := s.try(input.Part{Kind: input.Option, Name: name})
		if err != nil {
			return nil, err
		}
		s.noteOrdinary(o.Result)
		s.lenient = s.lenient || o.works && name[0] == '-'
	}
	var gs guesses
	err = s.guessCompared(&gs)
	clues.guessOptions(&gs)
	s.waiting = slices.DeleteFunc(gs.list, func(g *guess) bool { return c.Surveyed[g.word] })
	// The solver can turn these into options that are compared a byte at a time.
	free := c.knob(input.Option, valueMark)
	free.Values = appendNew(free.Values, "-"+nonsense, "--"+nonsense, nonsense)
	return s, err
}

// Emptied returns an input with the same settings, and no data.
func Emptied(form input.Form, in input.Input) input.Input {
	return input.Input{Parts: slices.Concat(in.Parts[:in.Settings()], form.Of(nil).Parts)}
}

func (s *Survey) with(p input.Part) input.Input {
	return input.Input{Parts: s.form.Add(slices.Clone(s.seed.Parts), p)}
}

func (s *Survey) noteOrdinary(r exec.Result) {
	for _, hit := range r.Hits {
		s.ordinary.Put(hit.Edge, true)
	}
}

// outcome is what the program made of one setting.
type outcome struct {
	exec.Result
	// works is set if it ended as well as the seed does, and its path depended on the data.
	works bool
	// known is set if it was not taken for an unknown option.
	known bool
}

func (s *Survey) try(p input.Part) (o outcome, err error) {
	in := s.with(p)
	if o.Result, err = s.lab.Run(in); err != nil {
		return o, err
	}
	if o.works = o.Status == exec.Exited && (o.ExitCode == 0 || o.ExitCode == s.exitCode); o.works && s.tellsApart {
		var empty exec.Result
		empty, err = s.lab.Run(Emptied(s.form, in))
		o.works = empty.Path != o.Path
	}
	o.known = o.works && !s.lenient || slices.ContainsFunc(o.Hits, func(hit exec.Hit) bool { return !s.ordinary.Has(hit.Edge) })
	return o, err
}

// Pending reports whether guesses are left, and whether the next is more than a long shot.
func (s *Survey) Pending() (left, likely bool) {
	return len(s.waiting) > 0, len(s.waiting) > 0 && (s.waiting[0].sure || len(s.waiting[0].word) == len("-x"))
}

// Next tries one guess.
func (s *Survey) Next() error {
	g := s.waiting[0]
	bare, err := s.try(input.Part{Kind: input.Option, Name: g.word})
	if err != nil {
		return err
	}
	if bare.known || g.sure && bare.works {
		s.knob(input.Option, g.word).note(bare)
	}
	// An option that wants a value may look unknown without one, since both are errors or both are ignored.
	if bare.known || g.sure || len(g.forms) > 0 || len(g.word) == len("-x") {
		err = s.tryForms(g, bare)
	} else {
		err = s.tryForms(&guess{word: g.word, forms: []string{g.word + "=" + valueMark}}, bare)
	}
	if err != nil {
		return err
	}
	if !bare.works && !g.sure { // the C library of a static program has many ways to refuse a word
		s.noteOrdinary(bare.Result)
	}
	s.Surveyed[g.word], s.waiting = true, s.waiting[1:]
	return nil
}

// usualForms are the ways to give a word a value, the commonest first.
func usualForms(word string) []string {
	if strings.HasPrefix(word, "--") {
		return []string{word + "=" + valueMark, word + " " + valueMark}
	}
	return []string{word + " " + valueMark, word + valueMark, word + "=" + valueMark}
}

// tryForms keeps the ways to give a guess a value that the program knows, up to the first that works.
func (s *Survey) tryForms(g *guess, bare outcome) error {
	forms := g.forms
	if bare.known || g.sure || len(g.forms) == 0 {
		forms = appendNew(slices.Clone(forms), usualForms(g.word)...)
	}
	for i, form := range forms {
		k := &Knob{Kind: input.Option, Name: form}
		o, err := s.try(k.part("1"))
		if err != nil {
			return err
		}
		claimed := i < len(g.forms)
		// After a flag, a value is one more operand or a cluster of unknown letters. That takes no edges of its own.
		isFlag := bare.works && !o.works && !claimed && !s.goesBeyond(o.Result, bare.Result)
		if isFlag || !o.known && (!g.sure || !o.works) {
			continue
		}
		k = s.knob(input.Option, form)
		if k.note(o); o.Status == exec.TimedOut {
			return nil
		}
		if err := s.tryValues(k, g.values, o); err != nil || k.Works && (o.known || k.Stalls > 0) {
			return err
		}
	}
	return nil
}

// goesBeyond reports whether a run takes an edge that is neither ordinary nor another's.
func (s *Survey) goesBeyond(r, other exec.Result) bool {
	var taken edgeset.Bitmap
	for _, hit := range other.Hits {
		taken.Put(hit.Edge, true)
	}
	return slices.ContainsFunc(r.Hits, func(hit exec.Hit) bool { return !s.ordinary.Has(hit.Edge) && !taken.Has(hit.Edge) })
}

func (k *Knob) note(o outcome) {
	if k.Works = k.Works || o.works; o.Status == exec.TimedOut {
		k.Stalls++
	}
}

// tryValues keeps one working value for each path, so a number's words do not crowd out its numbers. First is the outcome of "1".
func (s *Survey) tryValues(k *Knob, described []string, first outcome) error {
	const mostStalls = 2
	compared, err := s.comparedValues(k)
	if first.works {
		k.addValue("1")
	}
	paths := map[uint64]bool{first.Path: true}
	for _, value := range appendNew(compared, slices.Concat([]string{"0", "2", "8", "16", "100"}, described)...) {
		if err != nil || k.Stalls >= mostStalls {
			break
		}
		var r exec.Result
		if r, err = s.lab.Run(s.with(k.part(value))); paths[r.Path] && r.Status != exec.TimedOut || err != nil {
			continue
		}
		var o outcome
		if o.Result, paths[r.Path] = r, true; r.Status == exec.Exited {
			o, err = s.try(k.part(value))
		}
		if k.note(o); o.works {
			k.addValue(value)
		}
	}
	return err
}
