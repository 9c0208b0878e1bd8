package calls

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// Library is what is known of one. Any goroutine may use it once Discover has returned.
type Library struct {
	word int
	// functions are those that may be called, the largest first.
	functions, predicates []*function
	// presets only fill in a structure.
	presets  []*function
	bySymbol map[string]*function
	// classes are those of C++ that have methods, and bases is as in the API.
	classes []string
	bases   api.Bases

	// Lists are the best that Discover has found, the very best first.
	Lists []Found
	// Default is the text of the list for an input that has none.
	Default string
	// HostFunctions and HostVariables are the symbols that it expects of a program.
	HostFunctions, HostVariables []string
	// escapes has, for a function that takes a handler of fatal errors, which argument that is.
	escapes map[string]int
}

// Found is a list, with the data that it does most with.
type Found struct {
	List calllist.List
	Data []byte
}

type function struct {
	*api.Function
	words api.Words
	// ends is set once it has been taken for an object's destroyer.
	ends atomic.Bool
	// twin, if set, makes objects like its own with no data.
	twin atomic.Pointer[function]
	// returnsObject is set once its result has been seen to be one.
	returnsObject atomic.Bool
	// isMisused is set once it has been seen to have a rule which no list can keep to.
	isMisused atomic.Bool
}

// NewLibrary starts with what the types tell.
func NewLibrary(described *api.API) *Library {
	l := &Library{word: described.Word, bases: described.Bases, bySymbol: map[string]*function{}, escapes: map[string]int{}}
	for _, described := range described.Functions {
		f := &function{Function: described, words: api.Split(described.Name)}
		l.bySymbol[f.Symbol] = f
		// What takes a format would take the data for one. A leading underscore marks what is not for users.
		if f.Unfit != "" || f.Variadic || len(f.Params) > calllist.MaxArgs || strings.HasPrefix(f.Name, "_") || f.words.Have(unwanted) {
			continue
		}
		if l.functions = append(l.functions, f); f.Class != "" && !slices.Contains(l.classes, f.Class) {
			l.classes = append(l.classes, f.Class)
		}
		if f.fillsIn() {
			l.presets = append(l.presets, f)
		}
		if at := slices.IndexFunc(f.words, isAsking); at >= 0 && at <= 1 && at < len(f.words)-1 && len(f.Params) == 1 {
			l.predicates = append(l.predicates, f)
		}
	}
	slices.SortStableFunc(l.functions, func(a, b *function) int { return cmp.Compare(b.Reach, a.Reach) })
	return l
}

// unwanted are the words of functions that are meant to end the program or to test the library, or that skip the checks which a caller must then make.
const unwanted = "abort fatal panic exit longjmp unchecked unsafe tester selftest"

// isGuessed reports whether a function's types come from its code alone.
func (f *function) isGuessed() bool { return f.Source < api.Mangling }

// isVersion reports whether a parameter is for the release that the caller was built with.
func (f *function) isVersion(i int) bool {
	// The size of the caller's structure may follow it.
	isChecked := i > 0 && i == len(f.Params)-2 && f.Params[0].Kind.IsObject() && len(f.Params[i+1].Values) == 1 && f.Params[i+1].Values[0] >= int64(max(f.Params[0].Size, 1))
	return f.Role == api.Creates && (isChecked && !f.Params[i].Kind.IsNumber() || len(f.Params[i].Texts) > 0 && (f.Params[i].Texts[0] + " ")[0]-'0' <= 9)
}

// makesAlone reports whether a function seems to make an object with no other.
func (f *function) makesAlone() bool {
	return f.Index(api.Handle) < 0 && (f.Result.Kind.IsObject() || f.Result.Kind == api.Unknown || f.Index(api.Out, api.Struct) >= 0)
}

// frees is false for a function that finishes a piece of work, until that has been seen to be its end.
func (f *function) frees() bool {
	mayGoOn := f.words.Have("finish done") || f.words.Have("end") && len(f.Params) > 1
	return f.Role == api.Destroys && !mayGoOn || f.ends.Load() || f.words.Have("shutdown uninit uninitialize") ||
		slices.ContainsFunc(f.Params, func(p api.Param) bool { return p.Use.Has(api.Freed) })
}

// of returns the function that a node calls, or nil.
func (l *Library) of(n node) *function { return l.bySymbol[n.Function] }

// param is that of a node's argument. It is Unknown for a function of another library.
func (l *Library) param(n node, arg int) api.Param {
	if f := l.of(n); f != nil && arg < len(f.Params) {
		return f.Params[arg]
	}
	return api.Param{}
}

// tip is the spot after the last call that frees nothing.
func (l *Library) tip(p plan) spot {
	for i := len(p) - 1; i >= 0; i-- {
		if f := l.of(p[i]); p[i].givesInput() || f != nil && !f.frees() {
			return p.after(i)
		}
	}
	return spot{}
}

// listOf gives a plan its handlers of fatal errors.
func (l *Library) listOf(p plan) calllist.List {
	for i, n := range p {
		if arg, ok := l.escapes[n.Function]; ok && arg < len(n.Args) && isZero(n.Args[arg]) {
			p = p.withArg(i, arg, calllist.Value{Kind: calllist.Escape})
		}
	}
	return p.list()
}
