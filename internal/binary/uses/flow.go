package uses

import (
	"cmp"
	"slices"

	"spotfuzz/internal/binary/isa"
)

const (
	// MaxArgs is how many words of arguments are followed. Hardly any function has more.
	MaxArgs = 16
	// maxFunctionSteps cuts short the work on a huge function, whose arguments show their use near its start.
	maxFunctionSteps = 100_000
	// startSteps takes its place once the library has used up its own.
	startSteps = 50
)

// flow is the work on one function. It follows a jump to another as if that were part of this one.
type flow struct {
	*Library
	f *Function
	state
	switches
	code    map[uint64]*isa.Inst
	entries map[uint64]*state
	pending []uint64
	// results has what each call returns or fills in.
	results map[[2]int64]*Use
	// links has the values that are stored in each field.
	links  []link
	passed map[passing]bool
	result Use
	isVoid bool
	// standsFor is set if the function is only a stub for another.
	standsFor *Function
}

type link struct {
	field *Use
	value value
}

func newFlow(l *Library) *flow {
	return &flow{
		Library: l, f: &Function{}, code: map[uint64]*isa.Inst{}, entries: map[uint64]*state{},
		results: map[[2]int64]*Use{}, passed: map[passing]bool{},
	}
}

func (w *flow) run(entry uint64) *Function {
	w.f.entry = entry
	w.enter(entry)
	w.goTo(entry)
	for steps := 0; len(w.pending) > 0; {
		// The lowest address first, so that most paths have met before the code after them is run.
		i := slices.Index(w.pending, slices.Min(w.pending))
		addr := w.pending[i]
		w.pending = slices.Delete(w.pending, i, i+1)
		w.state = *w.entries[addr]
		for goesOn := true; goesOn; steps++ {
			addr, goesOn = w.step(addr)
		}
		if steps > maxFunctionSteps || steps > startSteps && w.steps > maxSteps {
			w.f.returns, w.f.changes = true, w.f.changes|w.scratch
			break
		}
	}
	return cmp.Or(w.standsFor, w.finish())
}

func (w *flow) enter(entry uint64) {
	for i := range MaxArgs {
		w.f.Args = append(w.f.Args, &Use{position: i + 1})
	}
	for i, r := range w.args {
		w.regs[r] = value{kind: exact, use: w.f.Args[i]}
	}
	for i, r := range w.extras {
		w.f.extras = append(w.f.extras, &Use{position: MaxArgs + 1 + i})
		w.regs[r] = value{kind: exact, use: w.f.extras[i]}
	}
	w.regs[w.SP], w.noResult = value{kind: inFrame}, true
	if w.table != 0 {
		w.regs[w.table] = w.tableAddress()
	}
	if w.own != 0 {
		w.regs[w.own] = value{kind: address, n: int64(entry)}
	}
}

// goTo has the code at an address run in the present state, unless that tells nothing new.
func (w *flow) goTo(addr uint64) {
	if known := w.entries[addr]; known == nil {
		first := w.state
		w.entries[addr] = &first
	} else if !known.join(&w.state) || slices.Contains(w.pending, addr) {
		return
	}
	w.pending = append(w.pending, addr)
}

func (w *flow) step(addr uint64) (next uint64, goesOn bool) {
	in := w.code[addr]
	if in == nil {
		if in = w.DecodeValues(w.image, addr); in == nil {
			w.f.returns = true // for all that is known
			return 0, false
		}
		w.code[addr] = in
	}
	if w.steps++; in.Else != 0 {
		w.goTo(in.Else)
	}
	w.regs[w.PC] = value{}
	w.operate(in)
	target := w.regs[w.PC]
	switch in.Flow {
	case isa.Jump:
		w.goTo(in.Target)
	case isa.Branch:
		w.goTo(in.Target)
		w.goTo(in.End())
	case isa.Call:
		return in.End(), w.call(in, value{kind: address, n: int64(in.Target)}, 0)
	case isa.IndirectCall:
		return in.End(), w.call(in, target, 0)
	case isa.IndirectJump:
		if sp := w.regs[w.SP]; sp.kind != inFrame || sp.n != 0 || target.kind == unknown || target.kind > exact {
			cases := w.casesOf(in)
			for _, addr := range cases {
				w.goTo(addr)
			}
			if cases == nil {
				w.f.returns, w.f.changes = true, w.f.changes|w.scratch
			}
		} else if callee := w.callees(target)[0]; w.isStub() && target.kind != exact && callee != opaque {
			w.standsFor = callee
		} else if w.call(in, target, w.pushed) {
			w.leave()
		}
	case isa.Return:
		w.leave()
	case isa.Next:
		if w.entries[in.End()] == nil {
			return in.End(), true
		}
		w.goTo(in.End())
	}
	return 0, false
}

