package stages

import (
	"errors"
	"slices"

	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
)

// ErrNoMutator ends a campaign that may use only custom mutators, and has none.
var ErrNoMutator = errors.New("AFL_CUSTOM_MUTATOR_ONLY is set, and no custom mutator is left that makes mutants")

// customStage runs the mutants of the user's mutators: a turn's worth from each, as in AFL++, all of one part.
type customStage struct {
	*breeder
	chain custom.Chain
	only  bool

	havoced [][]byte
}

func (s *customStage) run(t *turn) error {
	if _, err := s.clock.Allowed(1); err != nil { // this turn may run nothing that would notice the end
		return err
	}
	if s.only && !slices.ContainsFunc(s.chain, (*custom.Instance).Mutates) {
		return ErrNoMutator
	}
	const changesInHavoc = 4 // in the mean
	err := s.focusTurn(t)
	for i := 0; i < len(s.chain) && err == nil; i++ {
		part := s.editor.Pick(t.in)
		m, data := s.chain[i], t.in.Parts[part].Data
		err = s.spend(t, part, m, m.FuzzCount(data, t.Runs), func(other []byte, n int) [][]byte { return m.Fuzz(data, other, n) })
		if err == nil {
			count := t.Runs * min(changesInHavoc*m.HavocPercent(), 100) / 100
			err = s.spend(t, part, m, count, func(other []byte, n int) [][]byte { return m.Havoc(s.nudged(data, other, n)) })
		}
	}
	return err
}

// nudged makes the bytes on which a mutator stacks its own change.
func (s *customStage) nudged(data, other []byte, n int) [][]byte {
	s.havoced = slices.Grow(s.havoced[:0], n)[:n]
	for i := range s.havoced {
		if s.only || i%2 == 0 {
			s.havoced[i] = append(s.havoced[i][:0], data...)
		} else {
			s.havoced[i] = s.editor.Bytes.Nudge(s.havoced[i], data, other)
		}
	}
	return s.havoced
}

// spend runs so many mutants of a part, or as many as next gives. They are not mended, since their maker knows the format.
func (s *customStage) spend(t *turn, part int, m *custom.Instance, count int, next func(other []byte, n int) [][]byte) error {
	const mutantsPerPartner = 16 // reading one takes about as long as a run
	var lent []byte
	for made := mutantsPerPartner; count > 0; {
		if made >= mutantsPerPartner {
			_, other, err := s.reader.random(s.rng)
			if err != nil {
				return err
			}
			lent, made = s.editor.Lend(t.in, part, other), 0
		}
		s.batch.reset(count, t.seed.RunTime)
		mutants := next(lent, min(count, m.Ahead(), s.batch.limit))
		if len(mutants) == 0 {
			return nil
		}
		count, made = count-len(mutants), made+len(mutants)
		for _, mutant := range mutants {
			if a := &s.batch.arena; len(mutant) > 0 {
				s.batch.add(s.editor.Place(a, t.in, part, a.Copy(mutant)), 1)
			}
		}
		if _, err := s.clock.Allowed(1); err != nil {
			return err
		}
		if _, err := s.batch.spend(finds.Origin{Op: "custom", Parent: t.seed}); err != nil {
			return err
		}
	}
	return nil
}

// trimBy lets the mutators that can trim do so to each part, in place of the built-in trimming.
func (s *trimStage) trimBy(chain custom.Chain, t *turn) error {
	if !t.owns() || t.Trimmed || !slices.ContainsFunc(chain, (*custom.Instance).Trims) {
		return nil
	}
	in, err := s.dropParts(t)
	for _, m := range chain {
		for part := t.kept; part < len(in.Parts) && m.Trims() && err == nil; part++ {
			in = in.With(part, m.Trim(in.Parts[part].Data, func(shorter []byte) (keeps, goOn bool) {
				keeps, err = s.keeps(t.seed, in.With(part, shorter))
				return keeps, err == nil && s.clock.MayOverdraw(trimOverdraft)
			}))
		}
	}
	if err != nil {
		return err
	}
	return s.adopt(t, in)
}
