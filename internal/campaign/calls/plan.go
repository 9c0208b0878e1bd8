package calls

import (
	"slices"
	"strconv"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

// A plan is a list in the order of its text, which is easier to edit. Its nodes share their arguments with other plans'.
type plan []node

// node is a step without its body. Depth is how many blocks it is in.
type node struct {
	calllist.Step
	depth int
}

// spot is where a node can be inserted.
type spot struct{ index, depth int }

func flatten(list calllist.List, depth int) (p plan) {
	for _, s := range list {
		body := s.Body
		s.Body = nil
		p = append(append(p, node{s, depth}), flatten(body, depth+1)...)
	}
	return p
}

func (p plan) list() (list calllist.List) {
	for i := 0; i < len(p); i = p.end(i) {
		s := p[i].Step
		s.Body = p[i+1 : p.end(i)].list()
		list = append(list, s)
	}
	return list
}

// end is the index after a node's body.
func (p plan) end(i int) int {
	end := i + 1
	for end < len(p) && p[end].depth > p[i].depth {
		end++
	}
	return end
}

func (p plan) insert(at spot, more ...node) plan {
	joined := slices.Concat(p[:at.index], more, p[at.index:])
	for i := range more {
		joined[at.index+i].depth += at.depth
	}
	return joined
}

func (p plan) without(i int) plan { return slices.Concat(p[:i], p[p.end(i):]) }

// edit returns a copy in which a node has been changed.
func (p plan) edit(i int, change func(*calllist.Step)) plan {
	p = slices.Clone(p)
	p[i].Args = slices.Clone(p[i].Args)
	change(&p[i].Step)
	return p
}

func (p plan) withArg(i, arg int, v calllist.Value) plan {
	return p.edit(i, func(s *calllist.Step) { s.Args[arg] = v })
}

// leadsOn reports whether a block is entered when its call has succeeded, so that later calls belong in it. The
// others ask a value's kind for one call, or read until there is no more.
func (n node) leadsOn() bool { return n.Block != "" && (n.Test == "==" || n.Test == ">=") }

// after is the spot that follows a node, in the innermost block that leads on.
func (p plan) after(i int) spot {
	if p[i].leadsOn() {
		return spot{i + 1, p[i].depth + 1}
	}
	for outer := i - 1; outer >= 0; outer-- {
		if p.end(outer) > i && !p[outer].leadsOn() {
			i = outer
		}
	}
	return spot{p.end(i), p[i].depth}
}

// firstInput is the index of the first node that is given the data, or the plan's length.
func (p plan) firstInput() int {
	for i, n := range p {
		if n.givesInput() {
			return i
		}
	}
	return len(p)
}

// beforeInput is the spot for set-up: before that node, and the steps that lead up to it.
func (p plan) beforeInput() spot {
	first := min(p.firstInput(), len(p)-1)
	for first > 0 && p[first-1].Function == "" && p[first-1].Block == "" {
		first--
	}
	return spot{first, p[first].depth}
}

func (n node) givesInput() bool {
	return slices.ContainsFunc(n.Args, func(v calllist.Value) bool { return v.Kind.GivesInput() })
}

func (n node) uses(name string) bool {
	return n.To.IsField && n.To.Name == name || slices.ContainsFunc(n.Args, func(v calllist.Value) bool { return v.Place.Name == name })
}

func (p plan) calls(f *function) bool {
	return slices.ContainsFunc(p, func(n node) bool { return n.Function == f.Symbol })
}

func (p plan) has(kind calllist.Kind) bool {
	return slices.ContainsFunc(p, func(n node) bool {
		return slices.ContainsFunc(n.Args, func(v calllist.Value) bool { return v.Kind == kind })
	})
}

// tidy drops the names of results that are not used.
func (p plan) tidy() plan {
	p = slices.Clone(p)
	for i := range p {
		if name := p[i].To.Name; p[i].Function != "" && !slices.ContainsFunc(p, func(n node) bool { return n.uses(name) }) {
			p[i].To = calllist.Place{}
		}
	}
	return p
}

// namer gives out the names of variables.
type namer map[string]bool

func (p plan) namer() namer {
	taken := namer{}
	for _, name := range p.list().Names() {
		taken[name] = true
	}
	return taken
}

// fresh makes a name from the last word of the first hint that has one. The number keeps it from the list's own words.
func (taken namer) fresh(hints ...string) calllist.Place {
	base := "v"
	for _, hint := range slices.Backward(hints) {
		for _, word := range api.Split(hint) {
			if len(word) > 1 && !(api.Words{word}).Have("ptr struct def type set") {
				base = word
			}
		}
	}
	for n := 1; ; n++ {
		if name := base + strconv.Itoa(n); !taken[name] {
			taken[name] = true
			return calllist.Place{Name: name}
		}
	}
}

func number(n int64) calllist.Value { return calllist.Value{Kind: calllist.Number, N: n} }

func variable(p calllist.Place) calllist.Value {
	return calllist.Value{Kind: calllist.Variable, Place: p}
}

func block(size int) calllist.Value { return calllist.Value{Kind: calllist.New, N: int64(size)} }

func assign(to calllist.Place, v calllist.Value) node {
	return node{Step: calllist.Step{To: to, Args: []calllist.Value{v}}}
}

func field(of calllist.Place, offset, size int) calllist.Place {
	return calllist.Place{Name: of.Name, IsField: true, Offset: offset, Size: size}
}

func isZero(v calllist.Value) bool { return v.Kind == calllist.Number && v.N == 0 }

func call(function string, args ...calllist.Value) node {
	return node{Step: calllist.Step{Function: function, Args: args}}
}
