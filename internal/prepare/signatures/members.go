package signatures

import (
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/prepare/signatures/header"
	"spotfuzz/internal/target/api"
)

var bracketed, abiTag = regexp.MustCompile(`<[^<>]*>`), regexp.MustCompile(`\[abi:\w+\]`)

// unqualified takes from a name its scope, and the arguments of a template.
func unqualified(name string) string {
	for bracketed.MatchString(name) {
		name = bracketed.ReplaceAllString(name, "")
	}
	return name[strings.LastIndex(name, ":")+1:]
}

// memberFor returns a function's declaration in a C++ header, or nil. Of overloads that it cannot tell apart, it keeps what they agree on.
func (r *reader) memberFor(m method) (found *header.Member) {
	class := unqualified(m.scope)
	if _, isClass := r.written.Bases[class]; !isClass {
		class = ""
	}
	for _, other := range r.written.Members[class] {
		switch {
		case other.Name != m.name || len(other.Params) != len(m.args):
		case found == nil:
			found = &other
			found.IsStatic = found.IsStatic || class == ""
		case found.IsStatic != (other.IsStatic || class == ""):
			return nil
		default:
			found.IsPublic, found.Params = found.IsPublic || other.IsPublic, slices.Clone(found.Params)
			for i, p := range other.Params {
				if p != found.Params[i] {
					found.Params[i] = header.Parameter{}
				}
			}
			if !slices.Equal(withoutSpecifiers(found.Result), withoutSpecifiers(other.Result)) {
				found.Result = nil
			}
		}
	}
	return found
}

func withoutSpecifiers(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return slices.Contains([]string{"const", "static", "virtual", "inline", "extern", "explicit", "friend", "constexpr", "class", "struct", "typename"}, word)
	})
}

// A verdict says whether a result is returned in memory.
type verdict int

const (
	undecided verdict = iota
	inRegister
	inMemory
)

var numberSizes = map[string]int{"bool": 1, "_Bool": 1, "char": 1, "short": 4, "int": 4, "unsigned": 4, "int32_t": 4, "uint32_t": 4, "long": 0, "size_t": 0, "int64_t": 8, "uint64_t": 8}

// writtenResult converts the words of a result's type. One in memory is a Struct, with To if it is a smart pointer.
func (r *reader) writtenResult(words []string, class string) (api.Type, verdict) {
	for range 8 { // aliases may lead to themselves
		if words = withoutSpecifiers(words); len(words) == 0 {
			break
		}
		name := words[len(words)-1]
		if len(words) > 2 && words[len(words)-2] == "::" {
			class = words[len(words)-3]
		}
		if alias := r.written.Aliases[class+"::"+name]; alias != nil {
			words = alias
		} else if alias := r.written.Aliases[name]; alias != nil {
			words = alias
		} else {
			return r.plainResult(words)
		}
	}
	return api.Type{}, undecided
}

func (r *reader) plainResult(words []string) (api.Type, verdict) {
	last, text := words[len(words)-1], strings.Join(words, "")
	size, isNumber := numberSizes[last]
	_, isEnum := r.written.Enums[last]
	switch {
	case last == "void":
		return api.Type{Kind: api.Void}, inRegister
	case last == "float" || last == "double":
		return api.Type{Kind: api.Float}, inRegister
	case isNumber:
		return api.Type{Kind: api.Integer, Size: size}, inRegister
	case isEnum:
		return api.Type{Kind: api.Integer, Size: 4}, inRegister
	case last == "*" || last == "&":
		if class := r.fullName(words[:len(words)-1]); class != "" {
			return api.Type{Kind: api.Handle, Name: class}, inRegister
		}
		return api.Type{Kind: api.String}, inRegister // or whatever else no method takes
	case last == ">" && slices.ContainsFunc([]string{"unique_ptr", "shared_ptr", "auto_ptr"}, func(word string) bool { return slices.Contains(words, word) }):
		inner := words[slices.Index(words, "<")+1 : len(words)-1]
		if comma := slices.Index(inner, ","); comma >= 0 {
			inner = inner[:comma]
		}
		return api.Type{Kind: api.Struct, To: &api.Type{Kind: api.Handle, Name: r.fullName(inner)}}, inMemory
	case strings.HasSuffix(text, "std::string"), strings.Contains(text, "std::vector<"):
		return api.Type{Kind: api.Struct, Name: text}, inMemory
	}
	t := api.Type{Kind: api.Struct, Name: r.fullName(words)}
	if slices.ContainsFunc(r.written.Members[last], func(m header.Member) bool { return m.IsVirtual }) || r.destructible[t.Name] {
		return t, inMemory
	}
	return t, undecided
}

// fullName returns the class that a header's words name, as symbols have it, or "".
func (r *reader) fullName(words []string) string {
	if len(words) == 0 {
		return ""
	}
	all := r.byShortName[words[len(words)-1]]
	if len(all) > 1 && len(words) > 2 {
		all = slices.DeleteFunc(slices.Clone(all), func(class string) bool { return !strings.HasSuffix(class, strings.Join(words[len(words)-3:], "")) })
	}
	if len(all) != 1 {
		return ""
	}
	return all[0]
}

// takeDefaults notes which pointers may be null.
func takeDefaults(f *api.Function, declared []header.Parameter) {
	for i := range f.Params {
		p := &f.Params[i]
		if slices.ContainsFunc(declared, func(d header.Parameter) bool {
			return d.Name != "" && d.Name == p.Name && (d.Default == "0" || d.Default == "nullptr")
		}) {
			p.Use |= api.Tested
		}
	}
}

// virtualNames has a name for each of a table's slots. They are empty unless a header declares just so many virtual methods.
func (r *reader) virtualNames(class string, slots int) []string {
	for _, base := range r.Lineage(class) {
		var names []string
		for _, outer := range slices.Backward(r.Lineage(base)) {
			inherited := slices.Clone(names)
			for _, m := range r.written.Members[unqualified(outer)] {
				if name := strings.TrimPrefix(m.Name, "~"); m.IsVirtual && name != m.Name && !slices.Contains(inherited, "delete") {
					names = append(names, "destroy", "delete")
				} else if m.IsVirtual && name == m.Name && !slices.Contains(inherited, name) {
					names = append(names, name)
				}
			}
		}
		if len(names) == slots {
			return names
		}
	}
	return make([]string, slots)
}
