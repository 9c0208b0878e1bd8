// Package signatures finds the types of a library's exported functions without running it.
//
// Each function starts with a guess from its machine code and its name. A declaration replaces that: from a header,
// from debug information, or from a C++ symbol. The code still says what C's types cannot, such as which string is a
// path and which argument is freed.
//
// A C++ symbol lacks the result's type, and whether there is a `this`. A header says both. Otherwise the code's use of
// its arguments decides, and a new object's class shows in the constructor that it is given to, or the table that it gets.
package signatures

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/binary/uses"
	"spotfuzz/internal/prepare/signatures/header"
	"spotfuzz/internal/target/api"
)

// Options say what to read.
type Options struct {
	Library string
	// Headers are read in order. A folder among them is searched for what the others include.
	Headers []string
}

// Read describes a library's exported functions. Notes are for the user, about what of the headers was not used.
func Read(o Options) (_ *api.API, notes []string, _ error) {
	image, err := elfimage.OpenAny(o.Library)
	if err != nil {
		return nil, nil, err
	}
	code, err := uses.Read(image)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the code of %s: %w", o.Library, err)
	}
	r := reader{
		API: &api.API{Word: int(code.Word)}, code: code, layouts: map[layout][]api.Field{}, facts: map[string]*uses.Function{},
		byAddress: map[uint64]*api.Function{}, written: &header.CPlusPlus{},
	}
	isCPlusPlus := slices.ContainsFunc(image.Imports(), isMangled)
	exports := map[string]elfimage.Symbol{}
	for _, s := range image.Exports() {
		exports[s.Name] = s
	}
	for _, symbol := range slices.Sorted(maps.Keys(exports)) {
		if addr := exports[symbol].Pointer(); symbol != "_init" && symbol != "_fini" {
			f := &api.Function{Symbol: symbol, Name: abiTag.ReplaceAllString(symbols.Readable(symbol), ""), Reach: code.Reach(addr)}
			r.Functions, r.facts[symbol] = append(r.Functions, f), code.Function(addr)
			if isCPlusPlus = isCPlusPlus || isMangled(symbol); r.byAddress[addr] == nil {
				r.byAddress[addr] = f
			}
		}
	}
	var h *header.Header
	if len(o.Headers) > 0 {
		if h, err = header.Read(o.Headers, image, isCPlusPlus); err != nil {
			return nil, nil, fmt.Errorf("--header: %w", err)
		}
		r.written = &h.CPlusPlus
	}
	r.findPrefix()
	for _, f := range r.Functions {
		r.guessFunction(f)
	}
	if isCPlusPlus {
		r.readClasses(image)
		r.readMangled()
	}
	for symbol, d := range readDebug(o.Library) {
		if f := r.Find(symbol); f != nil {
			r.declare(f, d, api.Debug)
		}
	}
	if h != nil {
		if notes, err = r.takeHeaders(h, o); err != nil {
			return nil, nil, err
		}
	}
	r.findRoles()
	if r.findHandles(); isCPlusPlus {
		r.nameResults()
		r.addVirtuals()
	}
	return r.API, notes, nil
}

type reader struct {
	*api.API
	code  *uses.Library
	facts map[string]*uses.Function
	// prefix is the first word of most names, which only says which library they are of.
	prefix  string
	layouts map[layout][]api.Field

	// The rest is for C++. Written is what a header says.
	written   *header.CPlusPlus
	classes   *classes
	byAddress map[uint64]*api.Function
	// byShortName has the classes by their last names, and destructible those with an exported destructor.
	byShortName                        map[string][]string
	isClass, isNamespace, destructible map[string]bool
	constructors                       map[*uses.Function]bool
}

// takeHeaders declares the functions of C, and leaves out those that are not for users.
func (r *reader) takeHeaders(h *header.Header, o Options) (notes []string, _ error) {
	isWritten := func(f *api.Function) bool {
		return r.written.Mentions[strings.TrimPrefix(unqualified(f.Name), "~")] && (f.Class == "" || r.written.Mentions[unqualified(f.Class)])
	}
	declared := 0
	for _, f := range r.Functions {
		if d, ok := h.Functions[f.Symbol]; ok {
			r.declare(f, d, api.Header)
			suggest(f, h)
			declared++
		} else if len(r.written.Bases) > 0 && isWritten(f) || isMangled(f.Symbol) && isWritten(f) {
			declared++
		}
	}
	switch {
	case declared == 0 && h.Problem != nil:
		return nil, fmt.Errorf("--header: %w", h.Problem)
	case declared == 0:
		return nil, fmt.Errorf("--header: no function that %s exports is declared in %s; name the library's own header, or leave --header out",
			filepath.Base(o.Library), strings.Join(o.Headers, " or "))
	}
	unread := 0
	for _, f := range r.Functions {
		switch {
		case f.Source == api.Header, isWritten(f) && (!h.Unread[f.Symbol] || len(r.written.Bases) > 0), isMangled(f.Symbol) && !r.written.IsWhole:
		case h.Unread[f.Symbol]:
			unread++
		default:
			f.Unfit = "no header declares it"
		}
	}
	if unread > 0 && h.Problem != nil {
		notes = append(notes, fmt.Sprintf("--header: the types of %d functions are guessed, because %v", unread, h.Problem))
	}
	return notes, nil
}

// givenBy lists the types of what a function hands out.
func givenBy(f *api.Function) []api.Type {
	given := []api.Type{f.Result}
	for _, p := range f.Params {
		if p.To != nil {
			given = append(given, *p.To)
		}
	}
	return given
}

// findOpaque is for a header that says typedef void *codec, and then only ever codec *. That is the handle.
func (r *reader) findOpaque() {
	var all []*api.Type
	isReturned, isUsed := map[string]bool{}, map[string]bool{}
	for _, f := range r.Functions {
		if all = append(all, &f.Result); f.Result.Kind == api.Out && f.Result.To.Kind == api.Handle {
			isReturned[f.Result.To.Name] = true
		}
		for i := range f.Params {
			all = append(all, &f.Params[i].Type)
		}
	}
	for _, t := range all {
		isUsed[t.Name] = isUsed[t.Name] || t.Kind == api.Handle
	}
	for _, t := range all {
		if t.Kind == api.Out && t.To != nil && isReturned[t.To.Name] && !isUsed[t.To.Name] {
			*t = *t.To
		}
	}
}

// findHandles makes a handle of each structure that the library hands out, although its fields are known.
func (r *reader) findHandles() {
	r.findOpaque()
	made := map[string]bool{}
	for _, f := range r.Functions {
		for _, t := range givenBy(f) {
			takesOne := slices.ContainsFunc(f.Params, func(p api.Param) bool { return p.Type.Name == t.Name })
			made[t.Name] = made[t.Name] || t.Kind == api.Struct && !takesOne && f.Class == "" && (f.Fresh || f.Role == api.Creates || f.Role == api.Parses)
		}
	}
	change := func(t *api.Type) {
		if t != nil && t.Kind == api.Struct && t.Name != "" && made[t.Name] {
			t.Kind = api.Handle
		}
	}
	for _, f := range r.Functions {
		change(&f.Result)
		for i := range f.Params {
			change(&f.Params[i].Type)
			change(f.Params[i].To)
		}
	}
}
