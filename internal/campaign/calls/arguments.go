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
	// isLastResort is set for one that is taken only if the others crash, and not for the edges that it adds.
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
		} else if b.f.Params[p.Of].Kind == api.Bytes {
			return []choice{b.sized(number(1), p.Type)}
		}
		return []choice{b.sized(number(bufferLength), p.Type)}
	case api.Float:
		return []choice{{Value: calllist.Value{Kind: map[bool]calllist.Kind{true: calllist.Float32, false: calllist.Float64}[p.Size == 4], Real: 1}}}
	case api.Bytes:
		if b.f.isVersion(i) {
			return b.texts(p)
		}
		return []choice{literal("a")}
	case api.Buffer:
		return []choice{{Value: block(bufferSize)}}
	case api.String:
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

func (b *binder) sized(v calllist.Value, t api.Type) choice {
	v.Wide = t.Size > b.word
	return choice{Value: v}
}

func (b *binder) numbers(t api.Type) (all []choice) {
	values := t.Values
	if t.Kind != api.Enum || len(values) == 0 {
		values = append([]int64{0, 1}, values...)
	}
	for i, n := range values {
		if len(all) < mostNumbers && !slices.Contains(values[:i], n) {
			all = append(all, b.sized(number(n), t))
		}
	}
	return all
}

func (b *binder) texts(p api.Param) (all []choice) {
	for _, text := range p.Texts[:min(len(p.Texts), mostNumbers)] {
		all = append(all, literal(text))
	}
	if api.Split(p.Name).Have("mode") || b.f.Index(api.Path, api.Descriptor) >= 0 {
		all = append(all, literal("r"))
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
	if p.To != nil && p.To.Kind == api.Length {
		c.before = plan{assign(place, number(bufferLength))}
	}
	return []choice{c}
}

// callbacks prefers null, for which a library has a default, unless the callback is only told of things. An answer cannot be made up.
func (b *binder) callbacks(p api.Param) []choice {
	if api.Split(p.Name+" "+p.Type.Name).Have("alloc malloc calloc realloc free") || p.Signature != nil && p.Signature.Result.Kind != api.Void && p.Use.Has(api.Tested) {
		return []choice{null}
	}
	idle := of(calllist.Returns)[0]
	if p.Signature == nil || p.Signature.Result.Kind != api.Void || api.Split(p.Name).Have("error fatal panic") {
		idle.isLastResort = true
		return []choice{null, idle}
	}
	return []choice{idle, null}
}

// structure makes one, with the fields that the header has a constant for, such as a version.
func (b *binder) structure(p api.Param) choice {
	place, size := b.names.fresh(p.Name, p.Type.Name, "mem"), p.Size
	if b.f.isGuessed() || b.f.Source == api.Mangling || size == 0 {
		size = max(size, structSize)
	}
	c := choice{Value: variable(place), before: plan{assign(place, block(size))}}
	for _, member := range p.Fields {
		if member.Kind == api.Integer && len(member.Values) == 1 && member.Size <= 8 && member.Size&(member.Size-1) == 0 {
			c.before = append(c.before, assign(field(place, member.Offset, member.Size), number(member.Values[0])))
		}
	}
	return c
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
	case p.Kind == api.Unknown:
		return append(all, b.structure(p))
	case p.Kind == api.Struct && (len(all) == 0 && !b.f.isGuessed() || b.f.isGuessed() && (i > 0 || b.f.Role == api.Creates)):
		all = append(all, b.structure(p))
	case b.f.isGuessed() && (p.Kind == api.Struct || isFilled && (p.Size <= smallStruct || b.f.Role == api.Creates)):
		fake := b.structure(p)
		fake.isFake, fake.isLastResort = true, true
		all = append(all, fake)
	}
	if p.Use.Has(api.Tested) && p.Kind == api.Handle {
		return append(all, null)
	}
	return all
}
