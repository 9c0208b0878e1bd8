package grammar

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math/rand/v2"
	"slices"
)

const (
	// The parses of the latest seeds are kept, up to so many spans: 12 MB.
	maxCachedSpans = 1 << 20
	// Each rule has up to so many pieces of seeds in store, of up to so many bytes.
	maxFragments, maxFragmentLen = 64, 256
)

// Mutator changes inputs by a grammar. One goroutine uses it at a time.
type Mutator struct {
	*Grammar
	parser *parser
	rng    *rand.Rand
	maxLen int

	hashSeed    maphash.Seed
	cache       map[uint64]*parsed
	cachedSpans int
	fragments   [][]fragment // by rule

	seed  *parsed
	edits []span
	out   []byte
	// boundary is set while the next byte written starts a token, to the lexer's mode there.
	boundary *mode
	// The last token of out starts at tokenStart, or if text has been copied since, there or later.
	tokenStart int
	copied     bool
}

// fragment is a part of a seed, and the mode of the token that it starts with, if it does.
type fragment struct {
	text []byte
	mode *mode
}

func (p *parsed) fragment(seed []byte, start, end int32) fragment {
	return fragment{seed[start:end], p.modeAt(start)}
}

// NewMutator makes a mutator whose choices follow from seed.
func NewMutator(g *Grammar, seed uint64, maxLen int) *Mutator {
	return &Mutator{
		Grammar: g, parser: newParser(g), rng: rand.New(rand.NewPCG(seed, 0)), maxLen: maxLen,
		hashSeed: maphash.MakeSeed(), cache: map[uint64]*parsed{}, fragments: make([][]fragment, len(g.rules)),
	}
}

// Begin parses the seed of the next mutants.
func (m *Mutator) Begin(seed []byte) bool {
	key := maphash.Bytes(m.hashSeed, seed)
	if m.seed = m.cache[key]; m.seed != nil {
		return true
	}
	m.seed = new(m.parser.parse(seed))
	slices.SortFunc(m.seed.spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.rule, b.rule), cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	if m.cachedSpans += len(m.seed.spans) + len(m.seed.tokens) + len(m.seed.open) + 1; m.cachedSpans > maxCachedSpans {
		clear(m.cache)
		m.cachedSpans = 0
	}
	m.cache[key] = m.seed
	for _, s := range m.seed.spans {
		m.store(s.rule, m.seed.fragment(seed, s.start, s.end))
	}
	return true
}

func (m *Mutator) store(r symbol, f fragment) {
	stored := m.fragments[r]
	switch {
	case len(f.text) == 0 || len(f.text) > maxFragmentLen:
	case slices.ContainsFunc(stored, func(old fragment) bool { return bytes.Equal(old.text, f.text) }):
	case len(stored) < maxFragments:
		m.fragments[r] = append(stored, fragment{bytes.Clone(f.text), f.mode})
	default:
		stored[m.rng.IntN(len(stored))] = fragment{bytes.Clone(f.text), f.mode}
	}
}

// Mutate writes over dst the seed with some of its spans changed, or a new input.
func (m *Mutator) Mutate(dst, seed []byte) (mutant []byte, changes int) {
	m.out, m.boundary, m.tokenStart, changes = dst[:0], nil, 0, 1
	switch choice := m.rng.IntN(16); {
	case !m.seed.whole && choice < 4 && m.seed.valid > 0: // mend it from where it goes wrong
		m.paste(m.seed.fragment(seed, 0, int32(m.seed.valid)))
		m.generateAll(m.seed.open, m.sum(m.seed.open).cost+m.size())
	case choice == 4 || len(m.seed.spans) == 0:
		m.generate(m.start, m.rules[m.start].cost+4*m.size())
	default:
		changes = m.edit(seed, 1<<m.rng.IntN(3))
	}
	return m.out, changes
}

// size is how many more steps than the fewest a generated piece may take. Small pieces are the likeliest to run.
func (m *Mutator) size() int { return 8 << m.rng.IntN(6) }

// edit changes up to n spans that do not overlap.
func (m *Mutator) edit(seed []byte, n int) (changes int) {
	m.edits = m.edits[:0]
	for range n {
		m.edits = append(m.edits, m.seed.spans[m.rng.IntN(len(m.seed.spans))])
	}
	slices.SortFunc(m.edits, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	done := int32(0)
	for _, s := range m.edits {
		if s.start >= done {
			m.paste(m.seed.fragment(seed, done, s.start))
			m.replace(seed, s)
			done, changes = s.end, changes+1
		}
	}
	m.paste(m.seed.fragment(seed, done, int32(len(seed))))
	return changes
}

// replace writes something that s's rule derives.
func (m *Mutator) replace(seed []byte, s span) {
	stored := m.fragments[s.rule]
	switch choice := m.rng.IntN(8); {
	case choice < 2 && m.recurse(seed, s):
	case choice < 4 && len(stored) > 0:
		m.paste(stored[m.rng.IntN(len(stored))])
	case choice == 4 && m.wrap(seed, s):
	default:
		m.generate(s.rule, m.rules[s.rule].cost+m.size())
	}
}

// recurse finds a span of the same rule inside s, and repeats what lies around it, from no times to many.
func (m *Mutator) recurse(seed []byte, s span) bool {
	const reach = 8 // spans that are looked at
	at, _ := slices.BinarySearchFunc(m.seed.spans, s, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.rule, b.rule), cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	inner := m.seed.spans[min(at+1+m.rng.IntN(1+m.rng.IntN(reach)), len(m.seed.spans)-1)]
	if inner.rule != s.rule || inner == s || inner.start < s.start || inner.end > s.end {
		return false
	}
	times := m.rng.IntN(2 + 1<<m.rng.IntN(1+m.rng.IntN(10)))
	piece := func(from, to int32, times int) {
		f := m.seed.fragment(seed, from, to)
		for range times {
			m.paste(f)
		}
	}
	piece(s.start, inner.start, times)
	piece(inner.start, inner.end, 1)
	piece(inner.end, s.end, times)
	return true
}

// wrap generates a recursive alternative of s's rule around s, which makes a list longer or an expression deeper.
func (m *Mutator) wrap(seed []byte, s span) bool {
	alternatives := m.rules[s.rule].alternatives
	a := alternatives[m.rng.IntN(len(alternatives))]
	at := slices.Index(a.symbols, s.rule)
	if at < 0 || a.cost == endless {
		return false
	}
	m.generateAll(a.symbols[:at], m.sum(a.symbols[:at]).cost+m.size())
	m.paste(m.seed.fragment(seed, s.start, s.end))
	m.generateAll(a.symbols[at+1:], m.sum(a.symbols[at+1:]).cost+m.size())
	return true
}
