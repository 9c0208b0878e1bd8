package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// isMadeAt reports whether a parameter is the room in which a function makes an object.
func (f *function) isMadeAt(i int) bool {
	return f.Params[i].IsResult || f.Params[i].IsThis && f.constructs()
}

func (f *function) constructs() bool {
	return f.Class != "" && f.Params[0].IsThis && f.Params[0].Kind == api.Struct
}

// takesSizedClass reports whether a function has a parameter of C++ that can hold any bytes.
func (f *function) takesSizedClass() bool {
	return f.Index(api.StdString, api.Stream, api.Vector, api.View, api.Span, api.End) >= 0
}

// standardChoices are for the types of the C++ library, where they do not have the data.
func (b *binder) standardChoices(p api.Param) (all []choice) {
	switch {
	case p.Kind == api.StdString:
		for _, text := range []string{"", "a"} {
			all = append(all, choice{Value: calllist.Value{Kind: calllist.StdText, Text: text}})
		}
	case p.Kind == api.StdPath:
		return []choice{{Value: calllist.Value{Kind: calllist.StdText, Text: "/dev/null"}}}
	case p.Kind == api.Stream && p.Output:
		return of(calllist.OutStream)
	case p.Kind != api.Stream: // zeros are an empty one
		return []choice{{Value: block(3 * b.word)}}
	}
	return all
}

// constructed makes a new object for a parameter, by the plainest constructor of its class that needs no other.
func (b *binder) constructed(p api.Param) []choice {
	// A method gets a new object only to take one that has the data. Otherwise it waits for a context of its class.
	if p.IsThis && !slices.ContainsFunc(b.s.objects, hasData) || p.Type.Name == "" || p.Kind != api.Handle || b.f.constructs() || b.f.frees() {
		return nil
	}
	var best *function
	for _, f := range b.functions {
		isPlain := f.Class == p.Type.Name && f.constructs() && !slices.ContainsFunc(f.Params[1:], func(p api.Param) bool {
			return !p.Kind.IsNumber() && (p.Kind != api.File || !p.Use.Has(api.Tested))
		})
		if isPlain && (best == nil || len(f.Params) < len(best.Params)) {
			best = f
		}
	}
	if best == nil {
		return nil
	}
	maker := *b
	maker.f = best
	c := maker.structure(best.Params[0])
	call := calllist.Step{Function: best.Symbol, Args: []calllist.Value{c.Value}}
	for _, p := range best.Params[1:] {
		call.Args = append(call.Args, b.sized(number(0), p.Type).Value)
	}
	c.before = append(c.before, node{Step: call})
	return []choice{c}
}

// otherForms are the further ways in which C++ gives a parameter the data: as a path in a string, and as a range.
func otherForms(f *function, i int) []feed {
	p, end := f.Params[i], slices.IndexFunc(f.Params, func(other api.Param) bool { return other.Kind == api.End && other.Of == i })
	isHunch := end < 0
	// A function that only stores the two pointers does not show that they are a range.
	if next := i + 1; isHunch && p.Kind == api.String && f.Source <= api.Mangling && f.Role == api.Parses && next < len(f.Params) && f.Params[next].Kind == api.String {
		end = next
	}
	switch {
	case end >= 0:
		return []feed{{args: map[int]choice{i: of(calllist.Data)[0], end: of(calllist.End)[0]}, isHunch: isHunch}}
	case p.Kind == api.StdString && (f.Role == api.Parses || f.Role == api.Creates):
		return []feed{{args: map[int]choice{i: of(calllist.StdPath)[0]}, isHunch: true}}
	}
	return nil
}
