package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// structure makes one of the caller's, as a user of the library would before passing it.
func (b *binder) structure(p api.Param) choice {
	place, size := b.names.fresh(p.Name, p.Type.Name, "mem"), p.Size
	fills := b.defaultsFor(p)
	if fills != nil {
		size = max(size, fills.Params[0].Size)
	}
	if b.f.isGuessed() || b.f.Source == api.Mangling || size == 0 {
		size = max(size, structSize)
	}
	c := choice{Value: variable(place), before: plan{assign(place, block(size))}}
	for i, member := range p.Fields {
		switch {
		case b.isVersionField(member):
			c.before = append(c.before, assign(field(place, member.Offset, member.Size), number(member.Values[0])))
		case member.Kind == api.Length && member.Of == i-1 && p.Fields[i-1].Kind == api.Buffer && api.Split(p.Name).Have("out output dst dest"):
			c.before = append(c.before, assign(field(place, p.Fields[i-1].Offset, 0), block(bufferSize)), assign(field(place, member.Offset, member.Size), number(bufferSize)))
		case member.Kind.IsObject() && b.f.Role == api.Creates:
			c.before = append(c.before, b.manager(place, member)...)
		}
	}
	if fills != nil {
		c.before = append(c.before, call(fills.Symbol, c.Value))
	}
	return c
}

// isVersionField is for one that the header has a constant for, or one of the first that the code compares with a single number.
func (b *binder) isVersionField(member api.Field) bool {
	return member.Kind == api.Integer && len(member.Values) == 1 && member.Size <= 8 && member.Size&(member.Size-1) == 0 &&
		(!b.f.isGuessed() || member.Values[0] > 0 && member.Offset <= b.word)
}

// fillsIn reports whether all that a function does is to set the fields of a structure.
func (f *function) fillsIn() bool {
	return len(f.Params) == 1 && f.Params[0].Kind.IsObject() && f.Params[0].Use.Has(api.Written) && !f.Params[0].Use.Has(api.Read|api.Freed) && f.Class == ""
}

// defaultsFor returns the function that gives a structure of options their defaults, or nil.
func (b *binder) defaultsFor(p api.Param) *function {
	all := slices.DeleteFunc(slices.Clone(b.presets), func(f *function) bool {
		return f == b.f || !f.words.Have("default defaults") || f.Params[0].Type.Name != p.Type.Name || areOpposed(f.words, b.f.words) || f.isGuessed() && (!b.f.words.Have(setUpWords) || p.Use.Has(api.Written))
	})
	return append(closest(b.f, all), nil)[0]
}

// manager points a field to a structure that the library fills in with its handlers of errors. The fatal one would end the program.
func (b *binder) manager(owner calllist.Place, member api.Field) plan {
	at := slices.IndexFunc(b.presets, func(f *function) bool {
		if f.isGuessed() {
			return member.Offset == 0 && f.words.Have("err error errors")
		}
		return f.Params[0].Type.Name == member.Type.Name && f.words.Have("err error errors std default")
	})
	if at < 0 || b.presets[at] == b.f {
		return nil
	}
	fills, place := b.presets[at], b.names.fresh(member.Name, "err")
	p := plan{assign(place, block(max(fills.Params[0].Size, structSize))), call(fills.Symbol, variable(place))}
	if handler, ok := b.fatalHandler(p, place, fills.Params[0].Fields); ok {
		p = append(p, assign(handler, calllist.Value{Kind: calllist.Escape}))
	}
	return append(p, assign(field(owner, member.Offset, 0), variable(place)))
}

// fatalHandler goes by the fields' names, or else takes the first that points to code. If that is for warnings, they only end the run.
func (b *binder) fatalHandler(filled plan, place calllist.Place, fields []api.Field) (calllist.Place, bool) {
	const mostWords = 4
	for _, member := range fields {
		if member.Kind == api.Callback && api.Split(member.Name).Have("exit fatal abort panic") {
			return field(place, member.Offset, 0), true
		}
	}
	for n := range mostWords {
		if handler := field(place, n*b.word, 0); b.describe(filled, spot{index: len(filled)}, handler, b.s.data) == calllist.Constant {
			return handler, true
		}
	}
	return calllist.Place{}, false
}

// startsOwn reports whether a function, by its name, starts the life of a structure that the caller provides.
func (f *function) startsOwn() bool {
	if f.words.Have("init initialize") {
		return true
	} else if f.Result.Kind.IsObject() || f.Index(api.Out) >= 0 || f.Role == api.Inspects || f.frees() || f.words.Have("set use register "+setUpWords) || len(f.words) == 0 {
		return false
	}
	return f.words.Have("create begin") || f.opens() || f.words[len(f.words)-1:].Have("decoder decompressor") && (f.Role == api.Other || f.Role == api.Configures)
}

// prefixOf is how many words start the names of the functions for a maker's structure: as many as its destroyer's has in common.
func (l *Library) prefixOf(maker *function) (shared int) {
	for _, f := range l.functions {
		if f.Role == api.Destroys {
			shared = max(shared, sharedStart(f.words, maker.words))
		}
	}
	return shared
}
