package shape

import (
	"math/rand/v2"
	"slices"
)

// Havoc writes a mutant of src over dst. It may borrow from other.
type Havoc func(dst, src, other []byte) []byte

// maxGrowth bounds what one change adds: every later run of a find pays for its length.
const maxGrowth = 4 << 10

// Mutator changes an input in whole records and contents, and mends what describes them.
type Mutator struct {
	havoc Havoc
	rng   *rand.Rand

	view    *View
	records []record
	sizes   []int // indexes of fields
	// donors are the records and contents of a second input.
	donorRecords, donorContents [][]byte
	text                        []byte
}

// NewMutator returns a mutator that uses havoc within a record.
func NewMutator(havoc Havoc, rng *rand.Rand) *Mutator { return &Mutator{havoc: havoc, rng: rng} }

// Begin sets the view to mutate, and reports whether it has anything to work on.
func (m *Mutator) Begin(v *View) bool {
	m.view, m.records, m.sizes = v, v.records(), m.sizes[:0]
	for i, f := range v.Shape.Fields {
		if f.Kind == Size {
			m.sizes = append(m.sizes, i)
		}
	}
	m.Borrow(v)
	return len(m.sizes) > 0
}

// Borrow sets the view whose records may be copied into the mutants.
func (m *Mutator) Borrow(v *View) {
	m.donorRecords, m.donorContents = m.donorRecords[:0], m.donorContents[:0]
	for _, r := range v.records() {
		m.donorRecords = append(m.donorRecords, r.of(v.Data))
		m.donorContents = append(m.donorContents, v.Shape.Fields[r.field].Span.of(v.Data))
	}
}

// changes holds each change as often as it should be drawn. One returns false if it does not apply.
var changes = []func(*Mutator, *draft) bool{
	(*Mutator).havocContent, (*Mutator).havocContent, (*Mutator).havocContent, (*Mutator).resizeContent, (*Mutator).resizeContent,
	(*Mutator).borrowContent, (*Mutator).repeatRecord, (*Mutator).deleteRecord,
	(*Mutator).addRecord, (*Mutator).addRecord, (*Mutator).replaceRecord, (*Mutator).nestRecord,
}

// Mutate writes a mended mutant of the view's bytes over dst.
func (m *Mutator) Mutate(dst []byte) []byte {
	d := m.view.edit(append(dst[:0], m.view.Data...))
	for !changes[m.rng.IntN(len(changes))](m, d) { // resizeContent always applies
	}
	// A second change, near the first, often gives a new record the type or the content that it needs.
	if m.rng.IntN(4) == 0 {
		m.havocContent(d)
	}
	d.settle()
	return d.data
}

// size picks a size, and prefers one that measures no other.
func (m *Mutator) size(d *draft) *Field {
	f, other := &d.fields[m.sizes[m.rng.IntN(len(m.sizes))]], &d.fields[m.sizes[m.rng.IntN(len(m.sizes))]]
	if other.Span.Len() < f.Span.Len() {
		return other
	}
	return f
}

// content returns a part of a size's span that holds no other field: all of it, or the gap after one.
func (m *Mutator) content(d *draft, f *Field) Span {
	span := f.Span
	at := span.From + m.rng.IntN(span.Len()+1)
	for _, g := range d.fields {
		switch {
		case g.Width == 0 || !g.place().meets(span):
		case g.At >= at:
			span.To = max(g.At, span.From)
		default:
			span.From = min(g.End(), span.To)
		}
	}
	return span
}

func (m *Mutator) pick(texts [][]byte) []byte {
	if len(texts) == 0 {
		return nil
	}
	return texts[m.rng.IntN(len(texts))]
}

func (m *Mutator) havocContent(d *draft) bool {
	f := m.size(d)
	span := m.content(d, f)
	m.text = m.havoc(m.text, span.of(d.data), m.pick(m.donorContents))
	d.replace(span, m.text[:min(len(m.text), span.Len()+maxGrowth)], joinHolders(f.Span))
	return true
}

// resizeContent tries the lengths at which formats and buffers have their limits.
func (m *Mutator) resizeContent(d *draft) bool {
	f := m.size(d)
	var size int
	switch m.rng.IntN(4) {
	case 0:
		size = f.Span.Len()/f.Unit + m.rng.IntN(17) - 8
	case 1:
		size = m.rng.IntN(33)
	case 2:
		size = 1<<m.rng.IntN(12) + m.rng.IntN(3) - 1
	default:
		size = f.Span.Len()/f.Unit + m.rng.IntN(1<<m.rng.IntN(11))
	}
	d.resize(f, min(max(size, 0)*f.Unit, f.Span.Len()+maxGrowth))
	return true
}

func (m *Mutator) borrowContent(d *draft) bool {
	f := m.size(d)
	if len(m.donorContents) == 0 || f.Span.From < f.End() {
		return false
	}
	d.replace(f.Span, m.pick(m.donorContents), joinHolders(f.Span))
	return true
}

// record picks one. It is valid only in a draft that has not yet changed.
func (m *Mutator) record() (record, bool) {
	if len(m.records) == 0 {
		return record{}, false
	}
	return m.records[m.rng.IntN(len(m.records))], true
}

func (m *Mutator) repeatRecord(d *draft) bool {
	r, ok := m.record()
	if ok {
		copies := 1 + m.rng.IntN(1<<m.rng.IntN(7))
		d.insertRecords(r, r.of(m.view.Data), max(min(copies, maxGrowth/r.Len()), 1))
	}
	return ok
}

func (m *Mutator) deleteRecord(d *draft) bool {
	r, ok := m.record()
	if ok {
		d.deleteRecord(r)
	}
	return ok
}

func (m *Mutator) addRecord(d *draft) bool {
	r, ok := m.record()
	if ok && len(m.donorRecords) > 0 {
		d.insertRecords(r, m.pick(m.donorRecords), 1)
	}
	return ok
}

func (m *Mutator) replaceRecord(d *draft) bool {
	r, ok := m.record()
	if ok && len(m.donorRecords) > 0 {
		d.replace(r.Span, m.pick(m.donorRecords), joinAny)
	}
	return ok
}

// nestRecord makes a container the content of itself.
func (m *Mutator) nestRecord(d *draft) bool {
	r, ok := m.record()
	content := d.fields[r.field].Span
	ok = ok && slices.ContainsFunc(m.records, func(inner record) bool { return content.holds(inner.Span) })
	if ok {
		d.replace(content, r.of(m.view.Data), joinAny)
	}
	return ok
}
