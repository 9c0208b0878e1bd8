package shape

import (
	"slices"

	"spotfuzz/internal/campaign/number"
)

// findUnchecked takes a number of two bytes or more for a size if it reaches exactly to the end
// of a known span around it. No experiment shows one that the program checks only on other paths.
func (v *View) findUnchecked() {
	if !v.Shape.Has(Size) {
		return
	}
	for _, p := range v.numbers(Span{0, len(v.Data)}, 1) {
		record := Span{p.At, p.End() + int(p.Get(v.Data))}
		closes := func(f Field) bool { return f.Kind == Size && f.Span.To == record.To && f.Span.holds(record) }
		if p.Width >= 2 && p.Format.Fixed() && slices.ContainsFunc(v.Shape.Fields, closes) && !v.Shape.encodes(Span{p.At, p.End()}) {
			v.Shape.add(size(v.Data, p, Span{p.End(), record.To}, 1))
		}
	}
}

// findVarints finds out whether the sizes of one byte widen from 128 on, by growing a span that far.
func (l *learner) findVarints() {
	const maxTries, past = 3, 0x80
	var narrow []int
	for i, f := range l.Shape.Fields {
		if f.Kind == Size && f.Width == 1 && f.Format == number.Little && f.Get(l.Data) < past {
			narrow = append(narrow, i)
		}
	}
	setFormat := func(format number.Format) {
		for _, i := range narrow {
			l.Shape.Fields[i].Format = format
		}
	}
	slices.SortFunc(narrow, func(a, b int) int { return l.Shape.Fields[a].Span.Len() - l.Shape.Fields[b].Span.Len() })
	for _, i := range narrow[:min(len(narrow), maxTries)] {
		f := l.Shape.Fields[i]
		grow := func() int { return l.scoreGrown(f.Span.To, (past+growth-int(f.Get(l.Data)))*f.Unit) }
		asByte := grow()
		for _, format := range [...]number.Format{number.Varint, number.BER, number.BigVarint} {
			setFormat(format)
			if l.restores(grow(), asByte) {
				return
			}
		}
		setFormat(number.Little)
	}
}

// findCounts looks, before each run of records, for a number that must rise when one is added.
func (l *learner) findCounts() {
	const reach = 32
	for _, run := range l.runsOfRecords() {
		first, last := run[0], run[len(run)-1]
		span := Span{first.From, last.To}
		repeat := func(also ...Field) int {
			return l.scoreEdit(func(d *draft) {
				d.fields = append(d.fields, also...)
				d.insertRecords(first, first.To, first.of(l.Data), 1) // the next one confirms where it ends
			})
		}
		places := slices.DeleteFunc(l.numbers(Span{max(first.From-reach, 0), first.header}, 1), func(p number.Place) bool {
			return int(p.Get(l.Data)) != len(run) || p.End() > first.header || l.Shape.taken(Span{p.At, p.End()})
		})
		slices.SortStableFunc(places, func(a, b number.Place) int { return b.Width - a.Width })
		for _, p := range places {
			f := Field{Kind: Count, Place: p, Span: span}
			if p.End() <= first.From && l.improves(repeat(f), repeat()) && l.Shape.add(f) {
				break
			}
		}
	}
}
