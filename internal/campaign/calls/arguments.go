package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A choice is a value for a parameter, with the steps that must come before the call.
type choice struct {
	calllist.Value
	before plan
	// isFake is set for a block of zeros in the place of what may be one of the library's own objects.
	isFake bool
	// isLastResort is set for one that is taken only if the others crash or make nothing, and not for the edges that it adds.
	isLastResort bool
}

const (
	// bufferLength is what a function is told of a buffer. That has room for as many of the widest elements.
	bufferLength, bufferSize = 4096, 16 * bufferLength
	// structSize is for a structure whose size is not known. It is more than most have.
	structSize = 4096
	// mostNumbers bounds the values that are tried for a number, since each takes a run.
	mostNumbers = 8
)

func of(kinds ...calllist.Kind) (all []choice) {
	for _, kind := range kinds {
		all = append(all, choice{Value: calllist.Value{Kind: kind}})
	}
	return all
}

func literal(text string) choice {
	return choice{Value: calllist.Value{Kind: calllist.Literal, Text: text}}
}

var null = choice{Value: number(0)}

// binder lists the choices for one function's parameters, the likeliest first.
type binder struct {
	*explorer
	s     *state
	f     *function
	names namer
}

func (b *binder) choices(i int) []choice {
	p := b.f.Params[i]
	switch p.Kind {
	case api.Integer, api.Enum:
		return b.numbers(p.Type)
	case api.Length:
		if b.f.isVersion(p.Of) { // and then the size of a structure
			return b.numbers(p.Type)
		} else if b.f.Params[p.Of].Kind == api.Bytes && !b.isFilled(p.Of) {
			return []choice{b.sized(number(1), p.Type)}
		}
		return []choice{b.sized(number(bufferLength), p.Type)}
	case api.Float:
		return []choice{{Value: calllist.Value{Kind: map[bool]calllist.Kind{true: calllist.Float32, false: calllist.Float64}[p.Size == 4], Real: 1}}}
	case api.Bytes:
		if b.f.isVersion(i) {
			return b.versions(p)
		} else if b.isFilled(i) {
			return []choice{{Value: block(bufferSize)}}
		}
		return []choice{literal("a")}
	case api.Buffer:
		return []choice{{Value: block(bufferSize)}}
	case api.String:
		if b.f.isVersion(i) {
			return b.versions(p)
		}
		return b.texts(p)
	case api.Path:
		if nowhere := of(calllist.OutPath)[0]; !p.Output { // null often names the library's own file
			nowhere.isLastResort = true
			return []choice{null, nowhere}
		}
		return of(calllist.OutPath)
	case api.File:
		return orNull(p, of(calllist.OutFile))
	case api.Descriptor:
		return of(calllist.OutDescriptor)
	case api.Out:
		return b.out(p)
	case api.Callback:
		return b.callbacks(p)
	case api.Context:
		return []choice{null}
	case api.Handle, api.Struct, api.Unknown:
		return b.pointers(i)
	case api.StdString, api.StdPath, api.Stream, api.Vector, api.View, api.Span:
		return b.standardChoices(p)
	case api.Void, api.End:
	}
	return nil
}

// orNull adds null for a parameter whose code provides for it, or does not look at it.
func orNull(p api.Param, all []choice) []choice {
	if p.Use.Has(api.Tested) || !p.Use.Has(api.Read|api.Written) && p.Kind != api.File {
		return append(all, null)
	}
	return all
}

func (l *Library) sized(v calllist.Value, t api.Type) choice {
	v.Wide = t.Size > l.word
	return choice{Value: v}
}

func (b *binder) numbers(t api.Type) (all []choice) {
	for _, n := range numbersOf(t) {
		all = append(all, b.sized(number(n), t))
	}
	return all
}

func numbersOf(t api.Type) (all []int64) {
	values := t.Values
	if t.Kind != api.Enum || len(values) == 0 {
		values = append([]int64{0, 1}, values...)
	}
	for _, n := range values {
		if len(all) < mostNumbers && !slices.Contains(all, n) {
			all = append(all, n)
		}
	}
	return all
}

// versions are the texts that the code or the header has, and the one that the library gives as its own.
func (b *binder) versions(p api.Param) []choice {
	all := b.texts(p)
	if at := slices.IndexFunc(b.functions, func(f *function) bool { return len(f.Params) == 0 && f.words.Have("version") }); at >= 0 && len(p.Texts) == 0 {
		ask := call(b.functions[at].Symbol)
		ask.To = b.names.fresh("version")
		return append([]choice{{Value: variable(ask.To), before: plan{ask}}}, all...)
	}
	return all
}

// isFilled is for bytes after an object, which the code does not show to be read, in a function that reads. They are its output.
func (b *binder) isFilled(i int) bool {
	return i > 0 && b.f.isGuessed() && b.f.words.Have("read") && !b.f.opens() && !b.f.Params[i].Use.Has(api.Read)
}

