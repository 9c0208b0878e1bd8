package signatures

import (
	"slices"
	"strings"
	"unicode"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/prepare/signatures/header"
	"spotfuzz/internal/target/api"
)

// hiddenParams decides what a symbol does not say: whether a function has `this`, and room for its result. It may have no declaration.
func (r *reader) hiddenParams(m method, params []api.Param, written *header.Member, where verdict) (hasThis, hasResult bool) {
	facts := r.facts[m.Symbol]
	first := r.useAt(facts, api.Param{})
	mayFill := where != inRegister && r.mayBeResult(first)
	// A symbol has a tag if its result is a std::string. A const method does not write its object, and no method constructs it.
	fills := where == inMemory && r.code.ReturnsByArgument() || mayFill && (r.isConstructed(first) || m.hasThis && isSetUp(first))
	agreement := func(hidden int) int { return r.agreement(facts, params, hidden) }
	isNamespace := m.scope == "" || r.isNamespace[m.scope] || mayFill && !r.isClass[m.scope] && unicode.IsLower(rune((unqualified(m.scope) + "A")[0]))
	switch {
	case m.hasThis, written != nil:
		hasThis = m.hasThis || !written.IsStatic
	case isNamespace:
	case mayFill && agreement(2) > max(agreement(1), agreement(0)):
		hasThis = true
	case fills, mayFill && isSetUp(first) && (m.Role == api.Creates || m.Role == api.Parses || strings.Contains(m.Symbol, "B5cxx11")):
		hasThis, fills = agreement(2) > agreement(1), true
	default:
		hasThis = agreement(1) > agreement(0) || r.isClass[m.scope] && (agreement(1) == agreement(0) || facts.Forwards)
	}
	hidden := 0
	if hasThis {
		hidden = 1
	}
	return hasThis, fills || facts.Apart != nil && where != inRegister || mayFill && agreement(hidden+1) > agreement(hidden)
}

// agreement says how well the code's use of its arguments suits some parameters, if so many hidden ones come first.
func (r *reader) agreement(facts *uses.Function, params []api.Param, hidden int) (score int) {
	words := hidden
	for i, at := range r.positions(params) {
		if at < 0 {
			continue
		}
		p := params[i]
		if words = at + hidden + 1; p.Size > r.Word && (p.Kind.IsNumber() || p.Kind == api.Float) {
			words++
		}
		if at+hidden >= len(facts.Args) {
			score--
		} else if u := facts.Args[at+hidden]; u.Has(uses.Accessed|uses.File) && p.Kind.IsNumber() || u.Has(uses.Short) && !p.Kind.IsNumber() && p.Kind != api.Unknown {
			score -= 2
		}
	}
	for _, u := range facts.Args[:min(hidden, len(facts.Args))] {
		if u.Has(uses.Numeric) && !u.Has(uses.Accessed) {
			score -= 2
		}
	}
	if len(facts.Args) > words && !facts.Variadic {
		score -= 4
	}
	return score
}

// mayBeResult is for a first argument. On x86, the address for a result must be returned too.
func (r *reader) mayBeResult(first *uses.Use) bool {
	if r.code.Processor == isa.AMD64 || r.code.Processor == isa.I386 {
		return first.Has(uses.Returned) && !first.Has(uses.Scanned|uses.Tested)
	}
	return r.code.ReturnsByArgument() && (isSetUp(first) || r.isConstructed(first) || first.Has(uses.Returned) && !first.Has(uses.Accessed|uses.Numeric|uses.Tested))
}

// isSetUp reports memory that is written, and of which nothing is read before that.
func isSetUp(u *uses.Use) bool { return u.Has(uses.Written) && !readsFields(u) }

// isConstructed reports memory that is given to a constructor before any other method.
func (r *reader) isConstructed(u *uses.Use) bool {
	at := slices.IndexFunc(u.Clues, func(clue uses.Clue) bool { return !clue.IsTable && clue.Offset == 0 })
	return at >= 0 && u.Clues[at].Position == 0 && r.constructors[r.code.Function(u.Clues[at].Addr)]
}
