package calls

import (
	"cmp"
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

const (
	// mostLists is more than the formats that one library has parsers for.
	mostLists = 6
	// leastDepth is more edges than a test of a magic number has.
	leastDepth = 32
)

func byWorth(parsers []*parser) []*parser {
	parsers = slices.Clone(parsers)
	slices.SortStableFunc(parsers, func(a, b *parser) int { return cmp.Compare(b.worth(), a.worth()) })
	return parsers
}

// leads are the parsers that are worth completing: those that would be chosen, and a few that later steps may take as far.
func (d *discovery) leads(parsers []*parser) []*parser {
	const mostTuned, mostLeads = 12, 5
	for _, p := range byWorth(parsers)[:min(len(parsers), mostTuned)] {
		if p.last == p.f { // the others have been
			d.tune(p)
		}
	}
	all := choose(parsers)
	for _, p := range byWorth(parsers) {
		isLike := func(other *parser) bool {
			return other.last == p.last || 8*other.edges.beyond(p.edges) < len(p.edges) && 8*p.edges.beyond(other.edges) < len(p.edges) && p.context == other.context
		}
		if len(all) < mostLeads && !p.isFake && p.isLikely() && 8*len(p.deep) > len(all[0].deep) && !slices.ContainsFunc(all, isLike) {
			all = append(all, p)
		}
	}
	return all
}

// finalists are those that would be chosen, and the best for each other kind of object, whose options may take it further.
func (d *discovery) finalists(parsers []*parser) []*parser {
	all := choose(parsers)
	for _, p := range byWorth(parsers) {
		isLike := func(other *parser) bool { return other.context == p.context }
		if len(all) < 3 && p.context.maker != nil && 2*len(p.deep) > len(all[0].deep) && !slices.ContainsFunc(all, isLike) {
			all = append(all, p)
		}
	}
	return all
}

// choose keeps the parsers that reach most, and those that add much to them. A large parser that rejects the samples is kept too.
func choose(parsers []*parser) (chosen []*parser) {
	var reached edges
	parsers = byWorth(parsers)
	for _, p := range parsers {
		isTwin := slices.ContainsFunc(chosen, func(other *parser) bool { return other.f == p.f })
		if p.way.isHunch && p.way.fields != nil && slices.ContainsFunc(chosen, func(other *parser) bool { return other.way.fields != nil }) {
			continue // the best has shown the layout
		}
		fresh, best := p.edges.beyond(reached), parsers[0]
		isLarge := p.f.Role == api.Parses && !isTwin && 4*p.f.Reach >= best.f.Reach && 2*fresh >= len(p.edges) && !p.takesOptions()
		// It understands another sample, or the same by another part of the library.
		isOther := p.deep.beyond(reached) >= leastDepth && !slices.ContainsFunc(chosen, func(other *parser) bool {
			return slices.Equal(other.data, p.data) && (isTwin || (other.context.maker == nil) == (p.context.maker == nil) || 2*len(p.deep) < len(best.deep))
		})
		addsMuch := 5*fresh >= len(best.edges) && (2*fresh >= len(p.edges) || 5*p.deep.beyond(reached) >= len(best.edges))
		if len(chosen) == 0 || len(chosen) < mostLists && !p.isFake && p.isLikely() && (isLarge || addsMuch || isOther) {
			chosen, reached = append(chosen, p), reached.union(p.edges)
		}
	}
	return chosen
}

// takesOptions is for a call that is given the data as a string, but whose object or buffer may well be what it parses.
func (p *parser) takesOptions() bool {
	return p.plan.has(calllist.String) && (p.f.mayTakeOptions() || p.f.Index(api.Length) >= 0)
}

// writes reports whether a function is of the half of a library that makes the format.
func (f *function) writes() bool { return areOpposed(f.words, api.Words{"read"}) }

// isLikely is false for a call that only stores or encodes the data, as a setter or the maker of a value does.
func (p *parser) isLikely() bool {
	opens := p.f.opens() || p.f.words.Have("init from memory") || p.f.Class != ""
	return !p.f.writes() && (p.last != p.f || p.f.Role == api.Parses || p.f.Role == api.Other || p.f.Role == api.Creates && opens || p.f.Index(api.Callback, api.File, api.Path) >= 0)
}

// worth counts most the edges that garbage does not reach. It prefers bytes in memory, which are the quickest, and the plainest call of several that do as much.
func (p *parser) worth() float64 {
	worth := worthOf(p.edges, p.cost) * (1 + 2*float64(len(p.deep))/float64(len(p.edges)+1)) * (1 - 0.04*float64(len(p.last.Params)))
	for _, arg := range p.way.args {
		switch arg.Kind {
		case calllist.Path, calllist.File, calllist.Descriptor:
			worth *= 0.85
		case calllist.Filler: // the library never sees the data's end
			worth *= 0.9
		default:
		}
	}
	// A library that makes room for the output itself is slow for each header that claims a large one.
	if p.plan.hasSizedBlock() {
		worth *= 1.5
	}
	if !p.isLikely() || p.isFake && p.f.Params[0].Kind.IsObject() {
		worth /= 2
	}
	return worth
}