func (b *binder) texts(p api.Param) (all []choice) {
	for _, text := range p.Texts[:min(len(p.Texts), mostNumbers)] {
		all = append(all, literal(text))
	}
	if api.Split(p.Name).Have("mode") || b.f.Index(api.Path, api.Descriptor) >= 0 {
		all = append(all, literal("r"))
	}
	if len(all) == 0 && (b.f.Role == api.Creates || b.f.words.Have(stepWords)) { // null asks for the default, where "a" would be an unknown name
		unknown := literal("a")
		unknown.isLastResort = true
		return append(orNull(p, nil), unknown)
	}
	return orNull(p, append(all, literal("a")))
}

// out has none for what is only read, which is an array of some length.
func (b *binder) out(p api.Param) []choice {
	if p.Use.Has(api.Read) && !p.Use.Has(api.Written|api.Freed) {
		return nil
	}
	place := b.names.fresh(p.Name, "out")
	c := choice{Value: calllist.Value{Kind: calllist.Address, Place: place}}
	told := choice{Value: c.Value, before: plan{assign(place, number(bufferLength))}}
	switch {
	case p.To != nil && p.To.Kind == api.Length:
		return []choice{told}
	case p.To != nil && p.To.Kind == api.Integer && p.Use.Has(api.Read) && b.f.isGuessed() && b.f.Role == api.Parses: // perhaps a buffer's size, and then how much is used
		return []choice{told, c}
	}
	return []choice{c}
}

// callbacks prefers null, for which a library has a default, unless the callback is only told of things. An answer cannot be made up.
func (b *binder) callbacks(p api.Param) []choice {
	if api.Split(p.Name+" "+p.Type.Name).Have("alloc malloc calloc realloc free") || p.Signature != nil && p.Signature.Result.Kind != api.Void && p.Use.Has(api.Tested) && !api.Split(p.Name).Have("write output") {
		return []choice{null}
	}
	idle := of(calllist.Returns)[0]
	if p.Signature == nil || p.Signature.Result.Kind != api.Void || api.Split(p.Name).Have("error fatal panic") {
		idle.isLastResort = true
		return []choice{null, idle}
	}
	return []choice{idle, null}
}

func (b *binder) pointers(i int) (all []choice) {
	// The largest structure for results that has been seen. A library's own objects are mostly larger.
	const smallStruct = 64
	p := b.f.Params[i]
	if p.Kind == api.Unknown {
		all = append(all, null)
	}
	for _, o := range b.s.objects {
		if b.suits(o, b.f, i) {
			all = append(all, choice{Value: variable(o.place)})
		}
	}
	if len(all) == 0 {
		all = b.constructed(p)
	}
	switch isFilled := p.Use.Has(api.Written) && !p.Use.Has(api.Freed); {
	case b.f.isMadeAt(i):
		return []choice{b.structure(p)}
	case p.IsThis:
		return all
	case b.f.mayPrint(i) && b.s.plan.firstInput() < b.s.at.index:
		return append(all, b.structure(p), choice{Value: calllist.Value{Kind: calllist.OutFile}, isLastResort: true})
	case p.Kind == api.Unknown && b.f.Role == api.Creates && p.Use.Has(api.Kept) && p.Use.Has(api.Tested): // perhaps a callback that is required
		return append(all, choice{Value: calllist.Value{Kind: calllist.Returns}, isLastResort: true}, b.structure(p))
	case p.Kind == api.Unknown:
		return append(all, b.structure(p))
	case p.Kind == api.Struct && (len(all) == 0 && !b.f.isGuessed() || b.f.isGuessed() && (i > 0 || b.f.Role == api.Creates)):
		all = append(all, b.structure(p))
	case b.f.isGuessed() && (isFilled && len(all) == 0 && b.f.startsOwn() && b.isOnlyObject(i) || i > 0 && b.defaultsFor(p) != nil):
		all = append(all, b.structure(p))
	case b.f.isGuessed() && (p.Kind == api.Struct || isFilled && (p.Size <= smallStruct || b.f.Role == api.Creates)):
		fake := b.structure(p)
		fake.isFake, fake.isLastResort = true, true
		all = append(all, fake)
	}
	if p.Use.Has(api.Tested) && p.Kind == api.Handle && (i > 0 || len(all) == 0 || all[0].isFake) {
		return append(all, null)
	}
	return all
}

// isOnlyObject reports whether a parameter cannot be one of the library's own objects, since no maker is named for the function.
func (b *binder) isOnlyObject(i int) bool {
	return b.f.Index(api.Handle, api.Struct) == i && !slices.ContainsFunc(b.functions, func(maker *function) bool {
		return maker.Role == api.Creates && maker.Fresh && maker.makesAlone() && sharedStart(b.f.words, maker.words) >= len(maker.words)-1
	})
}
