package signatures

import (
	"maps"
	"slices"
	"strings"

	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/target/api"
)

// guessFunction gives one the types that its code and its name suggest.
func (r *reader) guessFunction(f *api.Function) {
	facts, w := r.facts[f.Symbol], r.wordsOf(f)
	f.Role, f.Variadic, f.Result = roleOf(w), facts.Variadic, r.guessResult(facts.Result)
	f.Fresh = facts.Result != nil && facts.Result.Has(uses.Fresh)
	for i, u := range facts.Args {
		f.Params = append(f.Params, api.Param{Type: r.guess(u), Use: useOf(u, r.Word), Position: i})
	}
	for i := range f.Params {
		pairUp(f, i, facts.Args)
	}
	takeHints(f, w, r.Word)
	settle(f, w, facts)
	if facts.Apart != nil {
		for i := range f.Params {
			f.Params[i].Of++
		}
		room := api.Param{Name: resultName, IsResult: true, Position: -1, Use: api.Written, Type: api.Type{Kind: api.Struct, Size: int(facts.Apart.Extent)}}
		f.Params, f.Result = slices.Insert(f.Params, 0, room), api.Type{Kind: api.Void}
	}
}

func useOf(u *uses.Use, word int) (use api.Use) {
	for facts, means := range map[uses.Facts]api.Use{
		uses.ReadByte | uses.ReadWide | uses.Scanned: api.Read, uses.Written | uses.Filled: api.Written,
		uses.Freed: api.Freed, uses.Kept: api.Kept, uses.Tested: api.Tested, uses.Returned: api.Returned,
	} {
		if u.Has(facts) {
			use |= means
		}
	}
	if first := u.Fields[0]; first != nil && isVariable(u, word) && first.Has(uses.Freed) {
		use |= api.Freed
	}
	return use
}

// isVariable reports a pointer to one variable that is set, or that holds what is freed.
func isVariable(u *uses.Use, word int) bool {
	first := u.Fields[0]
	return first != nil && len(u.Fields) == 1 && u.Extent <= 8 && !u.Has(uses.Scanned|uses.Freed) && (!u.Has(uses.Filled) || first.Has(uses.Address)) &&
		(first.Has(uses.Set) || first.Has(uses.Freed) && u.Extent == int64(word))
}

// isFilledIn reports a pointer to a structure that is written from its start, and of which nothing is read before that.
func isFilledIn(u *uses.Use) bool {
	return u.Fields[0] != nil && !readsFields(u) && !u.Has(uses.Freed|uses.Filled|uses.Scanned)
}

func readsFields(u *uses.Use) bool {
	for _, field := range u.Fields {
		if field.Has(uses.Got) {
			return true
		}
	}
	return false
}

// hasField reports a pointer to something from which more than a byte is read, and then used in one of some ways.
func hasField(u *uses.Use, used uses.Facts) bool {
	for _, field := range u.Fields {
		if field.Has(uses.Got) && field.Size > 1 && field.Has(used) {
			return true
		}
	}
	return false
}

// asPointer has the uses of a field that show a structure, since data holds no pointers.
const asPointer = uses.Accessed | uses.Called | uses.Freed | uses.File

// isData reports a pointer to bytes that are read one by one, and not changed.
func isData(u *uses.Use) bool {
	isByte := func(offset int64) bool { return u.Fields[offset] != nil && u.Fields[offset].Size == 1 }
	return (u.Has(uses.Scanned) || isByte(0) && (isByte(1) || !u.Has(uses.ReadWide))) && !u.Has(uses.Written|uses.Freed) && !hasField(u, asPointer)
}

