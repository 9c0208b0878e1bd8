// Package syntax learns the structure of a language from its inputs, with no
// grammar, and mutates by it.
//
// As in Grimoire, a piece that can be taken out of an input is a unit that can go
// into others, and what is taken from around a piece can be put around others. Here
// the test is that the program still exits with 0, which costs no run of its own.
//
// A mostly printable input of up to 64 KiB is split into words, numbers, strings and other bytes.
// Two ends count as a block if the input is refused without the first alone. Units are inserted
// once or many times, preferably between the tokens that they were found between. Stretches are
// also exchanged, and words replaced from the dictionaries, in one place or all. What is learned
// lasts for the session. If the exit status says nothing, only brackets guide the mutations.
package syntax

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"spotfuzz/exec"
)

const (
	// maxSeed is the longest input that is split into tokens at each turn.
	maxSeed = 64 << 10
	// Up to so many accepted mutants, of up to so many bytes, are built on although they reached nothing new.
	maxAccepted, maxAcceptedBytes = 256, 1 << 10
	// firstAccepted of them are kept for good.
	firstAccepted = 4
)

// Mutator changes text by its tokens. One goroutine uses it at a time.
type Mutator struct {
	rng *rand.Rand
	// word returns a token of a dictionary to put in place of another, or nil.
	word func(old []byte) []byte

	// fragments are parts of accepted inputs. Units were taken out of one, and wraps from around a part of one, and it was still accepted.
	fragments, units, wraps pool
	accepted                []sample
	// paths holds the paths of recently accepted mutants, so that one of each is kept.
	paths map[uint64]bool

	// seed is the turn's. Base is an accepted input, which stands in for a seed that is not,
	// and small a short one, in which a random cut is likelier to fall between units.
	seed, base, small text
	seedAccepted      bool
	seedTried         bool
	made              []change // for each mutant since the last Observe
	trials            []*trial
	out               []byte
}

// sample is an accepted input, and the path that it takes.
type sample struct {
	data []byte
	path uint64
}

// change is how a mutant was made, where its result can teach something.
type change struct {
	in           *text
	outer, inner stretch // the mutant has inner in place of outer
	isSeed       bool
	trial        *trial
}

// trial is a pair of pieces that could be taken out together. They are a wrap, and
// not two units, if the input is refused without the first alone.
type trial struct {
	context
	before, after, withoutFirst []byte
}

// New makes a mutator whose choices follow from seed.
func New(seed uint64, word func(old []byte) []byte) *Mutator {
	return &Mutator{rng: rand.New(rand.NewPCG(seed, 0)), word: word, paths: map[uint64]bool{}}
}

// Begin reports whether the seed is text.
func (m *Mutator) Begin(seed []byte) bool {
	if len(seed) > maxSeed || !looksLikeText(seed) {
		return false
	}
	m.seed.split(seed)
	m.seedAccepted, m.seedTried, m.made = false, false, m.made[:0]
	m.changeBase()
	return true
}

func (m *Mutator) changeBase() {
	if len(m.accepted) == 0 {
		return
	}
	const contenders = 4
	base := m.accepted[m.rng.IntN(len(m.accepted))]
	small := base
	for range contenders {
		if other := m.accepted[m.rng.IntN(len(m.accepted))]; len(other.data) < len(small.data) {
			small = other
		}
	}
	// The first ones are the user's seeds, which have no litter.
	if m.rng.IntN(2) == 0 {
		small = m.accepted[m.rng.IntN(min(len(m.accepted), firstAccepted))]
	}
	m.base.split(base.data)
	m.small.split(small.data)
	m.base.path, m.small.path = base.path, small.path
}

// Mutate writes a mutant over dst. A turn's first is the seed itself, to see whether that is accepted.
func (m *Mutator) Mutate(dst, seed []byte) (mutant []byte, changes int) {
	if !m.seedTried {
		m.seedTried, m.made = true, append(m.made, change{isSeed: true})
		return append(dst[:0], seed...), 0
	}
	if len(m.trials) > 0 {
		next := m.trials[0]
		m.trials, m.made = m.trials[1:], append(m.made, change{trial: next})
		return append(dst[:0], next.withoutFirst...), 1
	}
	t := &m.seed
	if m.base.data != nil && (m.rng.IntN(4) == 0 || !m.seedAccepted && m.rng.IntN(2) == 0) {
		t = &m.base
	}
	m.out = dst[:0]
	made := change{}
	switch choice := m.rng.IntN(16); {
	case choice < 3:
		if m.small.data != nil && choice > 0 {
			t = &m.small
		}
		made, changes = m.remove(t), 1
	case choice == 3:
		m.rename(t)
		changes = 1
	default:
		changes = m.edit(t, 1+m.rng.IntN(1+m.rng.IntN(4)))
	}
	m.made = append(m.made, made)
	return m.out, changes
}

// Observe learns from the runs of the mutants that have been made since it was last called.
func (m *Mutator) Observe(mutants [][]byte, results []exec.Result) {
	for i, r := range results[:min(len(results), len(m.made))] {
		accepted := r.Status == exec.Exited && r.ExitCode == 0
		if w := m.made[i].trial; w != nil && !accepted {
			m.wraps.add(m.rng, w.context, w.before, w.after)
		}
		if !accepted {
			continue
		}
		switch c := m.made[i]; {
		case c.isSeed:
			m.seedAccepted, m.seed.path = true, r.Path
			m.harvest(&m.seed)
		case c.in == nil, c.in == &m.seed && !m.seedAccepted, r.Path == c.in.path: // the last is a part that the program passes over
		case c.outer.from < c.inner.from && c.inner.to < c.outer.to:
			m.suspect(c)
		default:
			m.units.add(m.rng, c.in.context(c.outer), c.in.bytes(c.outer.from, c.inner.from), c.in.bytes(c.inner.to, c.outer.to))
		}
		// Most mutants take a path of their own, and a store of nothing but the latest would drift away from the seeds.
		const keepOneIn = 64
		if !m.paths[r.Path] && len(mutants[i]) <= maxAcceptedBytes && len(mutants[i]) > 0 && (m.made[i].isSeed || m.rng.IntN(keepOneIn) == 0) {
			if len(m.paths) > 16*maxAccepted {
				clear(m.paths)
			}
			m.paths[r.Path] = true
			m.keep(sample{bytes.Clone(mutants[i]), r.Path})
		}
	}
	if len(m.fragments.anywhere) == 0 { // a program that accepts nothing, or never exits with 0, is no judge
		m.harvest(&m.seed)
		m.fragments.anywhere = nil
	}
	m.made = m.made[:0]
	m.changeBase()
}

func (m *Mutator) suspect(c change) {
	t := c.in
	before, after := t.bytes(c.outer.from, c.inner.from), t.bytes(c.inner.to, c.outer.to)
	if len(before)+len(after) <= maxPieceBytes {
		withoutFirst := slices.Concat(t.bytes(0, c.outer.from), t.bytes(c.inner.from, t.all().to))
		m.trials = append(m.trials, &trial{t.context(c.outer), bytes.Clone(before), bytes.Clone(after), withoutFirst})
	}
}

func (m *Mutator) keep(s sample) {
	if len(m.accepted) < maxAccepted {
		m.accepted = append(m.accepted, s)
		return
	}
	m.accepted[firstAccepted+m.rng.IntN(maxAccepted-firstAccepted)] = s
}

func (m *Mutator) harvest(t *text) {
	const most = 64
	for range min(len(t.tokens), most) {
		s := t.pick(m.rng, t.all())
		m.fragments.add(m.rng, t.context(s), t.bytes(s.from, s.to), nil)
	}
}
