package calls

import (
	"slices"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// A list's core is the calls that read the data, with their set-up. The others may take several times as long, so a queue
// entry has only those that make it new. Most mutants then run as quickly as in a harness that only parses.

// wholeWords are those of a function that goes through all of an object, and so is about as slow as its parser.
const wholeWords = "print dump describe to save write serialize emit render copy dup duplicate clone equal compare find lookup search"

// isLight reports whether a function only looks at a small part of an object. Some dozens of such calls cost next to nothing.
func (f *function) isLight() bool {
	const mostReach = 100 // instructions
	changes := slices.ContainsFunc(f.Params, func(p api.Param) bool { return p.Kind.IsObject() && p.Use.Has(api.Written) })
	return !f.words.Have(wholeWords) && (f.Role == api.Inspects || f.Role == api.Other && f.Reach <= mostReach && !changes)
}

// learnCore takes a list that has been found. A call reads the data if its name says so, or if it does more with that than all before it.
func (g *Grower) learnCore(p plan, data []byte) {
	reached := func(end int) int { return len(g.try(p[:end], data).edges) }
	first, isFollowed := p.firstInput(), false
	setUp := reached(first)
	for i, n := range slices.Backward(p) {
		f := g.of(n)
		if f == nil || f.frees() && !n.givesInput() {
			continue
		}
		reads := n.givesInput() || !f.words.Have(wholeWords) && (f.Role == api.Parses || i > first && reached(i+1)+setUp > 2*reached(i))
		if isFollowed = isFollowed || reads; reads || i < first || isFollowed && f.Role != api.Inspects {
			g.core[f] = true
		}
	}
}

func (g *Grower) isCore(n node) bool { return n.givesInput() || g.core[g.of(n)] }

// Core returns an input with only the core of its list. It fails if that is all, or does not stand alone.
func (g *Grower) Core(in input.Input) (input.Input, bool, error) {
	g.start()
	p, data := g.planOf(in)
	return g.instead(p, g.fewer(p, func(*function, plan, plan) bool { return true }), data)
}

// Needed is Core, but leaves the light calls, and those without which the input would have fewer new edges.
func (g *Grower) Needed(in input.Input) (input.Input, bool, error) {
	p, data := g.planOf(in)
	all := g.countNewIn(g.try(p, data).edges)
	return g.instead(p, g.fewer(p, func(f *function, _, shorter plan) bool {
		if f.isLight() {
			return false
		}
		o := g.try(shorter, data)
		return o.survives() && g.countNewIn(o.edges) >= all
	}), data)
}

// instead checks a shorter list, since a call that is left may rely on one that has gone.
func (g *Grower) instead(p, shorter plan, data []byte) (input.Input, bool, error) {
	if shorter.countCalls() == p.countCalls() {
		return input.Input{}, false, g.err
	}
	text := shorter.list().String()
	if _, isKnown := g.sound[text]; !isKnown {
		g.sound[text] = g.holdsGenerally(shorter, shorter.firstInput(), data) && g.holdsGenerally(shorter, len(shorter)-1, data)
	}
	return g.input(shorter, data), g.sound[text], g.err
}

// pared drops the light calls that no other depends on.
func (g *Grower) pared(p plan) plan {
	return g.fewer(p, func(f *function, p, shorter plan) bool { return f.isLight() && len(shorter) == len(p)-1 })
}

// fewer drops the calls outside the core that may go, the last first.
func (g *Grower) fewer(p plan, mayGo func(f *function, p, shorter plan) bool) plan {
	for i := len(p) - 1; i >= 0; i-- {
		if f := g.of(p[i]); f != nil && !f.frees() {
			if shorter := g.withoutCall(p, i); shorter != nil && mayGo(f, p, shorter) {
				p = shorter
			}
		}
	}
	return p.withoutUnused().tidy()
}

// withoutCall drops a node, and all that use what it sets. It returns nil if one of those is of the core.
func (g *Grower) withoutCall(p plan, i int) plan {
	left, gone := slices.Clone(p[:i]), []string(nil)
	for at := i; at < len(p); {
		if at > i && !slices.ContainsFunc(gone, p[at].uses) {
			left, at = append(left, p[at]), at+1
			continue
		}
		dropped, kept := p[at:p.end(at)], left.namer()
		if slices.ContainsFunc(dropped, g.isCore) {
			return nil
		}
		gone = append(gone, slices.DeleteFunc(dropped.list().Names(), func(name string) bool { return kept[name] })...)
		at += len(dropped)
	}
	return left
}

// withoutUnused drops the blocks of memory that no call takes, and the guards that have nothing in them.
func (p plan) withoutUnused() plan {
	for i := len(p) - 1; i >= 0; i-- {
		isUsed := slices.ContainsFunc(p, func(n node) bool { return n.Function != "" && n.uses(p[i].To.Name) })
		isIdleGuard := p[i].Block == calllist.If && p[i].Test == "!=" && p.end(i) == i+1 && !p[i].givesInput()
		if p[i].Function == "" && p[i].To.Name != "" && !isUsed || isIdleGuard {
			p = p.without(i)
		}
	}
	return p
}

func (p plan) countCalls() (calls int) {
	for _, n := range p {
		if n.Function != "" {
			calls++
		}
	}
	return calls
}
