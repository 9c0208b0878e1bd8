package signatures

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/prepare/signatures/header"
	"spotfuzz/internal/target/api"
)

// bare is a type without its typedefs and qualifiers. The last of its names is the nearest to it.
type bare struct {
	dwarf.Type
	names   []string
	isConst bool
}

func strip(t dwarf.Type) (b bare) {
	for range 64 { // damaged debug information may have a cycle
		switch named := t.(type) {
		case *dwarf.TypedefType:
			b.names, t = append(b.names, named.Name), named.Type
		case *dwarf.QualType:
			b.isConst, t = b.isConst || named.Qual == "const", named.Type
		default:
			b.Type = t
			return b
		}
	}
	return b
}

func (b bare) name() string {
	if len(b.names) == 0 {
		return ""
	}
	return b.names[len(b.names)-1]
}

func (b bare) structure() *dwarf.StructType {
	s, _ := b.Type.(*dwarf.StructType)
	return s
}

// declare replaces the guesses about a function.
func (r *reader) declare(f *api.Function, d header.Declaration, source api.Source) {
	facts, w, declared := r.facts[f.Symbol], r.wordsOf(f), r.signature(d, 0)
	if f.Source, f.Variadic, f.Params, f.Unfit = source, declared.Variadic, declared.Params, cmp.Or(f.Unfit, declared.Unfit); source != api.Mangling {
		f.Result = declared.Result
		f.Fresh = f.Fresh && !f.Result.Kind.IsNumber() && f.Result.Kind != api.Void
	}
	found := make([]*uses.Use, len(f.Params))
	for i, at := range r.positions(f.Params) {
		p := &f.Params[i]
		p.Position = at
		found[i] = r.useAt(facts, *p)
		p.Use = useOf(found[i], r.Word)
		r.refine(p, found[i], w)
	}
	measure(f.Params, found, w)
	settle(f, w, facts)
}

// useAt returns what a function's code does with a parameter.
func (r *reader) useAt(facts *uses.Function, p api.Param) *uses.Use {
	if p.Position >= 0 && p.Position < len(facts.Args) {
		return facts.Args[p.Position]
	} else if p.IsResult && facts.Apart != nil {
		return facts.Apart
	}
	return new(uses.Use)
}

// positions gives the Position of each parameter.
func (r *reader) positions(params []api.Param) (all []int) {
	next := 0
	for _, p := range params {
		isWide := r.Word == 4 && p.Size == 8 && (p.Kind.IsNumber() || p.Kind == api.Float)
		if p.Kind == api.Float && (r.Word == 8 || r.code.Processor == isa.ARM) || p.IsResult && !r.code.ReturnsByArgument() {
			all = append(all, -1)
			continue
		}
		if isWide && r.code.Processor != isa.I386 {
			next += next % 2
		}
		if all, next = append(all, next), next+1; isWide {
			next++
		}
	}
	return all
}

// signature converts a declaration by its types alone. Depth is how many structures or callbacks it is inside.
func (r *reader) signature(d header.Declaration, depth int) *api.Function {
	f := &api.Function{Result: r.convert(d.Type.ReturnType, depth)}
	if b := strip(d.Type.ReturnType); b.structure() != nil {
		r.returnStructure(f, b.structure(), cmp.Or(b.structure().StructName, b.name()))
	}
	for i, t := range d.Type.ParamType {
		b, p := strip(t), api.Param{Type: r.convert(t, depth)}
		if i < len(d.Names) {
			p.Name, p.IsThis, p.IsResult = d.Names[i], d.Names[i] == thisName, d.Names[i] == resultName
		}
		if slices.ContainsFunc(b.names, func(name string) bool { return strings.HasSuffix(name, "va_list") }) {
			f.Unfit = "it takes a va_list"
		}
		if _, isRest := t.(*dwarf.DotDotDotType); isRest {
			f.Variadic = true
		} else if s := b.structure(); s == nil {
			f.Params = append(f.Params, p)
		} else if words := r.spread(s, cmp.Or(s.StructName, b.name()), f.Params); words != nil {
			f.Params = append(f.Params, words...)
		} else {
			f.Params, f.Unfit = append(f.Params, p), "it takes a large structure by value"
		}
	}
	switch f.Result.Name {
	case "char":
		f.Result = api.Type{Kind: api.String}
	case "void":
		f.Result = api.Type{Kind: api.Handle}
	}
	return f
}

