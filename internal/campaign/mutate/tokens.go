package mutate

import "bytes"

// maxLearned bounds the tokens that are learned while fuzzing; past it, new ones replace old ones.
const maxLearned = 2048

// Learn adds a copy of a token that the program was seen to look for.
func (m *Mutator) Learn(token []byte) {
	if len(token) == 0 || m.known[string(token)] {
		return
	}
	m.known[string(token)] = true
	if len(m.learned) < maxLearned {
		m.learned = append(m.learned, bytes.Clone(token))
		return
	}
	old := &m.learned[m.below(maxLearned)]
	delete(m.known, string(*old))
	*old = bytes.Clone(token)
}

// Guess gives the mutator tokens that may well be useless, such as the program's strings.
func (m *Mutator) Guess(tokens [][]byte) { m.guessed = tokens }

// Token returns a word of a dictionary, or nil if there is none.
func (m *Mutator) Token() []byte {
	from := m.learned
	if len(m.guessed) > 0 && (len(from) == 0 || m.oneIn(3)) {
		from = m.guessed
	}
	if len(m.given) > 0 && (len(from) == 0 || m.oneIn(2)) {
		from = m.given
	}
	if len(from) == 0 {
		return nil
	}
	return from[m.below(len(from))]
}

// Relate gives the mutator words in an order that puts like ones near each other.
func (m *Mutator) Relate(words [][]byte) {
	m.related, m.places = words, make(map[string]int, len(words))
	for at, word := range words {
		m.places[string(word)] = at
	}
}

// TokenFor is Token for one that is to replace a word. It is often of that word's kind, as another directive is
// for a directive. The solver cannot find those where the program looks them up by a hash.
func (m *Mutator) TokenFor(old []byte) []byte {
	at, isRelated := m.places[string(old)]
	if !isRelated || m.oneIn(4) {
		return m.Token()
	}
	reach := 4 << m.below(7) // tables have from a few words to hundreds
	from, to := max(at-reach, 0), min(at+reach+1, len(m.related))
	return m.related[from+m.below(to-from)]
}

// Learned returns the tokens that Learn has kept. The caller must not change them.
func (m *Mutator) Learned() [][]byte { return m.learned }

// TokenOfSize returns a word of a dictionary that has a size, or nil if a few draws give none.
func (m *Mutator) TokenOfSize(size int) []byte {
	const draws = 8
	for range draws {
		if token := m.Token(); len(token) == size {
			return token
		}
	}
	return nil
}