func (r *reader) guess(u *uses.Use) api.Type {
	t := api.Type{Output: u.Has(uses.Output)}
	isShort := u.Has(uses.Short) && r.Word == 8
	switch {
	case u.Has(uses.Descriptor) && !u.Has(uses.Accessed):
		t.Kind = api.Descriptor
	case isShort && !u.Has(uses.Accessed):
		t.Kind, t.Size, t.Values = api.Integer, 4, u.Numbers
	case u.Has(uses.Measures) && !u.Has(uses.Accessed):
		t.Kind, t.Size, t.Values = api.Integer, r.Word, u.Numbers
	case u.Has(uses.Called):
		t.Kind = api.Callback
	case u.Has(uses.File):
		t.Kind = api.File
	case isVariable(u, r.Word):
		to := r.guessResult(u.Fields[0])
		if to.Size = int(u.Extent); to.Size != r.Word && to.Kind == api.Unknown {
			to.Kind = api.Integer
		}
		t.Kind, t.To = api.Out, &to
	case isFilledIn(u):
		t.Kind, t.Size = api.Struct, int(u.Extent)
	case hasField(u, asPointer|uses.Set):
		t.Kind, t.Size, t.Fields = api.Handle, int(u.Extent), r.guessFields(u)
	case u.Has(uses.Filled) && !u.Has(uses.Written|uses.Path) && u.Length > 0 && u.Fields[0] != nil && u.Fields[0].Has(uses.Got):
		t.Kind = api.Bytes // output is not read first; what is written is another pointer plus an offset in this
	case u.Has(uses.Path):
		t.Kind = api.Path
	case u.Has(uses.String) && !u.Has(uses.Filled):
		t.Kind, t.Texts = api.String, u.Texts
	case u.Has(uses.Filled) && !u.Has(uses.ReadWide) && u.Extent <= 8 && !readsFields(u), u.Has(uses.Filled) && u.Length > 0:
		t.Kind = api.Buffer
	case u.Has(uses.Filled) && !u.Has(uses.ReadWide|uses.Freed) && !readsFields(u):
		t.Kind, t.Size = api.Struct, int(u.Extent)
	case isData(u):
		t.Kind, t.Texts = api.Bytes, u.Texts
	case u.Has(uses.Accessed | uses.Freed):
		t.Kind, t.Size, t.Fields = api.Handle, int(u.Extent), r.guessFields(u)
	case u.Has(uses.Numeric):
		t.Kind, t.Size, t.Values = api.Integer, r.Word, u.Numbers
	}
	return t
}

// guessFields lists those that a caller who provides the structure may have to set.
func (r *reader) guessFields(u *uses.Use) (fields []api.Field) {
	for _, offset := range slices.Sorted(maps.Keys(u.Fields)) {
		if field := u.Fields[offset]; offset >= 0 && field.Has(uses.Got) {
			t := r.guess(field)
			if t.Fields = nil; t.Kind.IsNumber() || t.Kind == api.Unknown {
				t.Size = int(field.Size)
			}
			fields = append(fields, api.Field{Offset: int(offset), Type: t})
		}
	}
	return fields
}

func (r *reader) guessResult(u *uses.Use) api.Type {
	switch {
	case u == nil:
		return api.Type{Kind: api.Void}
	case u.Has(uses.String):
		return api.Type{Kind: api.String}
	case u.Has(uses.Fresh), u.Has(uses.Accessed | uses.Freed), u.Has(uses.Address) && !u.Has(uses.Short):
		return api.Type{Kind: api.Handle}
	case u.Has(uses.Numeric):
		return api.Type{Kind: api.Integer, Size: 4, Values: u.Numbers}
	}
	return api.Type{}
}

func isLengthOrUnknown(p api.Param) bool { return p.Kind == api.Integer || p.Kind == api.Unknown }

// pairUp finds the length of the ith parameter, if that points to bytes.
func pairUp(f *api.Function, i int, args []*uses.Use) {
	p, length := &f.Params[i], args[i].Length-1
	if p.Kind == api.Bytes && args[i].End == i+2 && i+1 < len(args) && !args[i+1].Has(uses.Numeric) {
		f.Params[i+1].Type = api.Type{Kind: api.End, Of: i}
		return
	}
	isPaired := length >= 0 && length < len(args) && length != i && isLengthOrUnknown(f.Params[length])
	if !isPaired {
		length = i + 1
	}
	switch first := args[i].Fields[0]; {
	case length >= len(args) || !isLengthOrUnknown(f.Params[length]):
		return
	case !isPaired && f.Params[length].Kind == api.Unknown && args[length].Facts&^(uses.Used|uses.Kept) == 0 && !args[i].Has(uses.Kept) && f.Role == api.Creates:
		return // a version or a name, and then a context
	case p.Kind == api.Bytes, p.Kind == api.Buffer:
	case (p.Kind == api.Out || p.Kind == api.Struct) && first != nil && first.Size == 1 && args[length].Has(uses.Tested|uses.Counted) && !args[length].Has(uses.Short):
		p.Type = api.Type{Kind: api.Buffer}
	case p.Kind == api.Handle && args[i].Has(uses.Scanned) && args[length].Has(uses.Measures) && !hasField(args[i], asPointer) && i > 0,
		isPaired && length == i+1 && (p.Kind == api.Unknown || p.Kind == api.String || p.Kind == api.Handle && !hasField(args[i], asPointer|uses.Set)):
		p.Type = api.Type{Kind: api.Bytes}
	default:
		return
	}
	f.Params[length].Kind, f.Params[length].Of = api.Length, i
}

