package symbols

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Named is a function's symbol, as the file spells it, and its address.
type Named struct {
	Symbol string
	Addr   uint64
}

var (
	// decoration matches what people leave out of a C++ name: spaces, and tags such as [abi:cxx11].
	decoration = regexp.MustCompile(`\s|\[abi:\w+\]`)
	// variant matches a piece or a copy of a function that the compiler made, which takes other arguments.
	variant    = regexp.MustCompile(`\.(cold|part|isra|constprop)\b`)
	identifier = regexp.MustCompile(`^\w+`)
)

// Pick finds the one function that s names: by its symbol, its demangled name, or
// that name with its parameters. It fails if several have the name, and lists them.
func (s Spec) Pick(functions []Named) (addr uint64, found bool, _ error) {
	if at := slices.IndexFunc(functions, func(f Named) bool { return f.Symbol == s.Name }); at >= 0 {
		return functions[at].Addr, true, nil
	}
	wanted := decoration.ReplaceAllString(s.Name, "")
	is := func(name string) bool { return decoration.ReplaceAllString(name, "") == wanted }
	// Demangling is slow, and a mangled name holds its identifiers as they are.
	first := identifier.FindString(strings.TrimPrefix(wanted, "std::"))
	if strings.Contains(wanted, "operator") || strings.Contains(s.Name, " ") {
		first = ""
	}
	var matches []Named
	for _, f := range functions {
		if !strings.Contains(f.Symbol, first) || variant.MatchString(f.Symbol) {
			continue
		}
		if is(Readable(f.Symbol)) || is(demangle.Filter(f.Symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.MaxLength(maxNameBits))) ||
			strings.Contains(wanted, "(") && is(withParameters(f.Symbol)) {
			matches = append(matches, f)
		}
	}
	slices.SortFunc(matches, func(a, b Named) int { return cmp.Compare(a.Addr, b.Addr) })
	matches = slices.CompactFunc(matches, func(a, b Named) bool { return a.Addr == b.Addr })
	switch len(matches) {
	case 0:
		return 0, false, nil
	case 1:
		return matches[0].Addr, true, nil
	}
	list := ""
	for _, f := range matches {
		list += fmt.Sprintf("\n  %#x  %s", f.Addr, withParameters(f.Symbol))
	}
	return 0, false, fmt.Errorf("%d functions have that name; give one's address, or its name with its parameters:%s", len(matches), list)
}

func withParameters(symbol string) string {
	return demangle.Filter(symbol, demangle.MaxLength(maxNameBits))
}
