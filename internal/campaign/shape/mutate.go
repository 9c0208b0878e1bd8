package shape

import (
	"math/rand/v2"
	"slices"
)

// Bytes makes the changes that need no knowledge of structure.
type Bytes interface {
	// Havoc writes a mutant of src over dst. It may borrow from other.
	Havoc(dst, src, other []byte) []byte
	// TokenOfSize returns a word that the program may look for, or nil.
	TokenOfSize(size int) []byte
}

// maxGrowth bounds what one change adds: every later run of a find pays for its length.
const maxGrowth = 4 << 10

// Mutator changes an input in whole records and contents, and mends what describes them.
type Mutator struct {
	bytes Bytes
	rng   *rand.Rand

	view    *View
	records []record
	sizes   []int // indexes of fields
	// donors are the records and contents of a second input.
	donorRecords, donorContents [][]byte
	text                        []byte
}

// NewMutator returns a mutator that leaves the inside of a record to bytes.
func NewMutator(bytes Bytes, rng *rand.Rand) *Mutator { return &Mutator{bytes: bytes, rng: rng} }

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
	(*Mutator).inventRecord, (*Mutator).inventRecord, (*Mutator).inventRecord,
}

// Mutate writes a mended mutant of the view's bytes over dst.
func (m *Mutator) Mutate(dst []byte) []byte {
	d := m.view.edit(append(dst[:0], m.view.Data...))
	for !changes[m.rng.IntN(len(changes))](m, d) { // resizeContent always applies
	}
	// Some changes show only together with another.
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

func (m *Mutator) havocContent(d *draft) bool { return m.havocIn(d, m.size(d)) }

func (m *Mutator) havocIn(d *draft, f *Field) bool {
	if f.Width == 0 { // an earlier change has removed it
		return false
	}
	span := m.content(d, f)
	m.text = m.bytes.Havoc(m.text, span.of(d.data), m.pick(m.donorContents))
	d.replace(span, m.text[:min(len(m.text), span.Len()+maxGrowth)], joinHolders(f.Span))
	return true
}

func (m *Mutator) resizeContent(d *draft) bool { return m.resize(d, m.size(d)) }

// resize tries the lengths at which formats and buffers have their limits.
func (m *Mutator) resize(d *draft, f *Field) bool {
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
		d.insertRecords(r, r.To, r.of(m.view.Data), max(min(copies, maxGrowth/r.Len()), 1))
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
		d.insertRecords(r, m.edge(r), m.pick(m.donorRecords), 1)
	}
	return ok
}

func (m *Mutator) edge(r record) int { return [...]int{r.From, r.To}[m.rng.IntN(2)] }

// inventRecord adds a record of another type. It copies one, and then changes the
// original, whose fields are known.
func (m *Mutator) inventRecord(d *draft) bool {
	r, ok := m.record()
	if !ok {
		return false
	}
	f := &d.fields[r.field]
	kind := Span{f.End(), f.Span.From} // the type follows the size, or else precedes it
	if kind.Len() == 0 {
		kind = Span{r.From, f.At}
	}
	if kind.Len() == 0 {
		return false
	}
	token := m.bytes.TokenOfSize(kind.Len())
	if token == nil {
		token = slices.Clone(kind.of(d.data))
		token[m.rng.IntN(len(token))] ^= byte(1 + m.rng.IntN(1<<(1+m.rng.IntN(8))-1))
	}
	copy(kind.of(d.data), token)
	d.insertRecords(r, m.edge(r), r.of(m.view.Data), 1)
	if m.rng.IntN(2) == 0 {
		m.resize(d, f)
	}
	if m.rng.IntN(2) == 0 {
		m.havocIn(d, f)
	}
	return true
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