// takeHints gives the kind that a function's name speaks of to the first parameter that can have it, if none has.
func takeHints(f *api.Function, w api.Words, word int) {
	give := func(kind api.Kind, from ...api.Kind) {
		if i := f.Index(from...); i >= 0 && f.Index(kind) < 0 && (i < 2 || f.Params[i].Kind != api.Unknown) { // at most a handle comes first
			f.Params[i].Type = api.Type{Kind: kind, Output: w.Have(outputWords) && kind != api.Callback && kind != api.String}
		}
	}
	switch {
	case f.Role == api.Inspects && !w.Have(outputWords), f.Role == api.Destroys:
	case w.Have(fdWords):
		give(api.Descriptor, api.Integer, api.Unknown)
	case w.Have(fileWords), strings.Contains(f.Name, "FILE"):
		give(api.File, api.Unknown)
	case w.Have(callbackWords):
		// Its context is not tested.
		if i := slices.IndexFunc(f.Params, func(p api.Param) bool { return p.Kind == api.Unknown && p.Use.Has(api.Tested) }); i > 0 && f.Index(api.Callback) < 0 {
			f.Params[i].Kind = api.Callback
		} else if !w.Have("data") {
			give(api.Callback, api.Unknown)
		}
	case w.Have(pathWords) && f.Index(api.File, api.Descriptor) < 0 && (f.Role == api.Parses || w.Have("open")):
		give(api.Path, api.String, api.Bytes, api.Unknown)
	case f.Index(api.Bytes, api.Buffer, api.String) >= 0:
	case w.Have(stringWords) && !w.Have(outputWords):
		give(api.String, api.Unknown)
	case w.Have(memoryWords) && !w.Have("seek skip"), f.Role == api.Parses:
		for i := range max(len(f.Params)-1, 0) {
			if p, next := &f.Params[i], &f.Params[i+1]; p.Kind == api.Unknown && isLengthOrUnknown(*next) && (next.Kind == api.Integer && (next.Size == word || i > 0) || w.Have(memoryWords)) {
				p.Kind, next.Kind, next.Of = api.Bytes, api.Length, i
				if w.Have(outputWords) || w.Have("read") && !w.Have("open from") && !p.Use.Has(api.Kept) && i > 0 {
					p.Kind = api.Buffer
				}
				break
			}
		}
	}
}

// settle decides what the other parameters leave open.
func settle(f *api.Function, w api.Words, facts *uses.Function) {
	for i := range f.Params {
		p := &f.Params[i]
		hasLength := slices.ContainsFunc(f.Params, func(l api.Param) bool { return (l.Kind == api.Length || l.Kind == api.End) && l.Of == i })
		switch {
		case p.Kind == api.Length && f.Params[p.Of].Kind != api.Bytes && f.Params[p.Of].Kind != api.Buffer:
			p.Kind = api.Integer
		case p.Kind == api.Bytes && !hasLength:
			p.Kind = api.String
		case p.Kind == api.Handle && i == 0 && !p.IsThis && w.Have("init initialize initialise") && p.Use.Has(api.Written) && !f.Fresh && len(f.Params) == 1:
			p.Kind = api.Struct
		}
		if p.Kind.IsNumber() || f.Role != api.Destroys && f.Role != api.Edits && f.Role != api.Other { // it is freed only after an error
			p.Use &^= api.Freed
		}
		if p.Kind == api.String && facts.Version != "" && f.Role == api.Creates && !w.Have("open") {
			p.Texts = append([]string{facts.Version}, p.Texts...)
		}
	}
	if f.Role == api.Destroys && len(f.Params) == 1 && w.Have("free destroy delete release dispose") {
		f.Params[0].Use |= api.Freed
	}
}
