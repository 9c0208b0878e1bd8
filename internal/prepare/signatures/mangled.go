package signatures

import (
	"debug/dwarf"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/prepare/signatures/header"
	"spotfuzz/internal/target/api"
)

func isMangled(symbol string) bool { return strings.HasPrefix(symbol, "_Z") }

// resultName is that of the parameter for a result that is returned in memory.
const resultName = "result"

// method is what a C++ symbol says.
type method struct {
	*api.Function
	scope                          string
	args                           []demangle.AST
	constructs, destructs, hasThis bool
}

// A class has several constructors and destructors with one name. Those for a whole object in the caller's memory end in 1.
var wholeObject = regexp.MustCompile(`[CD]1[EIB]`)

func parseMangled(f *api.Function) (m method, ok bool) {
	tree, _ := demangle.ToAST(f.Symbol)
	typed, ok := tree.(*demangle.Typed)
	if !ok {
		return m, false
	}
	m.Function = f
	for name, t := typed.Name, typed.Type; name != nil || t != nil; {
		switch part := t.(type) {
		case *demangle.MethodWithQualifiers:
			m.hasThis, t = true, part.Method
			continue
		case *demangle.FunctionType:
			m.args = part.Args
		}
		t = nil
		switch part := name.(type) {
		case *demangle.Template:
			name = part.Name
		case *demangle.TaggedName:
			name = part.Name
		case *demangle.Qualified:
			m.scope, name = demangle.ASTToString(part.Scope), part.Name
		default:
			_, m.constructs = part.(*demangle.Constructor)
			_, m.destructs = part.(*demangle.Destructor)
			m.hasThis, name = m.hasThis || m.constructs || m.destructs, nil
		}
	}
	return m, true
}

// readMangled takes the parameters of C++ functions from their symbols.
func (r *reader) readMangled(image *elfimage.Image) {
	var methods []method
	isClass := map[string]bool{}
	for _, f := range r.Functions {
		if !isMangled(f.Symbol) {
			continue
		}
		switch m, ok := parseMangled(f); {
		case !ok, strings.HasPrefix(m.scope, "std::"), m.scope == "std", strings.HasPrefix(m.scope, "__"):
			f.Unfit = "the compiler or the standard library made it"
		case (m.constructs || m.destructs) && !wholeObject.MatchString(f.Symbol):
			f.Unfit = "it is not for a whole object"
		default:
			methods, isClass[m.scope] = append(methods, m), isClass[m.scope] || m.hasThis
		}
	}
	sizes := map[string]int{}
	for _, m := range methods {
		r.declareMangled(m, isClass[m.scope])
		if i, args := slices.IndexFunc(m.Params, func(p api.Param) bool { return p.IsThis }), r.facts[m.Symbol].Args; i >= 0 && i < len(args) {
			sizes[m.scope] = max(sizes[m.scope], int(args[i].Extent))
		}
	}
	for _, m := range methods {
		if m.constructs {
			m.Role, m.Params[0].Kind, m.Params[0].Size, m.Result = api.Creates, api.Struct, sizes[m.scope], api.Type{Kind: api.Void}
		} else if m.destructs {
			m.Role, m.Params[0].Use, m.Result = api.Destroys, m.Params[0].Use|api.Freed, api.Type{Kind: api.Void}
		}
	}
	r.Bases = readBases(image)
}

func (r *reader) declareMangled(m method, isClass bool) {
	d := header.Declaration{Type: &dwarf.FuncType{}}
	for _, arg := range m.args {
		d.Type.ParamType = append(d.Type.ParamType, r.mangledType(arg, true))
	}
	facts := r.facts[m.Symbol]
	hasThis, hasResult := r.hiddenParams(m, r.signature(d, 0).Params, isClass)
	add := func(name, class string) {
		d.Names = slices.Insert(d.Names, 0, name)
		d.Type.ParamType = slices.Insert(d.Type.ParamType, 0, dwarf.Type(&dwarf.PtrType{Type: &dwarf.StructType{StructName: class, Incomplete: true}}))
	}
	if hasThis {
		m.Class = m.scope
		add("this", m.scope)
	}
	if hasResult {
		add(resultName, "")
	}
	if r.declare(m.Function, d, api.Mangling); hasResult {
		m.Params[0].Kind, m.Params[0].Size, m.Result = api.Struct, int(facts.Args[0].Extent), api.Type{Kind: api.Void}
	} else if facts.ReturnsApart {
		m.Unfit = "it returns an object by value"
	}
}

