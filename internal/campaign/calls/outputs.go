package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A decoder's caller must work out the size of the output from the header.

const (
	rowWords   = "row scanline line"
	pixelWords = rowWords + " rows scanlines lines image strip tile frame pixels rgb rgba"
	// roomSize is for a buffer until its size is known. It is more than a sample decodes to.
	roomSize = 16 << 20
	// pixelSize is the most bytes that one takes, whatever the options: four floats.
	pixelSize = 16
)

// An output is an argument that points to such a buffer, or to pointers to its rows, which all share one.
type output struct {
	fixed        map[int]choice
	buffer, rows calllist.Place
	// least is the size of a block that is too small if the argument is a buffer.
	least int
}

// outputsOf lists the ways in which a function may take one.
func (d *discovery) outputsOf(s *state, f *function) (all []*output) {
	const most = 4
	if !f.words.Have(stepWords + " " + pixelWords) {
		return nil
	}
	names := s.plan.namer()
	buffer, rows := names.fresh("buffer"), names.fresh("rows")
	room := assign(buffer, block(roomSize))
	array := node{Step: calllist.Step{To: rows, Function: calllist.Array, Args: []calllist.Value{number(calllist.MaxRounds), variable(buffer)}}}
	for i, p := range f.Params {
		isOpen := f.words.Have(pixelWords) && (p.Kind == api.Unknown || p.Kind == api.Handle && p.Type.Name == "")
		isFlat := p.Kind == api.Buffer || isOpen || f.words.Have(pixelWords) && (p.Kind == api.Out && p.To != nil && (p.To.Kind == api.Integer || p.To.Kind == api.Float) || p.Kind == api.Struct && f.isGuessed())
		if i == 0 {
			continue
		}
		if isFlat {
			flat := &output{fixed: map[int]choice{i: {Value: variable(buffer), before: plan{room}}}, buffer: buffer, least: pixelSize}
			for other, q := range f.Params {
				if q.Kind == api.Length && q.Of == i || q.Kind == api.Buffer && other != i && q.Use.Has(api.Tested) {
					flat.fixed[other] = d.sized(number(0), q.Type) // a stride, if the call still writes, or a second buffer
				}
			}
			if all = append(all, flat); p.Kind == api.Buffer {
				flat.least = 0
			}
		}
		if isOpen && f.isGuessed() || p.Kind == api.Out && p.To != nil && (p.To.Kind == api.Buffer || f.isGuessed()) && !p.Use.Has(api.Written) {
			all = append(all, &output{fixed: map[int]choice{i: {Value: variable(rows), before: plan{room, array}}}, buffer: buffer, rows: rows})
		}
	}
	return all[:min(len(all), most)]
}

// isRoom reports whether a value is a block for output, and so no structure.
func isRoom(v calllist.Value) bool {
	return v.Kind == calllist.New && (v.Place.Name != "" || v.N == roomSize || v.N == bufferSize)
}

func (p plan) hasSizedBlock() bool {
	return slices.ContainsFunc(p, func(n node) bool {
		return n.Function == "" && n.Args[0].Kind == calllist.New && n.Args[0].Place.Name != ""
	})
}

// setting is the index of the node that sets a variable.
func (p plan) setting(place calllist.Place) int {
	return slices.IndexFunc(p, func(n node) bool { return n.To == place })
}

// fills reports whether a call writes to what it is given for an output.
func (d *discovery) fills(a *addition, out *output, data []byte) bool {
	return !d.try(a.plan.withArg(a.plan.setting(out.buffer), 0, block(out.least)), data).survives()
}

// size gives an output the first size that is enough for the sample and for larger images. With no measure that fits, it is a usual buffer.
func (d *discovery) size(s *state, a *addition, out *output, isLooped bool) bool {
	all := d.measuresOf(s, a)
	others := slices.DeleteFunc(all.stretch(s.data), func(data []byte) bool { return !d.goesOn() || !d.try(a.plan, data).survives() })
	adopt := func(place calllist.Place, m measure, as func(calllist.Value) calllist.Value) bool {
		at := a.plan.setting(place)
		p := a.plan.withArg(at, 0, as(m.value)).insert(spot{at, a.plan[at].depth}, m.before...)
		if o := d.try(p, s.data); !o.survives() || o.edges.beyond(s.edges) < a.gain-a.gain/10 ||
			slices.ContainsFunc(others, func(data []byte) bool { return !d.try(p, data).survives() }) {
			return false
		}
		a.plan, a.index = p, a.index+len(m.before)
		return true
	}
	if out.rows.Name != "" {
		counts := all.named(heightWords)
		if slices.Contains(a.plan[a.index].Args, number(1)) { // it is told how many
			counts = slices.Insert(counts, 0, measure{value: number(1)})
		}
		if !slices.ContainsFunc(counts, func(m measure) bool { return adopt(out.rows, m, func(v calllist.Value) calllist.Value { return v }) }) {
			return false
		}
	}
	bytes := a.plan.namer().fresh("bytes")
	sizes := all.ofImage(bytes)
	if out.rows.Name != "" || isLooped && a.f.words.Have(rowWords+" scanlines lines rows") {
		sizes = all.ofRow(bytes)
	}
	return slices.ContainsFunc(sizes, func(m measure) bool {
		return adopt(out.buffer, m, func(v calllist.Value) calllist.Value { return calllist.Value{Kind: calllist.New, Place: v.Place} })
	}) || adopt(out.buffer, measure{value: block(bufferSize)}, func(v calllist.Value) calllist.Value { return v })
}
