// Package syntax learns the structure of a language from its inputs, with no
// grammar, and mutates by it.
//
// As in Grimoire, a piece that can be taken out of an input is a unit that can go
// into others, and what is taken from around a piece can be put around others. Here
// the test is that the program still exits with 0, which costs no run of its own.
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
)

// Mutator changes text by its tokens. One goroutine uses it at a time.
type Mutator struct {
	rng *rand.Rand
	// word returns a token of a dictionary, or nil.
	word func() []byte

	// fragments are parts of accepted inputs. Units were taken out of one, or from around a part of one, and it was still accepted.
	fragments, units pool
	accepted         [][]byte
	// paths holds the paths of recently accepted mutants, so that one of each is kept.
	paths map[uint64]bool

	// seed is the turn's. Base is an accepted input, which stands in for a seed that is not.
	seed, base   text
	seedAccepted bool
	seedTried    bool
	made         []change // for each mutant since the last Observe
	out          []byte
}

// change is how a mutant was made, where its result can teach something.
type change struct {
	in           *text
	outer, inner stretch // the mutant has inner in place of outer
	isSeed       bool
}

// New makes a mutator whose choices follow from seed.
func New(seed uint64, word func() []byte) *Mutator {
	return &Mutator{rng: rand.New(rand.NewPCG(seed, 0)), word: word, paths: map[uint64]bool{}}
}

// Begin reports whether the seed is text.
func (m *Mutator) Begin(seed, _ []byte) (bool, error) {
	if len(seed) > maxSeed || !looksLikeText(seed) {
		return false, nil
	}
	m.seed.split(seed)
	m.seedAccepted, m.seedTried, m.made = false, false, m.made[:0]
	m.base.data = nil
	m.changeBase()
	return true, nil
}

func (m *Mutator) changeBase() {
	if len(m.accepted) > 0 {
		m.base.split(m.accepted[m.rng.IntN(len(m.accepted))])
	}
}

// Mutate writes a mutant over dst. A turn's first is the seed itself, to see whether that is accepted.
func (m *Mutator) Mutate(dst, seed, _ []byte) (mutant []byte, changes int, _ error) {
	if !m.seedTried {
		m.seedTried, m.made = true, append(m.made, change{isSeed: true})
		return append(dst[:0], seed...), 0, nil
	}
	t := &m.seed
	if m.base.data != nil && (m.rng.IntN(4) == 0 || !m.seedAccepted && m.rng.IntN(2) == 0) {
		t = &m.base
	}
	m.out = dst[:0]
	made := change{}
	switch choice := m.rng.IntN(16); {
	case choice < 3:
		made, changes = m.remove(t), 1
	case choice == 3:
		m.rename(t)
		changes = 1
	default:
		changes = m.edit(t, 1+m.rng.IntN(1+m.rng.IntN(4)))
	}
	if m.made = append(m.made, made); m.out == nil {
		m.out = []byte{} // nil would end the turn
	}
	return m.out, changes, nil
}

// Observe learns from the runs of the mutants that have been made since it was last called.
func (m *Mutator) Observe(mutants [][]byte, results []exec.Result) {
	for i, r := range results[:min(len(results), len(m.made))] {
		if r.Status != exec.Exited || r.ExitCode != 0 {
			continue
		}
		switch c := m.made[i]; {
		case c.isSeed:
			m.seedAccepted = true
			m.harvest(&m.seed)
		case c.in == &m.base || c.in != nil && m.seedAccepted:
			m.units.add(m.rng, c.in.context(c.outer), c.in.bytes(c.outer.from, c.inner.from), c.in.bytes(c.inner.to, c.outer.to))
		}
		// Most mutants take a path of their own, and a store of nothing but the latest would drift away from the seeds.
		const keepOneIn = 64
		if !m.paths[r.Path] && len(mutants[i]) <= maxAcceptedBytes && len(mutants[i]) > 0 && (m.made[i].isSeed || m.rng.IntN(keepOneIn) == 0) {
			if len(m.paths) > 16*maxAccepted {
				clear(m.paths)
			}
			m.paths[r.Path], m.accepted = true, put(m.rng, m.accepted, bytes.Clone(mutants[i]), maxAccepted)
		}
	}
	if len(m.fragments.anywhere) == 0 { // a program that accepts nothing, or never exits with 0, is no judge
		m.harvest(&m.seed)
		m.fragments.anywhere = nil
	}
	m.made = m.made[:0]
	m.changeBase()
}