// hiddenParams decides what a symbol does not say, by how well the code's use of its arguments agrees with each choice.
func (r *reader) hiddenParams(m method, params []api.Param, isClass bool) (hasThis, hasResult bool) {
	facts, positions := r.facts[m.Symbol], r.positions(params)
	agreement := func(shift int) (score int) {
		words := shift
		for i, at := range positions {
			if at < 0 {
				continue
			}
			if words = at + shift + 1; params[i].Size > r.Word && params[i].Kind.IsNumber() || params[i].Kind == api.Float && params[i].Size > r.Word {
				words++
			}
			if at+shift >= len(facts.Args) {
				score--
			} else if u := facts.Args[at+shift]; u.Has(uses.Accessed|uses.File) && params[i].Kind.IsNumber() || u.Has(uses.Short) && !params[i].Kind.IsNumber() {
				score -= 2
			}
		}
		if shift > 0 && len(facts.Args) > 0 && facts.Args[0].Has(uses.Numeric) && !facts.Args[0].Has(uses.Accessed) {
			score -= 2
		}
		if len(facts.Args) > words && !facts.Variadic {
			score -= 4
		}
		return score
	}
	shift := 0
	if m.hasThis || m.scope != "" && (agreement(1) > agreement(0) || isClass && (agreement(1) == agreement(0) || facts.Forwards)) {
		shift = 1
	}
	fills := len(facts.Args) > 0 && facts.Args[0].Has(uses.Written) && !readsFields(facts.Args[0]) && !m.constructs && !m.destructs && r.code.ReturnsByArgument()
	if shift == 1 && !isClass && fills && facts.Args[0].Has(uses.Returned) && agreement(2) <= agreement(1) {
		return false, true
	}
	return shift == 1, fills && agreement(shift+1) > agreement(shift)
}

var builtinSizes = map[string]int64{"short": 2, "int": 4, "wchar_t": 4, "char16_t": 2, "char32_t": 4, "long long": 8}

// mangledType leaves unspecified a parameter that may be an enum or a class, so that the code decides.
func (r *reader) mangledType(t demangle.AST, isParam bool) dwarf.Type {
	basic := func(size int64) dwarf.BasicType { return dwarf.BasicType{CommonType: dwarf.CommonType{ByteSize: size}} }
	switch t := t.(type) {
	case *demangle.PointerType:
		return &dwarf.PtrType{Type: r.mangledType(t.Base, false)}
	case *demangle.ReferenceType:
		return &dwarf.PtrType{Type: r.mangledType(t.Base, false)}
	case *demangle.RvalueReferenceType:
		return &dwarf.PtrType{Type: r.mangledType(t.Base, false)}
	case *demangle.TypeWithQualifiers:
		return &dwarf.QualType{Qual: demangle.ASTToString(t.Qualifiers), Type: r.mangledType(t.Base, isParam)}
	case *demangle.FunctionType:
		f := &dwarf.FuncType{ReturnType: r.mangledType(t.Return, true)}
		for _, arg := range t.Args {
			f.ParamType = append(f.ParamType, r.mangledType(arg, true))
		}
		return f
	case *demangle.BuiltinType:
		switch name := strings.TrimPrefix(t.Name, "unsigned "); {
		case name == "void":
			return &dwarf.VoidType{}
		case name == "...":
			return &dwarf.DotDotDotType{}
		case name == "bool":
			return &dwarf.BoolType{BasicType: basic(1)}
		case t.Name == "char":
			return &dwarf.CharType{BasicType: basic(1)}
		case strings.HasSuffix(name, "char"):
			return &dwarf.UcharType{BasicType: basic(1)}
		case name == "float":
			return &dwarf.FloatType{BasicType: basic(4)}
		case name == "double":
			return &dwarf.FloatType{BasicType: basic(8)}
		case builtinSizes[name] != 0:
			return &dwarf.IntType{BasicType: basic(builtinSizes[name])}
		}
		return &dwarf.TypedefType{CommonType: dwarf.CommonType{Name: "size_t"}, Type: &dwarf.IntType{BasicType: basic(int64(r.Word))}}
	}
	class := &dwarf.StructType{StructName: demangle.ASTToString(t), Incomplete: true}
	if !isParam {
		return class
	} else if r.object(class, class.StructName, 0).Kind == api.StdString { // it is passed as a pointer to a copy
		return &dwarf.PtrType{Type: class}
	}
	return &dwarf.UnspecifiedType{}
}

// readBases finds each class's only base in the information that dynamic_cast uses: a table of methods, a name, and the base's own.
func readBases(image *elfimage.Image) map[string]string {
	_, word := image.Format()
	classes, bases := map[uint64]string{}, map[string]string{}
	for _, s := range image.Symbols() {
		if strings.HasPrefix(s.Name, "_ZTI") && s.Size <= 3*uint64(word) {
			classes[s.Addr] = strings.TrimPrefix(demangle.Filter(s.Name), "typeinfo for ")
		}
	}
	slots := image.Slots()
	for addr, class := range classes {
		if base := classes[slots[addr+2*uint64(word)].Target]; base != "" {
			bases[class] = base
		}
	}
	return bases
}
