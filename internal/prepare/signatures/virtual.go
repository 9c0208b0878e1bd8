package signatures

import (
	"maps"
	"slices"
	"strings"

	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// addVirtuals adds the methods that can be reached only through the table of an object which the library hands out.
func (r *reader) addVirtuals() {
	given := map[string]bool{}
	for _, f := range r.Functions {
		for _, t := range givenBy(f) {
			given[t.Name] = given[t.Name] || f.Unfit == "" && t.Kind.IsObject()
		}
	}
	for _, class := range slices.Sorted(maps.Keys(given)) {
		if class == "" || !given[class] {
			continue
		}
		own, table := r.classes.methods(r.classes.tables[class]), r.tableFor(class)
		names := r.virtualNames(class, len(table))
		for slot, addr := range table {
			isExported := slot < len(own) && r.byAddress[own[slot]] != nil
			if addr == 0 || isExported || slot+1 < len(table) && r.deletes(table[slot+1]) && !r.deletes(addr) {
				continue
			}
			r.Functions = append(r.Functions, r.virtual(class, slot, addr, names[slot]))
		}
	}
	slices.SortFunc(r.Functions, func(a, b *api.Function) int { return strings.Compare(a.Symbol, b.Symbol) })
}

// tableFor returns the methods that every object of a class has. A pure one is that of the derived class in which it does most.
func (r *reader) tableFor(class string) []uint64 {
	own := r.classes.methods(r.classes.tables[class])
	table := slices.Clone(own)
	for _, derived := range slices.Sorted(maps.Keys(r.classes.tables)) {
		if derived == class || !r.IsA(derived, class) {
			continue
		}
		theirs := r.classes.methods(r.classes.tables[derived])
		if table == nil {
			table = theirs
		} else if own == nil {
			table = table[:min(len(table), len(theirs))]
		}
		for slot, addr := range theirs[:min(len(theirs), len(table))] {
			if (slot >= len(own) || own[slot] == 0) && r.reach(addr) > r.reach(table[slot]) {
				table[slot] = addr
			}
		}
	}
	return table
}

func (r *reader) reach(addr uint64) int {
	if addr == 0 {
		return 0
	}
	r.code.Function(addr) // which may be new
	return r.code.Reach(addr)
}

// deletes reports whether a method frees its object. The one before it in a table is then the destructor that leaves the memory.
func (r *reader) deletes(addr uint64) bool {
	if addr == 0 {
		return false
	}
	args := r.code.Function(addr).Args
	return len(args) == 1 && args[0].Has(uses.Freed)
}

// virtual describes the method in a slot, which has a name if a header gives one.
func (r *reader) virtual(class string, slot int, addr uint64, name string) *api.Function {
	f := &api.Function{Symbol: calllist.Virtual(class, slot), Reach: r.reach(addr)}
	r.facts[f.Symbol] = r.code.Function(addr)
	if f.Name = f.Symbol; name != "" {
		f.Name = class + "::" + name
	}
	if like := r.byAddress[addr]; like != nil && like.Class != "" {
		copied := *like
		copied.Symbol, copied.Name, copied.Params = f.Symbol, class+strings.TrimPrefix(like.Name, like.Class), slices.Clone(like.Params)
		f = &copied
	} else {
		r.guessFunction(f)
		if args := r.facts[f.Symbol].Args; len(args) > 1 && r.mayBeResult(args[0]) && !readsFields(args[0]) && args[1].Has(uses.Accessed) {
			f.Params[0].IsResult, f.Params[0].Type, f.Result = true, api.Type{Kind: api.Struct, Size: int(args[0].Extent)}, api.Type{Kind: api.Void}
		}
	}
	at := slices.IndexFunc(f.Params, func(p api.Param) bool { return !p.IsResult })
	if at < 0 {
		at, f.Params = len(f.Params), append(f.Params, api.Param{})
	}
	this := &f.Params[at]
	if f.Class, this.Name, this.IsThis, this.Type = class, thisName, true, (api.Type{Kind: api.Handle, Name: class}); this.Use.Has(api.Freed) {
		f.Role = api.Destroys
	}
	return f
}
