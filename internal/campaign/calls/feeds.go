package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A feed is one way to give a function the data: the values of some of its parameters, or of the fields of one.
type feed struct {
	args map[int]choice
	// fields is set for a structure that the caller provides, as a decompressor's stream, which is the parameter at holder.
	fields []stored
	holder int
	// isHunch is set if the types do not say so.
	isHunch bool
}

type stored struct {
	offset, size int
	value        calllist.Value
}

// forms has the value that gives the data to each kind of parameter that needs no other.
var forms = map[api.Kind]calllist.Kind{
	api.String: calllist.String, api.Path: calllist.Path, api.File: calllist.File, api.Descriptor: calllist.Descriptor,
	api.StdString: calllist.StdString, api.Stream: calllist.Stream, api.StdPath: calllist.StdPath, api.Vector: calllist.Vector, api.View: calllist.View, api.Span: calllist.Span,
}

// leastReach is the size, in instructions, of the smallest function that is tried on a hunch.
const leastReach = 20

func (l *Library) feedsOf(f *function) (all []feed) {
	one := func(i int, kind calllist.Kind, isHunch bool) {
		all = append(all, feed{args: map[int]choice{i: of(kind)[0]}, isHunch: isHunch})
	}
	for i, p := range f.Params {
		if f.isVersion(i) {
			continue
		}
		all = append(all, otherForms(f, i)...)
		length := slices.IndexFunc(f.Params, func(other api.Param) bool { return other.Kind == api.Length && other.Of == i })
		form, hasForm := forms[p.Kind]
		isHunch := f.isGuessed() && f.Reach >= leastReach && (f.opens() || f.Role == api.Parses || f.Role == api.Other || f.Role == api.Creates) && !p.Use.Has(api.Written|api.Freed)
		if next := i + 1; length < 0 && next < len(f.Params) && (f.Params[next].Kind == api.Integer || f.Params[next].Kind == api.Unknown) &&
			(p.Kind == api.String && f.Source != api.Header || isHunch && (p.Kind == api.Unknown || p.Kind == api.Handle)) {
			all = append(all, l.sizedFeed(f, i, next, true))
		}
		if length < 0 && f.Role == api.Parses {
			all = append(all, l.farLengths(f, i)...)
		}
		switch {
		case p.Kind == api.Bytes && length >= 0, p.Kind == api.Buffer && length >= 0 && (f.Role == api.Parses || f.opens()) && !p.Use.Has(api.Written):
			all = append(all, l.sizedFeed(f, i, length, p.Kind == api.Buffer))
		case hasForm && !p.Output:
			if one(i, form, false); p.Kind == api.String && (f.Role == api.Parses || f.opens()) {
				one(i, calllist.Path, true)
			}
		case p.Kind == api.Callback:
			all = append(all, readers(f, i)...)
		case (p.Kind == api.Unknown || p.Kind == api.Handle && f.words.Have("string str text")) && isHunch && f.Role == api.Parses:
			one(i, calllist.String, true)
			one(i, calllist.Path, true)
		case p.Kind.IsObject():
			for _, fields := range l.streamFields(f, i) {
				all = append(all, feed{fields: fields, holder: i, isHunch: f.isGuessed()})
			}
		}
	}
	return all
}

func (l *Library) sizedFeed(f *function, at, length int, isHunch bool) feed {
	size := choice{Value: calllist.Value{Kind: calllist.Size, Wide: f.Params[length].Size > l.word}}
	return feed{args: map[int]choice{at: of(calllist.Data)[0], length: size}, isHunch: isHunch}
}

// farLengths are for bytes whose length does not follow them as a number. It may come before them, after their output, or in a variable.
func (l *Library) farLengths(f *function, i int) (all []feed) {
	is := func(at int, kinds ...api.Kind) bool {
		return at >= 0 && at < len(f.Params) && slices.Contains(kinds, f.Params[at].Kind)
	}
	if !is(i, api.String, api.Bytes, api.Context) && (!is(i, api.Unknown, api.Handle) || f.Params[i].Type.Name != "" || i == 0) || f.Params[i].Use.Has(api.Written|api.Freed) {
		return nil
	}
	if is(i-1, api.Integer) && is(i, api.String) && f.isGuessed() {
		all = append(all, l.sizedFeed(f, i, i-1, true))
	}
	if is(i, api.String) && is(i+1, api.Buffer) && is(i+2, api.Integer, api.Length) && is(i+3, api.Integer, api.Length) {
		way := l.sizedFeed(f, i, i+2, true)
		way.args[i+3] = l.sized(number(bufferLength), f.Params[i+3].Type)
		all = append(all, way)
	}
	if is(i+1, api.Out) && f.Params[i+1].To != nil && f.Params[i+1].To.Kind.IsNumber() && f.Params[i+1].Use.Has(api.Read) {
		left := calllist.Place{Name: "left"}
		told := choice{Value: calllist.Value{Kind: calllist.Address, Place: left}, before: plan{assign(left, calllist.Value{Kind: calllist.Size})}}
		all = append(all, feed{args: map[int]choice{i: of(calllist.Data)[0], i + 1: told}, isHunch: true})
	}
	return all
}

