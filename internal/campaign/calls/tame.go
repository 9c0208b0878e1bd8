package calls

import (
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/input"
)

// Tamed returns an input whose calls ask for little: its numbers are small, and its loops end early. If that
// makes a hang go away, it was the list's.
func (l *Library) Tamed(in input.Input) input.Input {
	const large, rounds = 256, 64
	p, _ := l.planOf(in)
	c, isChanged := p.countdown(rounds), false
	for i := len(p) - 1; i >= 0; i-- {
		for arg, v := range p[i].Args {
			param := l.param(p[i], arg)
			isChoice := param.Kind == api.Enum || api.Split(p[i].Function+" "+param.Name).Have("option options opt flag flags mode")
			if l.isFreeNumber(p[i], arg) && v.N >= large && !isChoice {
				p, isChanged = p.edit(i, func(s *calllist.Step) { s.Args[arg].N = 1 }), true
			}
		}
		if p[i].isLoop() {
			p, isChanged = p.insert(spot{i + 1, p[i].depth + 1}, c.step, exitWith(number(finished), c.isDue)), true
		}
	}
	if !isChanged {
		return in
	}
	return p.insert(spot{}, c.start...).list().Input(in.Parts[len(in.Parts)-1])
}

// WithoutRepeatedLooks drops the getters that loops call and nothing depends on. One that searches
// the whole object would cost time that grows faster than the data, by the list's doing.
func (l *Library) WithoutRepeatedLooks(in input.Input) input.Input {
	p, _ := l.planOf(in)
	fewer := p
	for i := len(p) - 1; i >= 0; i-- {
		if f := l.of(p[i]); f != nil && f.Role == api.Inspects && fewer.loopsAt(i) && !fewer[i].isLoop() && fewer.end(i) == i+1 && fewer.tidy()[i].To.Name == "" {
			if shorter := fewer.without(i); shorter.list().Check() == nil {
				fewer = shorter
			}
		}
	}
	if len(fewer) == len(p) {
		return in
	}
	return fewer.list().Input(in.Parts[len(in.Parts)-1])
}

// A countdown has a value that is 0 but after so many of its steps. It walks along a block in which one byte is set.
type countdown struct {
	start plan
	step  node
	isDue calllist.Value
}

func (p plan) countdown(steps int) countdown {
	at := p.namer().fresh("round")
	return countdown{
		start: plan{assign(at, block(2*calllist.MaxRounds)), assign(field(at, steps, 1), number(1))},
		step:  assign(at, calllist.Value{Kind: calllist.Address, Place: field(at, 1, 0)}),
		isDue: variable(field(at, 0, 1)),
	}
}

// reached is an exit status that the driver itself does not have.
const reached = escaped + 1

// exitWith ends the run, unless one of some values is 0.
func exitWith(status calllist.Value, needed ...calllist.Value) node {
	return node{Step: calllist.Step{Function: "_exit", Args: append([]calllist.Value{status}, needed...)}}
}

func (n node) isLoop() bool { return n.Block != "" && n.Block != calllist.If }

// loopsAt reports whether a node is a loop, or in one's body.
func (p plan) loopsAt(i int) bool {
	for outer, n := range p[:i+1] {
		if n.isLoop() && p.end(outer) > i {
			return true
		}
	}
	return false
}
