package shape

import (
	"bytes"
	"slices"
)

// maxHeader is the most that a record is believed to have before its size.
const maxHeader = 12

// record is a size with what it measures, the header that it is in, and a checksum that follows.
type record struct {
	Span
	field  int // the index of the size
	header int // where the size lies
}

// records lists the records of a view, in order. Offsets and totals have none.
func (v *View) records() (records []record) {
	fields := v.Shape.Fields
	for i, f := range fields {
		if f.Kind != Size || f.Span.From < f.End() || f.Span.From > f.End()+maxHeader {
			continue
		}
		r := record{Span{f.At, f.Span.To}, i, f.At}
		for _, g := range fields {
			if g.Kind == Sum && g.At == f.Span.To && g.Span.From >= f.At-maxHeader {
				r.To = g.End()
			}
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b record) int { return a.header - b.header })
	v.findHeaders(records)
	return records
}

// findHeaders moves each record's start to where the one before it ends. A first record has
// the header of the one after it or else, if it is close, starts where its container's content does.
func (v *View) findHeaders(records []record) {
	before := func(r *record, end func(record) int) (closest int) {
		closest = -1
		for _, other := range records {
			if at := end(other); other.field != r.field && at <= r.header && at >= r.header-maxHeader {
				closest = max(closest, at)
			}
		}
		return closest
	}
	for i := len(records) - 1; i >= 0; i-- {
		r := &records[i]
		sibling := before(r, func(o record) int { return o.To })
		container := before(r, func(o record) int { return v.Shape.Fields[o.field].Span.From })
		next := slices.IndexFunc(records[i+1:], func(o record) bool { return o.From == r.To })
		switch {
		case sibling >= 0 && sibling >= container:
			r.From = sibling
		case next >= 0:
			r.From = max(r.header-(records[i+1+next].header-r.To), container, 0)
		case container >= 0:
			r.From = container
		}
	}
}

// runsOfRecords groups the records that follow each other directly.
func (v *View) runsOfRecords() (runs [][]record) {
	for _, r := range v.records() {
		i := slices.IndexFunc(runs, func(run []record) bool { return run[len(run)-1].To == r.From })
		if i < 0 {
			i, runs = len(runs), append(runs, nil)
		}
		runs[i] = append(runs[i], r)
	}
	return runs
}

// insertRecords puts copies of a record at the start or the end of another, in the same containers.
func (d *draft) insertRecords(beside record, at int, text []byte, copies int) {
	d.addTo(d.insertBeside(beside, at, bytes.Repeat(text, copies)), copies)
}

// insertBeside is the same for any bytes. It returns the counts that are yet to be raised.
func (d *draft) insertBeside(beside record, at int, text []byte) (counts []*Field) {
	counts = d.countsOf(beside)
	d.replace(Span{at, at}, text, func(f *Field, span Span) bool {
		return f != nil && span.holds(beside.Span) && (f.Kind == Count || !beside.holds(f.place()))
	})
	return counts
}

func (d *draft) deleteRecord(r record) {
	counts := d.countsOf(r)
	d.replace(r.Span, nil, joinAny)
	d.addTo(counts, -1)
}

// countsOf returns the counts that a record is one of, and not merely inside one of.
func (d *draft) countsOf(r record) (counts []*Field) {
	for i := range d.fields {
		count := &d.fields[i]
		if count.Kind != Count || !count.Span.holds(r.Span) {
			continue
		}
		between := func(f Field) bool { return f.Kind == Size && count.Span.holds(f.place()) && f.Span.holds(r.Span) }
		if !slices.ContainsFunc(d.fields, between) {
			counts = append(counts, count)
		}
	}
	return counts
}

func (d *draft) addTo(counts []*Field, n int) {
	for _, f := range counts {
		if f.Width > 0 {
			d.write(f, uint64(max(int(f.Get(d.data))+n, 0)))
		}
	}
}