// isStub reports whether the code so far has done no more than an entry of the PLT does.
func (w *flow) isStub() bool {
	const most = 6 // instructions, for one that is entered in Thumb code
	return len(w.code) <= most && len(w.entries) <= 2 && len(w.slots)+len(w.links) == 0 &&
		!slices.ContainsFunc(w.args, func(r isa.Reg) bool { return w.f.changes>>r&1 != 0 })
}

// leave notes what the function returns.
func (w *flow) leave() {
	if sp := w.regs[w.SP]; w.Processor == isa.I386 && sp.kind == inFrame && sp.n == int64(w.Word) {
		w.f.pops = sp.n
	}
	v := w.regs[w.resultReg]
	// Where the first argument and the result share a register, a null argument may stand for a result of 0.
	isNull := v.isWhole() && v.use.position == 1 && v.use.Has(Tested)
	if w.f.returns = true; w.noResult {
		w.isVoid = w.isVoid || !isNull
		return
	}
	if v.isWhole() && v.use.position > 0 {
		v.note(Returned)
	}
	v.note(0)
	w.links = append(w.links, link{&w.result, v})
}

// describe notes what kind of value a field or the result gets.
func describe(u *Use, v value) {
	switch {
	case v.kind == constant:
		if u.Numbers = include(u.Numbers, v.n); v.n != 0 {
			u.Facts |= Counted
		}
	case v.kind == someNumber:
		u.Facts |= Counted
	case v.kind == address:
		u.Facts |= Address
	case v.use == nil:
	case v.use.Has(Accessed | Address | Fresh | String):
		if u.Facts |= Address; v.isWhole() && v.use.Has(ReadWide) { // a structure may start with a name
			u.Facts |= v.use.Facts & Fresh
		} else if v.isWhole() {
			u.Facts |= v.use.Facts & (Fresh | String)
		}
		for _, clue := range v.use.Clues {
			if clue.Offset -= v.n; v.kind == exact && clue.Offset == 0 {
				u.Clues = include(u.Clues, clue)
			}
		}
	default:
		u.Facts |= v.use.Facts & (Counted | Short)
	}
}

func (w *flow) finish() *Function {
	f := w.f
	for _, l := range w.links {
		if describe(l.field, l.value); l.field != &w.result && l.value.isWhole() && l.value.use.position > 0 {
			l.value.use.learn(l.field, Got|Set|Fresh|Address|Freed|Tested|Returned)
			l.field.holds = l.value.use.position
		}
	}
	for _, l := range w.links {
		if l.field == &w.result && l.value.isWhole() && l.value.use.Has(Fresh) {
			w.result.Fields = l.value.use.Fields
		}
	}
	if !w.isVoid {
		result := w.result
		f.Result = &result
	}
	// A function with a variable number of arguments stores all of its last registers, and loads none.
	onlySpilled := 0
	for i := len(w.args) - 1; i >= 0 && f.Args[i].spilled && !f.Args[i].Has(Used); i-- {
		f.Args[i].spilled = false
		onlySpilled++
	}
	if f.Variadic = onlySpilled > 1; f.Variadic {
		f.Args = f.Args[:len(w.args)]
	}
	for len(f.Args) > 0 && !f.Args[len(f.Args)-1].Has(Used) && !f.Args[len(f.Args)-1].spilled {
		f.Args = f.Args[:len(f.Args)-1]
	}
	if w.Processor == isa.ARM64 && f.extras[0].Has(Used) {
		f.Apart = f.extras[0]
	}
	f.size = len(w.code)
	slices.Sort(f.leadsTo)
	f.leadsTo = slices.Compact(f.leadsTo)
	return f
}