// readers gives a callback for reading the data. Without its type, it has one of the shapes that are common.
func readers(f *function, i int) (all []feed) {
	add := func(kind calllist.Kind, buffer, length int) {
		reader := calllist.Value{Kind: kind, N: int64(buffer), M: int64(length)}
		all = append(all, feed{args: map[int]choice{i: {Value: reader}}, isHunch: f.Params[i].Signature == nil})
	}
	switch p, own := f.Params[i], api.Split(f.Params[i].Name+" "+f.Params[i].Type.Name); {
	case own.Have("write output"), !own.Have("read input") && !f.words.Have("read input open io"):
	case p.Signature == nil:
		for _, kind := range []calllist.Kind{calllist.Filler, calllist.Reader} {
			add(kind, 2, 3)
			add(kind, 1, 2)
			add(kind, 1, 3)
		}
	default:
		length := p.Signature.Index(api.Length)
		if length < 0 || length >= calllist.MaxCallbackArgs || p.Signature.Params[p.Signature.Params[length].Of].Kind != api.Buffer {
			break
		}
		add(map[bool]calllist.Kind{true: calllist.Filler, false: calllist.Reader}[p.Signature.Result.Kind == api.Void], p.Signature.Params[length].Of+1, length+1)
	}
	return all
}

// streamFields sets the first two pointers to bytes that have a number after them: to the data, and to a buffer.
// With no types it also tries the usual layouts, which have a count of one or two words between them.
func (l *Library) streamFields(f *function, holder int) (all [][]stored) {
	p, pairs := f.Params[holder], [][2]calllist.Value{{{Kind: calllist.Data}, {Kind: calllist.Size}}, {block(bufferSize), number(bufferSize)}}
	if f.Role != api.Parses && f.Role != api.Other || api.Split(p.Name).Have("out output dst dest") {
		return nil
	}
	var found []stored
	for i := 1; i < len(p.Fields) && len(found) < 2*len(pairs); i++ {
		bytes, length := p.Fields[i-1], p.Fields[i]
		isBytes := bytes.Kind == api.Bytes || bytes.Kind == api.Buffer || f.isGuessed() && (bytes.Kind == api.String || bytes.Kind == api.Handle || bytes.Kind == api.Out)
		if isBytes && length.Offset == bytes.Offset+l.word && (length.Kind.IsNumber() || length.Kind == api.Unknown) && (length.Size == 4 || length.Size == 8) {
			pair := pairs[len(found)/2]
			found = append(found, stored{bytes.Offset, 0, pair[0]}, stored{length.Offset, length.Size, pair[1]})
		}
	}
	if found != nil {
		all = append(all, found)
	}
	for out := 2; out <= 4 && len(found) < 2*len(pairs) && f.isGuessed() && holder == 0 && (len(f.Params) == 1 || len(f.Params) == 2 && f.Params[1].Kind == api.Integer); out++ {
		all = append(all, []stored{{0, 0, pairs[0][0]}, {l.word, 0, pairs[0][1]}, {out * l.word, 0, pairs[1][0]}, {(out + 1) * l.word, 0, pairs[1][1]}})
	}
	return all
}

// fixedFor returns the feed's choices, given the objects at hand. It fails if the fields have no structure of the caller's to go in.
func (e *explorer) fixedFor(s *state, f *function, way feed) (map[int]choice, bool) {
	if way.fields == nil {
		return way.args, true
	}
	at := slices.IndexFunc(s.objects, func(o object) bool { return o.isOwn && e.suits(o, f, way.holder) })
	var c choice
	switch p := f.Params[way.holder]; {
	case at >= 0:
		c = choice{Value: variable(s.objects[at].place)}
	case way.holder > 0 && p.Kind == api.Struct && !f.isGuessed(): // it only says where the data is
		c = (&binder{e, s, f, s.plan.namer()}).structure(p)
	default:
		return nil, false
	}
	for _, member := range way.fields {
		c.before = append(c.before, assign(field(c.Place, member.offset, member.size), member.value))
	}
	return map[int]choice{way.holder: c}, true
}
