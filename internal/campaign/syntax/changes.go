package syntax

import (
	"bytes"
	"slices"
	"strings"
)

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
	switch m.rng.IntN(3) {
	case 0:
		inner = t.pick(m.rng, outer)
	case 1:
		inner = t.peel(m.rng, outer)
	}
	write(m, t.bytes(0, outer.from))
	write(m, t.bytes(inner.from, inner.to))
	write(m, t.bytes(outer.to, t.all().to))
	return change{in: t, outer: outer, inner: inner}
}

// rename replaces a token wherever it stands, as both tags of an element or each use of a name.
func (m *Mutator) rename(t *text) {
	at := m.rng.IntN(t.all().to)
	old := t.word(at)
	fresh := m.anyWord(t, old)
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

func (m *Mutator) anyWord(t *text, old []byte) []byte {
	if word := m.word(old); word != nil && m.rng.IntN(4) > 0 {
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
		if unit, ok := m.drawUnit(t, t.context(s)); ok {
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
	if at < t.all().to && choice > 12 {
		write(m, m.anyWord(t, t.word(at)))
		return at + 1
	}
	write(m, m.anyWord(t, nil))
	return at
}

// drawUnit returns a unit or a wrap, at times with a second inside it, or with one of its words changed.
func (m *Mutator) drawUnit(t *text, c context) (piece, bool) {
	from := &m.units
	if len(m.wraps.anywhere) > 0 && m.rng.IntN(2) == 0 {
		from = &m.wraps
	}
	unit, ok := from.draw(m.rng, c)
	switch choice := m.rng.IntN(4); {
	case ok && choice == 0:
		inner, _ := from.draw(m.rng, c)
		unit = piece{unit.before + inner.before, inner.after + unit.after}
	case ok && choice == 1:
		if words := strings.FieldsFunc(unit.before, func(r rune) bool { return r < 0x80 && !isWord(byte(r)) }); len(words) > 0 {
			old := words[m.rng.IntN(len(words))]
			fresh := string(m.anyWord(t, []byte(old)))
			unit = piece{strings.ReplaceAll(unit.before, old, fresh), strings.ReplaceAll(unit.after, old, fresh)}
		}
	}
	return unit, ok
}

// surround puts a piece around middle: usually once, and now and then very many times.
func (m *Mutator) surround(middle []byte, p piece) {
	const longest = 16 << 10
	times := 1
	if m.rng.IntN(3) == 0 {
		// Depth is what a wrap is for, so its counts are spread evenly over the powers of two.
		bits := 10
		if p.before == "" || p.after == "" {
			bits = 1 + m.rng.IntN(bits)
		}
		times = min(2+m.rng.IntN(2<<m.rng.IntN(bits)), longest/max(len(p.before)+len(p.after), 1))
	}
	for range times {
		write(m, p.before)
	}
	write(m, middle)
	for range times {
		write(m, p.after)
	}
}
