package calls

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

const (
	widthWords  = "width columns cols xsize w"
	heightWords = "height rows lines ysize h"
	sizeWords   = "size bytes rowbytes stride pitch length"
)

// A measure is a number that the data has set, such as an image's width: a getter's result, or a field.
type measure struct {
	before plan
	value  calllist.Value
	// words are nil for a field that has no name. Low is the lowest byte that it has for the sample.
	words api.Words
	low   byte
}

type measures []measure

// measuresOf finds those of the objects that a call takes.
func (d *discovery) measuresOf(s *state, a *addition) (all measures) {
	const mostGetters = 16
	add := func(m measure) bool {
		p := s.plan[:s.at.index].insert(s.at, m.before...)
		end := spot{len(p), s.at.depth}
		if is := d.describe(p, end, m.value.Place, s.data); is != calllist.One && is != calllist.Small {
			return false
		}
		m.low = byte(d.try(p.insert(end, call("_exit", m.value)), s.data).ExitCode)
		all = append(all, m)
		return true
	}
	getters := slices.DeleteFunc(slices.Clone(d.functions), func(f *function) bool {
		return f.Role != api.Inspects && f.Role != api.Other || !f.words.Have(widthWords+" "+heightWords+" "+sizeWords) || len(f.Params) > 2 || f.writes() ||
			f.Result.Kind != api.Integer && f.Result.Kind != api.Unknown || slices.ContainsFunc(f.Params, func(p api.Param) bool { return !mayBeObject(&p.Type) })
	})
	names := a.plan.namer()
	for _, f := range closest(a.f, getters)[:min(len(getters), mostGetters)] {
		for _, fixed := range d.argumentsFor(s, f) {
			get := d.fit(s, f, fixed)
			if get == nil || len(get.nodes) > 1 || !d.passesChecks(get.plan, s.data) {
				continue
			}
			ask := get.nodes[0]
			if ask.To, ask.Cast, ask.depth = names.fresh(f.Name), calllist.Int, 0; add(measure{before: plan{ask}, value: variable(ask.To), words: f.words}) {
				break
			}
		}
	}
	for _, o := range s.objects {
		for _, member := range d.fieldsOf(s, o) {
			add(measure{value: variable(field(o.place, member.Offset, member.Size)), words: api.Split(member.Name)})
		}
	}
	return all
}

// argumentsFor lists the objects that a getter may take: one that has the data, and perhaps a later one, which may be all that it reads.
func (d *discovery) argumentsFor(s *state, f *function) (all []map[int]choice) {
	for i, o := range s.objects {
		if !o.hasData || d.slotFor(o, f) != 0 {
			continue
		}
		first := choice{Value: variable(o.place)}
		for _, other := range s.objects[i+1:] {
			if len(f.Params) == 2 && f.isGuessed() {
				all = append(all, map[int]choice{0: first, 1: {Value: variable(other.place)}})
			}
		}
		all = append(all, map[int]choice{0: first})
	}
	return all
}

// fieldsOf lists the numbers in an object that has the data. With no types, those are the words of a caller's structure that were 0 before, and are no part of a pointer.
func (d *discovery) fieldsOf(s *state, o object) (all []api.Field) {
	const mostBytes, size = 256, 4
	for _, n := range s.plan {
		for arg, v := range n.Args {
			if fields := d.param(n, arg).Fields; v == variable(o.place) && o.hasData && !o.place.IsField && !o.maker.isGuessed() && len(fields) > 0 {
				return slices.DeleteFunc(slices.Clone(fields), func(member api.Field) bool {
					return member.Kind != api.Integer && member.Kind != api.Length || member.Size > 8 || !api.Split(member.Name).Have(widthWords+" "+heightWords+" "+sizeWords)
				})
			}
		}
	}
	first := s.plan.firstInput()
	for offset := 0; offset < mostBytes && o.isOwn && o.hasData && o.maker.isGuessed(); offset += size {
		read := assign(probe, calllist.Value{Kind: calllist.Variable, Place: field(o.place, offset, size), OrZero: true})
		if d.resultOf(s.plan.insert(spot{first, s.plan[first].depth}, read), first, s.data, abi.Fast) == calllist.Zero && d.describe(s.plan, s.at, field(o.place, offset&-d.word, 0), s.data) < calllist.Own {
			all = append(all, api.Field{Offset: offset, Type: api.Type{Size: size}})
		}
	}
	return all
}

// named returns those with one of some words, and those with no name.
func (all measures) named(words string) measures {
	return slices.DeleteFunc(slices.Clone(all), func(m measure) bool { return m.words != nil && !m.words.Have(words) })
}

// times puts the product of a measure and some factors in a variable.
func (m measure) times(to calllist.Place, factors ...calllist.Value) measure {
	for _, factor := range factors {
		m.before = append(slices.Clone(m.before), node{Step: calllist.Step{To: to, Function: calllist.Product, Args: []calllist.Value{m.value, factor}}})
		m.value = variable(to)
	}
	return m
}

// ofRow lists the sizes that one may have. The width comes first, since a count of bytes may be that before some conversion.
func (all measures) ofRow(to calllist.Place) (sizes measures) {
	for _, width := range all.named(widthWords) {
		sizes = append(sizes, width.times(to, number(pixelSize)))
	}
	return append(sizes, all.stated()...)
}

// stated returns those that are a number of bytes of the output.
func (all measures) stated() measures {
	return slices.DeleteFunc(all.named(sizeWords), func(m measure) bool { return !m.words.Have(pixelWords + " rowbytes stride pitch output decoded") })
}

// ofImage lists the sizes that a whole one may have. Of fields with no names, the height follows the width.
func (all measures) ofImage(to calllist.Place) measures {
	sizes := slices.DeleteFunc(all.stated(), func(m measure) bool { return m.words.Have(rowWords + " rowbytes stride pitch") })
	for _, width := range all.named(widthWords) {
		for _, height := range all.named(heightWords) {
			if both := width; width.words != nil || height.value.Place.Offset == width.value.Place.Offset+width.value.Place.Size {
				both.before = slices.Concat(width.before, height.before)
				sizes = append(sizes, both.times(to, height.value, number(pixelSize)))
			}
		}
	}
	return sizes
}

// stretch returns variants of some data in which a measure may be much larger or smaller, in either byte order.
func (all measures) stretch(data []byte) (variants [][]byte) {
	const header, most = 1024, 192
	const more = 16 // in the next byte, which makes a row longer than pixelSize times any other small number
	var lows []byte
	for _, m := range all {
		lows = append(lows, m.low)
	}
	for i := 1; i < min(len(data)-1, header) && len(variants) < most; i++ {
		if data[i] > 1 && bytes.IndexByte(lows, data[i]) >= 0 {
			variants = append(variants, withByte(data, i, 1), withByte(data, i-1, data[i-1]+more), withByte(data, i+1, data[i+1]+more), withByte(data, i, 255))
		}
	}
	return variants
}

func withByte(data []byte, i int, b byte) []byte {
	data = slices.Clone(data)
	data[i] = b
	return data
}
