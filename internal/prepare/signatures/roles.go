package signatures

import (
	"slices"

	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/target/api"
)

// findRoles goes by the code, in a library whose names say next to nothing.
func (r *reader) findRoles() {
	const fewest = 8 // of so many names, one has a verb that we know in any library that has names
	told := 0
	for _, f := range r.Functions {
		if f.Role != api.Other {
			told++
		}
	}
	if fewest*told >= len(r.Functions) {
		return
	}
	for addr, f := range r.byAddress {
		if f.Address = addr; f.Role == api.Other {
			f.Role = r.roleByCode(f)
		}
	}
}

func (r *reader) roleByCode(f *api.Function) api.Role {
	const small = 100 // instructions, which is too few for a parser
	var first api.Param
	if len(f.Params) > 0 {
		first = f.Params[0]
	}
	takesData := slices.ContainsFunc(f.Params, func(p api.Param) bool {
		return !p.Output && (p.Kind == api.Bytes || p.Kind == api.Path || p.Kind == api.File || p.Kind == api.Descriptor)
	})
	freed := 0
	for _, field := range r.useAt(r.facts[f.Symbol], first).Fields {
		if field.Has(uses.Freed) && field.Has(uses.Got) {
			freed++
		}
	}
	switch {
	case len(f.Params) == 1 && !f.Fresh && (first.Use.Has(api.Freed) || freed > 1 && r.useAt(r.facts[f.Symbol], first).Has(uses.Filled) && f.Reach < 10*small):
		return api.Destroys
	case takesData && (f.Reach >= small || first.Kind.IsObject() && first.Use.Has(api.Written)):
		return api.Parses
	case f.Fresh && f.Result.Kind == api.Handle && first.Kind != api.Handle, first.Kind == api.Struct && len(f.Params) == 1:
		return api.Creates
	case f.Reach >= small || !first.Kind.IsObject():
		return api.Other
	case first.Use.Has(api.Written) && len(f.Params) > 1:
		return api.Configures
	case !first.Use.Has(api.Written) && !r.facts[f.Symbol].Forwards:
		return api.Inspects
	}
	return api.Other
}