func (r *reader) convert(t dwarf.Type, depth int) api.Type {
	switch b := strip(t); t := b.Type.(type) {
	case nil, *dwarf.VoidType:
		return api.Type{Kind: api.Void}
	case *dwarf.BoolType:
		return api.Type{Kind: api.Integer, Size: 1, Values: []int64{0, 1}}
	case *dwarf.IntType, *dwarf.UintType, *dwarf.CharType, *dwarf.UcharType:
		return api.Type{Kind: api.Integer, Size: int(t.Size()), Name: append(b.names, "")[0]}
	case *dwarf.FloatType:
		return api.Type{Kind: api.Float, Size: int(t.Size())}
	case *dwarf.EnumType:
		enum := api.Type{Kind: api.Enum, Size: int(t.Size()), Name: cmp.Or(t.EnumName, b.name())}
		for _, v := range t.Val {
			enum.Values = append(enum.Values, v.Val)
		}
		return enum
	case *dwarf.PtrType:
		return r.pointer(b, t.Type, depth)
	case *dwarf.UnspecifiedType:
		return api.Type{Name: t.Name}
	}
	return api.Type{}
}

// maxNesting is how deep structures and callbacks are described: enough for a callback in a structure that a field points to.
const maxNesting = 2

// pointer gives bytes, a string or a buffer the name of its elements' type, for measure to decide on.
func (r *reader) pointer(b bare, target dwarf.Type, depth int) api.Type {
	to, readOnly := strip(target), api.Buffer
	if to.isConst {
		readOnly = api.Bytes
	}
	switch t := to.Type.(type) {
	case *dwarf.FuncType:
		callback := api.Type{Kind: api.Callback, Name: cmp.Or(b.name(), to.name())}
		if depth <= maxNesting {
			callback.Signature = r.signature(header.Declaration{Type: t}, maxNesting+1)
			measure(callback.Signature.Params, nil, nil)
		}
		return callback
	case *dwarf.StructType:
		return r.object(t, cmp.Or(t.StructName, to.name(), b.name()), depth)
	case nil, *dwarf.VoidType:
		if name := cmp.Or(to.name(), b.name()); name != "" && !strings.Contains(strings.ToLower(name), "void") && !api.Split(name).Have("pointer gpointer gconstpointer "+memoryWords) {
			return api.Type{Kind: api.Handle, Name: name}
		}
		return api.Type{Kind: readOnly, Name: "void"}
	case *dwarf.CharType:
		return api.Type{Kind: readOnly, Name: "char"}
	case *dwarf.UcharType:
		return api.Type{Kind: readOnly, Name: "byte"}
	case *dwarf.ArrayType:
		return api.Type{Kind: api.Struct, Size: max(int(t.Size()), 0)}
	}
	variable := api.Type{}
	if depth <= maxNesting {
		variable = r.convert(target, depth+1)
	}
	if variable.Name == "char" {
		variable = api.Type{Kind: api.String}
	}
	return api.Type{Kind: api.Out, To: &variable}
}

func (r *reader) object(s *dwarf.StructType, name string, depth int) api.Type {
	switch known := standardType(name); {
	case known.Kind != api.Unknown:
		return known
	case isContainer(name):
		return api.Type{Kind: api.Struct, Name: name}
	case s.Incomplete:
		return api.Type{Kind: api.Handle, Name: name}
	}
	t := api.Type{Kind: api.Struct, Name: name, Size: int(s.ByteSize)}
	if depth < maxNesting {
		key := layout{s, depth}
		if _, known := r.layouts[key]; !known {
			r.layouts[key] = r.fields(s, depth)
		}
		t.Fields = r.layouts[key]
	}
	return t
}

// layout is a structure as it is described at some depth.
type layout struct {
	*dwarf.StructType
	depth int
}

func (r *reader) fields(s *dwarf.StructType, depth int) (fields []api.Field) {
	var like []api.Param
	var add func(s *dwarf.StructType, start, nesting int)
	add = func(s *dwarf.StructType, start, nesting int) {
		for _, f := range s.Field {
			if inner, ok := strip(f.Type).Type.(*dwarf.StructType); ok && inner.Kind != "union" && nesting < maxNesting {
				add(inner, start+int(f.ByteOffset), nesting+1)
			} else if t := r.convert(f.Type, depth+1); t.Kind != api.Unknown && f.BitSize == 0 {
				fields, like = append(fields, api.Field{Name: f.Name, Offset: start + int(f.ByteOffset)}), append(like, api.Param{Name: f.Name, Type: t})
			}
		}
	}
	add(s, 0, 0)
	measure(like, nil, nil)
	for i := range fields {
		fields[i].Type = like[i].Type
	}
	return fields
}
