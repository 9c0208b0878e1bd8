package signatures

import (
	"debug/dwarf"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/prepare/signatures/header"
	"spotfuzz/internal/target/api"
)

func isMangled(symbol string) bool { return strings.HasPrefix(symbol, "_Z") }

// These name the parameters that no declaration shows. No other can have them.
const thisName, resultName = "<this>", "<result>"

// method is what a C++ symbol says.
type method struct {
	*api.Function
	scope, name                    string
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
	m.Function, m.name = f, unqualified(f.Name)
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
func (r *reader) readMangled() {
	var methods []method
	for _, f := range r.Functions {
		if !isMangled(f.Symbol) {
			continue
		}
		switch m, ok := parseMangled(f); {
		case !ok, strings.HasPrefix(m.scope, "std::"), m.scope == "std", strings.HasPrefix(m.scope, "__"):
			f.Unfit = "the compiler or the standard library made it"
		case (m.constructs || m.destructs) && !wholeObject.MatchString(f.Symbol):
			f.Unfit = "it is not for a whole object"
		case m.constructs && r.classes.isAbstract(m.scope):
			f.Unfit = "its class is abstract"
		default:
			methods = append(methods, m)
		}
	}
	r.listClasses(methods)
	sizes := map[string]int{}
	for _, m := range methods {
		r.declareMangled(m)
		if i := slices.IndexFunc(m.Params, func(p api.Param) bool { return p.IsThis }); i >= 0 {
			sizes[m.scope] = max(sizes[m.scope], int(r.useAt(r.facts[m.Symbol], m.Params[i]).Extent))
		}
	}
	for _, m := range methods {
		if m.ReturnsInMemory() {
			m.Params[0].Size = max(m.Params[0].Size, sizes[m.Params[0].Type.Name])
		}
		if m.constructs {
			m.Role, m.Params[0].Kind, m.Params[0].Size, m.Result = api.Creates, api.Struct, sizes[m.scope], api.Type{Kind: api.Void}
		} else if m.destructs {
			m.Role, m.Params[0].Use, m.Result = api.Destroys, m.Params[0].Use|api.Freed, api.Type{Kind: api.Void}
		}
	}
}

// listClasses tells classes from namespaces, as far as a method, a table or a header shows.
func (r *reader) listClasses(methods []method) {
	r.isClass, r.isNamespace, r.byShortName, r.destructible, r.constructors = map[string]bool{}, map[string]bool{}, map[string][]string{}, map[string]bool{}, map[*uses.Function]bool{}
	for _, m := range methods {
		if _, isWritten := r.written.Bases[unqualified(m.scope)]; isWritten || m.hasThis {
			r.isClass[m.scope] = true
		}
		r.destructible[m.scope], r.constructors[r.facts[m.Symbol]] = r.destructible[m.scope] || m.destructs, m.constructs
	}
	for class := range r.classes.tables {
		for _, class := range r.Lineage(class) {
			r.isClass[class] = true
		}
	}
	for class := range r.isClass {
		r.byShortName[unqualified(class)] = append(r.byShortName[unqualified(class)], class)
		if end := strings.LastIndex(class, "::"); end > 0 && !r.isClass[class[:end]] {
			r.isNamespace[class[:end]] = true
		}
	}
	for class := range r.isClass { // one with no virtual method has left its base only in the header
		if base := r.fullName([]string{r.written.Bases[unqualified(class)]}); base != "" && r.classes.tables[class] == 0 && r.Bases[class] == "" {
			r.Bases[class] = base
		}
	}
}

func (r *reader) declareMangled(m method) {
	d, written, facts := header.Declaration{Type: &dwarf.FuncType{}, Names: make([]string, len(m.args))}, r.memberFor(m), r.facts[m.Symbol]
	for _, arg := range m.args {
		d.Type.ParamType = append(d.Type.ParamType, r.mangledType(arg, true))
	}
	result, where := api.Type{}, undecided
	if m.constructs || m.destructs {
		where = inRegister
	} else if written != nil {
		result, where = r.writtenResult(written.Result, unqualified(m.scope))
	}
	params := r.signature(d, 0).Params
	hasThis, hasResult := r.hiddenParams(m, params, written, where)
	if written != nil {
		for i, p := range written.Params {
			d.Names[i] = p.Name
		}
		defer takeDefaults(m.Function, written.Params)
		if !written.IsPublic {
			m.Unfit = "it is not public"
		}
	}
	// A symbol has no names, but the function's own may say what its first text is.
	if at := slices.IndexFunc(params, isText); at >= 0 && len(params) == len(d.Names) && (d.Names[at] == "" || d.Names[at] == "name") && r.wordsOf(m.Function).Have(pathWords) && (m.Role == api.Parses || m.Role == api.Creates) {
		d.Names[at] = "path"
	}
	add := func(name, class string) {
		d.Names = slices.Insert(d.Names, 0, name)
		d.Type.ParamType = slices.Insert(d.Type.ParamType, 0, dwarf.Type(&dwarf.PtrType{Type: &dwarf.StructType{StructName: class, Incomplete: true}}))
	}
	if hasThis {
		m.Class = m.scope
		add(thisName, m.scope)
	}
	if hasResult {
		add(resultName, "")
	}
	switch r.declare(m.Function, d, api.Mangling); {
	case hasResult:
		room := &m.Params[0]
		room.Type, m.Result, m.Fresh = api.Type{Kind: api.Struct, Name: result.Name, To: result.To, Size: int(r.useAt(facts, *room).Extent)}, api.Type{Kind: api.Void}, false
	case where == inRegister:
		m.Result = result
	case result.Name != "": // a small object, which no method takes in a register
		m.Result = api.Type{Kind: api.Void}
	}
}

func isText(p api.Param) bool { return p.Kind == api.StdString || p.Type.Name == "char" }

var builtinSizes = map[string]int64{"short": 2, "int": 4, "wchar_t": 4, "char16_t": 2, "char32_t": 4, "long long": 8}

// mangledType leaves unspecified a parameter that may be an enum or a class, so that the code decides.
func (r *reader) mangledType(t demangle.AST, isParam bool) dwarf.Type {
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
	values, isEnum := r.written.Enums[unqualified(class.StructName)]
	switch kind := standardType(class.StructName).Kind; {
	case class.StructName == "std::byte":
		return &dwarf.UcharType{BasicType: basic(1)}
	case isEnum:
		enum := &dwarf.EnumType{CommonType: basic(4).CommonType, EnumName: class.StructName}
		for _, n := range values {
			enum.Val = append(enum.Val, &dwarf.EnumValue{Val: n})
		}
		return enum
	case !isParam:
		return class
	case kind == api.View || kind == api.Span:
		return r.viewFields(kind)
	case kind != api.Unknown, r.destructible[class.StructName], isContainer(class.StructName), strings.Contains(class.StructName, "_ptr<"): // it is passed as a pointer to a copy
		return &dwarf.PtrType{Type: class}
	}
	return &dwarf.UnspecifiedType{BasicType: dwarf.BasicType{CommonType: dwarf.CommonType{Name: class.StructName}}}
}
