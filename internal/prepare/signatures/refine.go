package signatures

import (
	"maps"
	"slices"
	"strings"

	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/prepare/signatures/header"
	"spotfuzz/internal/target/api"
)

// refine adds to a declared parameter what its name and the code tell. The words are those of the function.
func (r *reader) refine(p *api.Param, u *uses.Use, w api.Words) {
	own := api.Split(p.Name)
	isOutput := u.Has(uses.Output) || own.Have(outputWords) || w.Have(outputWords) && !own.Have("in input src source")
	opens := roleOf(w) == api.Parses || w.Have("open "+outputWords) && roleOf(w) != api.Configures
	switch p.Kind {
	case api.Unknown:
		class := p.Type.Name // of one that is passed by value: an enum, or the address of a copy
		if p.Type = r.guess(u); class != "" && !p.Kind.IsNumber() && p.Kind != api.Unknown {
			p.Type = api.Type{Kind: api.Handle, Name: class}
		}
	case api.Handle:
		if first, second := u.Fields[0], u.Fields[int64(r.Word)]; p.Type.Name != "" && !p.IsThis && r.byShortName != nil && !r.destructible[p.Type.Name] && u.Extent == 2*int64(r.Word) &&
			!u.Has(uses.Written) && first != nil && second != nil && isData(first) && !second.Has(uses.Accessed) && second.Has(uses.Numeric) {
			p.Type = api.Type{Kind: api.Span}
		}
	case api.Integer:
		if p.Values == nil {
			p.Values = u.Numbers
		}
		if p.Size == 4 && (u.Has(uses.Descriptor) || own.Have(fdWords) || p.Name == "" && w.Have(fdWords)) {
			p.Type = api.Type{Kind: api.Descriptor, Output: isOutput}
		}
	case api.StdString:
		if first := u.Fields[0]; first != nil && first.Has(uses.Path) || own.Have(pathWords) && !own.Have("source") {
			p.Type = api.Type{Kind: api.StdPath, Output: isOutput}
		}
	case api.File:
		p.Output = isOutput
	case api.Bytes, api.Buffer:
		if p.Texts = u.Texts; p.Type.Name == "char" && (u.Has(uses.Path) || opens && p.Kind == api.Bytes && own.Have(pathWords)) {
			p.Type = api.Type{Kind: api.Path, Output: isOutput}
		}
	}
}

// measure pairs pointers to bytes with their lengths, and decides what the others are. It may have no uses and no words to go by.
func measure(params []api.Param, found []*uses.Use, w api.Words) {
	for i := range params {
		p, u := &params[i], new(uses.Use)
		if found != nil {
			u = found[i]
		}
		// An array of numbers that is filled comes before their count.
		if next := i + 1; p.Kind == api.Out && p.To != nil && (p.To.Kind == api.Integer || p.To.Kind == api.Float) && next < len(params) && params[next].Kind == api.Integer &&
			w.Have("read readf decode") && api.Split(params[next].Name).Have("items frames samples count") && !api.Split(p.Name).Have(lengthWords) {
			p.Type, params[next].Kind, params[next].Of = api.Type{Kind: api.Buffer}, api.Length, i
			continue
		}
		if p.Kind != api.Bytes && p.Kind != api.Buffer {
			continue
		}
		own, element := api.Split(p.Name), p.Type.Name
		p.Type.Name = ""
		// Many a function does not say const of what it only reads.
		isRead := p.Kind == api.Bytes || own.Have("in input src source") || u.Has(uses.Scanned|uses.ReadByte) && !u.Has(uses.Filled|uses.Written) ||
			w.Have("open from parse load process feed") && !w.Have(outputWords) && !own.Have(outputWords) && !u.Has(uses.Filled)
		if isRead {
			p.Kind = api.Bytes
		}
		switch length := lengthOf(params, i, element, u); {
		case i+1 < len(params) && params[i+1].Type.Name == element && isRead && (u.End == params[i+1].Position+1 || api.Split(params[i+1].Name).Have("end last limit")):
			params[i+1].Type = api.Type{Kind: api.End, Of: i}
		case element == "void" && (own.Have(contextWords) || length == nil && !u.Has(uses.Accessed)):
			p.Kind = api.Context
		case length != nil:
			length.Kind, length.Of = api.Length, i
		case element == "void":
			p.Kind = api.Handle
		case isRead || element == "char" && !u.Has(uses.Filled|uses.Written) && !own.Have(outputWords+" buf buffer"):
			p.Kind = api.String
		}
	}
}

// lengthOf returns the type of the length of the ith parameter: the next, the one before, or what the next points to.
func lengthOf(params []api.Param, i int, element string, u *uses.Use) *api.Type {
	if i > 0 && params[i-1].Kind == api.Length && params[i-1].Of == i {
		return &params[i-1].Type
	}
	for _, at := range []int{i + 1, i - 1} {
		if at < 0 || at >= len(params) {
			continue
		}
		t, own := &params[at].Type, api.Split(params[at].Name)
		if t.Kind == api.Out && at > i && params[i].Kind == api.Buffer {
			t = t.To
		}
		named := own.Have(lengthWords) || strings.HasSuffix(params[at].Name, "len") || strings.HasSuffix(params[at].Name, "size")
		unnamed := len(params[at].Name) <= 1 && at > i && (element == "byte" || element == "void" && params[i].Kind == api.Bytes || u.Length > 0 || strings.Contains(t.Name, "size"))
		if t.Kind == api.Integer && t.Size > 1 && (named && (at > i || element != "char") || unnamed) {
			return t
		}
	}
	return nil
}

// maxSuggested is more than the flags that fit in a word.
const maxSuggested = 40

// suggest gives parameters and fields the values of the macros that seem to be meant for them.
func suggest(f *api.Function, h *header.Header) {
	for i := range f.Params {
		p := &f.Params[i]
		switch own := api.Split(p.Name); {
		case p.Kind == api.String && own.Have("ver version"):
			for _, name := range slices.Sorted(maps.Keys(h.Texts)) {
				if text := h.Texts[name]; api.Split(name).Have("ver version") && text != "" && text[0] <= '9' && text[0] >= '0' && !slices.Contains(p.Texts, text) {
					p.Texts = append(p.Texts, text)
				}
			}
		case p.Kind == api.Integer && f.Params[0].Kind == api.Struct && f.Role == api.Creates && own.Have("size structsize"):
			p.Values = append([]int64{int64(f.Params[0].Size)}, p.Values...)
		case p.Kind == api.Integer && len(own) > 0 && !own.Have(lengthWords):
			p.Values = append(slices.Clone(p.Values), macrosFor(own[len(own)-1], h)...)
		}
		for j, field := range p.Fields {
			if n, ok := h.Numbers[strings.ToUpper(p.Type.Name+"_"+field.Name)]; ok && field.Kind == api.Integer {
				p.Fields[j].Values = []int64{n}
			}
		}
	}
}

// macrosFor returns the values of the macros that have a word in their names.
func macrosFor(word string, h *header.Header) (values []int64) {
	word = "_" + strings.ToUpper(strings.TrimSuffix(word, "s"))
	for name, n := range h.Numbers {
		if strings.Contains(name+"_", word+"_") {
			values = append(values, n)
		}
	}
	slices.Sort(values)
	values = slices.Compact(values)
	return values[:min(len(values), maxSuggested)]
}
