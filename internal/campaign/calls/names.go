package calls

import (
	"math/bits"
	"slices"
	"strings"

	"spotfuzz/internal/target/api"
)

// sharedStart is how many words two names begin with in common.
func sharedStart(a, b api.Words) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// affinity is higher for names that seem to be of one part of a library. Of two with as much in common, the shorter is the more general.
func affinity(f, other *function) int {
	if f.Address != 0 {
		return -bits.Len64(max(f.Address, other.Address) - min(f.Address, other.Address))
	}
	const perWord = 8 // more than the words of a name
	score := 2*perWord*sharedStart(f.words, other.words) - len(other.words)
	for _, word := range other.words {
		if slices.Contains(f.words, word) {
			score += perWord
		}
	}
	return score
}

// isVariantOf reports whether two names differ at most in a number, as parse and parse2 do. Those that say nothing, as fn1 and fn2, do not count.
func (f *function) isVariantOf(other *function) bool {
	return f.Name == other.Name || f.Role != api.Other && slices.Equal(f.words, other.words)
}

// directions has the words for the two halves of a library, whose objects are often of one type but are not for each other.
var directions = [2]string{
	"read reader decode decoder decompress inflate input",
	"write writer encode encoder compress deflate output",
}

func areOpposed(a, b api.Words) bool {
	direction := func(w api.Words) (in, out bool) { return w.Have(directions[0]), w.Have(directions[1]) }
	aIn, aOut := direction(a)
	bIn, bOut := direction(b)
	return aIn != aOut && bIn != bOut && aIn != bIn
}

// isForOthers reports whether a function's name starts as that of some maker does, with a word that this maker's name lacks.
// So it does if this maker's name has one word more: list_add is for what list_new makes, and not list_cursor_new.
func (l *Library) isForOthers(f, maker *function) bool {
	if twin := maker.twin.Load(); twin != nil && !l.isForOthers(f, twin) {
		return false
	}
	return slices.ContainsFunc(l.functions, func(other *function) bool {
		shared := sharedStart(f.words, other.words)
		begins := other.words.Have("begin") && other.Index(api.Bytes, api.Path) >= 0 // with a structure of the caller's
		if !begins && (other.Role != api.Creates || other == f || !other.makesAlone()) {
			return false
		}
		// A format's parser takes any stream, and not one of the format's parts, nor the kind of object that it returns.
		if f.Role == api.Parses && maker.opens() && (shared < len(other.words)-1 || f.Result.Kind == api.Handle) {
			return false
		}
		isPlainer := maker.Role == api.Creates && len(maker.words) > len(other.words) && shared == len(other.words)-1 && shared == sharedStart(other.words, maker.words)
		return shared > sharedStart(f.words, maker.words) && !slices.Contains(maker.words, f.words[shared-1]) && !f.words[shared-1:shared].Have("new create") ||
			isPlainer && maker.words[len(maker.words)-1] == other.words[shared] && !slices.Contains(f.words, maker.words[shared])
	})
}

// predicateFor returns a function such as value_is_array for one such as value_array_size, or nil. Its name ends with the same kind.
func (l *Library) predicateFor(f *function) (best *function) {
	if f.words.Have("is isa has") && len(f.Params) == 1 && slices.IndexFunc(f.words, isAsking) <= 1 {
		return nil
	}
	bestAt := len(f.words)
	for _, p := range l.predicates {
		kind := p.words[slices.IndexFunc(p.words, isAsking)+1:]
		at := slices.IndexFunc(f.words[min(1, len(f.words)):], func(word string) bool { return slices.Contains(kind, word) })
		if at >= 0 && p != f && (at < bestAt || at == bestAt && len(p.words) < len(best.words)) {
			best, bestAt = p, at
		}
	}
	return best
}

func isAsking(word string) bool { return word == "is" || word == "isa" }

// closest returns some functions in the order of their affinity with one.
func closest(f *function, others []*function) []*function {
	others = slices.Clone(others)
	slices.SortStableFunc(others, func(a, b *function) int { return affinity(f, b) - affinity(f, a) })
	return others
}

// kindOf is the type of a function's result. A C++ symbol does not tell it, so it is the class that the
// method is named for, or else the only other one. It is empty if there is no such.
func (l *Library) kindOf(f *function) (kind string) {
	if f.Result.Name != "" || f.Source != api.Mangling {
		return f.Result.Name
	}
	own := api.Split(f.Name[strings.LastIndex(f.Name, ":")+1:])
	others := slices.DeleteFunc(slices.Clone(l.classes), func(class string) bool { return class == f.Class })
	for _, class := range l.classes {
		if named := api.Split(class); len(named) > 0 && len(own) > 0 && own[len(own)-1] == named[len(named)-1] && (kind == "" || len(class) < len(kind)) {
			kind = class
		}
	}
	if kind == "" && len(others) == 1 && !own.Have(contentWords) {
		return others[0]
	}
	return kind
}