func (m *Mutator) harvest(t *text) {
	const most = 64
	for range min(len(t.tokens), most) {
		s := t.pick(m.rng, t.all())
		m.fragments.add(m.rng, t.context(s), t.bytes(s.from, s.to), nil)
	}
}

// write appends text, after a space if two words would otherwise become one.
func write[T string | []byte](m *Mutator, text T) {
	if len(text) > 0 && len(m.out) > 0 && isWord(text[0]) && isWord(m.out[len(m.out)-1]) {
		m.out = append(m.out, ' ')
	}
	m.out = append(m.out, text...)
}

// remove takes out a stretch, or what lies around a part of it.
func (m *Mutator) remove(t *text) change {
	outer := t.pick(m.rng, t.all())
	inner := stretch{outer.to, outer.to}
	if m.rng.IntN(2) == 0 {
		inner = t.pick(m.rng, outer)
	}
	write(m, t.bytes(0, outer.from))
	write(m, t.bytes(inner.from, inner.to))
	write(m, t.bytes(outer.to, t.all().to))
	return change{in: t, outer: outer, inner: inner}
}

// rename replaces a token wherever it stands, as both tags of an element or each use of a name.
func (m *Mutator) rename(t *text) {
	at := m.rng.IntN(t.all().to)
	old, fresh := bytes.TrimRight(t.bytes(at, at+1), " \t"), m.anyWord(t)
	for i := range t.all().to {
		rest, same := bytes.CutPrefix(t.bytes(i, i+1), old)
		if same && (len(rest) == 0 || !isWord(rest[0])) {
			write(m, fresh)
			m.out = append(m.out, rest...)
		} else {
			write(m, t.bytes(i, i+1))
		}
	}
}

func (m *Mutator) anyWord(t *text) []byte {
	if word := m.word(); word != nil && m.rng.IntN(4) > 0 {
		return word
	}
	at := m.rng.IntN(t.all().to)
	return t.bytes(at, at+1)
}

// edit changes up to n stretches that do not overlap.
func (m *Mutator) edit(t *text, n int) (changes int) {
	var room [4]stretch
	edits := room[:n]
	for i := range edits {
		edits[i] = t.pick(m.rng, t.all())
	}
	slices.SortFunc(edits, func(a, b stretch) int { return a.from - b.from })
	done := 0
	for _, s := range edits {
		if s.from >= done {
			write(m, t.bytes(done, s.from))
			done, changes = m.change(t, s), changes+1
		}
	}
	write(m, t.bytes(done, t.all().to))
	return changes
}

// change writes something in place of s or of its start, and returns the token to go on from.
func (m *Mutator) change(t *text, s stretch) (next int) {
	choice := m.rng.IntN(16)
	if choice < 6 {
		if m.rng.IntN(2) == 0 {
			s.to = s.from
		}
		if unit, ok := m.units.draw(m.rng, t.context(s)); ok {
			if m.rng.IntN(4) == 0 { // two constructs, the one inside the other
				inner, _ := m.units.draw(m.rng, t.context(s))
				unit = piece{unit.before + inner.before, inner.after + unit.after}
			}
			m.surround(t.bytes(s.from, s.to), unit)
			return s.to
		}
	}
	if fragment, ok := m.fragments.draw(m.rng, t.context(s)); ok && choice < 11 {
		write(m, fragment.before)
		return s.to
	}
	if choice == 11 { // the input's own nesting, or a list, goes on
		inner := t.pick(m.rng, s)
		m.surround(t.bytes(inner.from, inner.to), piece{string(t.bytes(s.from, inner.from)), string(t.bytes(inner.to, s.to))})
		return s.to
	}
	// A word of the dictionary goes in place of the next word, or else between two tokens.
	at := s.from
	for at < s.to && !isWord(t.data[t.tokens[at].start]) {
		at++
	}
	write(m, t.bytes(s.from, at))
	write(m, m.anyWord(t))
	if at < t.all().to && choice > 12 {
		return at + 1
	}
	return at
}

// surround puts a piece around middle: usually once, and now and then very many times.
func (m *Mutator) surround(middle []byte, p piece) {
	const longest = 16 << 10
	times := 1
	if m.rng.IntN(4) == 0 {
		times = min(2+m.rng.IntN(2<<m.rng.IntN(1+m.rng.IntN(10))), longest/max(len(p.before)+len(p.after), 1))
	}
	for range times {
		write(m, p.before)
	}
	write(m, middle)
	for range times {
		write(m, p.after)
	}
}
