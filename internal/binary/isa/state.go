package isa

import "slices"

// Value is what Base held when a State began, plus Off. If Loaded is set, it is the word that was then at that address.
type Value struct {
	Base   Reg
	Loaded bool
	Off    int64
}

var unknown = Value{Base: None}

// IsNumber reports a constant.
func (v Value) IsNumber() bool { return v.Base == Zero }

// Spent reports what a call has left in the link register, which no function saves or returns to.
func (v Value) Spent() bool { return v.Base == spent }

func (v Value) plus(off int64) Value {
	if off != 0 && (v.Loaded || v.Base == None || v.Spent()) {
		return unknown
	}
	v.Off += off
	return v
}

// State is what is known of the registers and the stack after some instructions. A copy is independent.
type State struct {
	p      *Processor
	memory Memory
	Values [len(Registers{})]Value
	// Tested are the two sides of the last comparison.
	Tested [2]Value
	// Lost is set once the code has saved a spent return address: it has run on past a call that never returns.
	Lost   bool
	stores *store
}

type store struct {
	addr, value Value
	before      *store
}

// NewState begins anywhere in a function.
func (p *Processor) NewState(memory Memory) State {
	s := State{p: p, memory: memory, Tested: [2]Value{unknown, unknown}}
	for r := range s.Values {
		s.Values[r].Base = Reg(r)
	}
	return s
}

// Enter says that the state is that at a function's entry, whose address MIPS code has in t9.
func (s *State) Enter(entry uint64) {
	if s.p.Link == mipsRA {
		s.Values[mipsT9] = Value{Base: Here, Off: int64(entry)}
	}
}

// Called says that a call has just returned.
func (s *State) Called() {
	for _, r := range s.p.Arguments {
		s.Values[r] = unknown
	}
	s.set(s.p.Link, Value{Base: spent})
}

// Of is the value of a register, or of what stands for none.
func (s *State) Of(r Reg) Value {
	if int(r) < len(s.Values) {
		return s.Values[r]
	}
	return Value{Base: r}
}

func (s *State) set(r Reg, v Value) {
	if int(r) < len(s.Values) {
		s.Values[r] = v
	}
}

// Run does an instruction's operations. For a call, that leaves the state in which the callee is entered.
func (s *State) Run(in *Inst) {
	for _, op := range in.Ops {
		switch base, by := s.Of(op.Base), s.Of(op.By); {
		case op.Kind == Load:
			s.set(op.Reg, s.load(base.plus(op.Off)))
		case op.Kind == Store:
			if addr := base.plus(op.Off); s.InFrame(addr) {
				s.stores, s.Lost = &store{addr, s.Of(op.Reg), s.stores}, s.Lost || s.Of(op.Reg).Spent()
			}
		case op.Kind == Test:
			s.Tested = [2]Value{base, by}
		case op.Kind == Add && by.IsNumber():
			s.set(op.Reg, base.plus(s.narrow(by.Off)+op.Off))
		case op.Kind == Add && base.IsNumber():
			s.set(op.Reg, by.plus(s.narrow(base.Off)+op.Off))
		case op.Kind == Sub && by.IsNumber():
			s.set(op.Reg, base.plus(-s.narrow(by.Off)))
		case op.Kind == Or && base.IsNumber():
			s.set(op.Reg, Value{Base: Zero, Off: base.Off | op.Off})
		default:
			s.set(op.Reg, unknown)
		}
	}
}

func (s *State) narrow(n int64) int64 { return choose(s.p.Word == 4, int64(int32(n)), n) }

// InFrame reports an address that is counted from the stack pointer or a frame pointer.
func (s *State) InFrame(v Value) bool {
	return !v.Loaded && (v.Base == s.p.SP || slices.Contains(s.p.Frames, v.Base))
}

func (s *State) load(addr Value) Value {
	if addr.Base == Here { // a literal, or on MIPS an address from the offset table
		if n, ok := s.p.Number(s.memory.At(uint64(addr.Off))); ok {
			return Value{Base: choose(s.p.Link == mipsRA, Here, Zero), Off: int64(n)}
		}
	}
	if !s.InFrame(addr) {
		return unknown
	}
	for at := s.stores; at != nil; at = at.before {
		if at.addr == addr {
			return at.value
		}
	}
	addr.Loaded = true
	return addr
}

// IsArgument reports one of the first arguments of the function at whose entry the state began.
func (s *State) IsArgument(v Value) bool {
	if s.p.Arguments == nil {
		return v.Loaded && v.Base == s.p.SP && v.Off > 0
	}
	return !v.Loaded && slices.Contains(s.p.Arguments, v.Base)
}

// FirstArgument is what a call would now pass first.
func (s *State) FirstArgument() Value {
	if s.p.Arguments == nil {
		return s.load(s.Values[s.p.SP])
	}
	return s.Values[s.p.Arguments[0]]
}

// StartsList reports a register that points among the caller's arguments on the stack, as a va_list does.
func (s *State) StartsList(r Reg) bool {
	// Where the return address is pushed, main points at its first argument as it aligns the stack.
	v := s.Of(r)
	return r != s.p.SP && int(r) < len(s.p.Names) && v.Base == s.p.SP && !v.Loaded && v.Off >= choose(s.p.Link == None, 2*int64(s.p.Word), 0)
}

// FirstAccess runs an instruction, and returns its first load or store with the address.
func (s *State) FirstAccess(in *Inst) (addr Value, first Op, accesses bool) {
	for _, op := range in.Ops {
		if !accesses && (op.Kind == Load || op.Kind == Store) {
			addr, first, accesses = s.Of(op.Base).plus(op.Off), op, true
		}
		s.Run(&Inst{Ops: []Op{op}})
	}
	return addr, first, accesses
}

// Access is a load or a store that is about to be made.
type Access struct {
	Op
	Addr, Value uint64
}

// Access works out an instruction's first access, if its address is a register plus a number. The instruction may be nil.
func (p *Processor) Access(in *Inst, r *Registers) (_ Access, known bool) {
	if in == nil {
		return Access{}, false
	}
	state := p.NewState(nothing{})
	addr, op, accesses := state.FirstAccess(in)
	of := func(n Reg) uint64 { return choose(int(n) < len(r), r[min(n, Reg(len(r)-1))], 0) }
	value := of(op.Reg) & (1<<(8*op.Size) - 1)
	return Access{op, p.Wrap(of(addr.Base) + uint64(addr.Off)), value}, accesses && !addr.Loaded && (int(addr.Base) < len(r) || addr.IsNumber())
}

type nothing struct{}

func (nothing) At(uint64) []byte { return nil }

// Literal returns the address of a constant among the code that an instruction has just loaded.
func (s *State) Literal(in *Inst) (addr uint64, loads bool) {
	for _, op := range in.Ops {
		if base := s.Of(op.Base); op.Kind == Load && op.Base == armScratch && base.Base == Here && s.p.Link == armLR {
			return uint64(base.Off + op.Off), true
		}
	}
	return 0, false
}

// Leave returns, as the function that a tail call has just jumped to will.
func (s *State) Leave() {
	if s.p.Link != None {
		s.Values[s.p.PC] = s.Values[s.p.Link]
		return
	}
	s.Values[s.p.PC], s.Values[s.p.SP] = s.load(s.Values[s.p.SP]), s.Values[s.p.SP].plus(int64(s.p.Word))
}

// IsUntouched reports whether the stack pointer and the link register are as they began.
func (s *State) IsUntouched() bool {
	return s.Of(s.p.SP) == Value{Base: s.p.SP} && s.Of(s.p.Link) == Value{Base: s.p.Link}
}

// Saves reports whether the value that a register began with has been stored.
func (s *State) Saves(r Reg) bool {
	for at := s.stores; at != nil; at = at.before {
		if at.value == (Value{Base: r}) {
			return true
		}
	}
	return false
}

// Undo gives the caller's registers in terms of the present ones, for a state that began at a function's entry.
// It fails unless anchor is at a known distance from the stack pointer of then, and the return address is still there.
func (s *State) Undo(anchor Reg) (caller [len(Registers{})]Value, ok bool) {
	p, now := s.p, s.Values[anchor]
	entry := p.NewState(s.memory)
	entry.Values[p.SP] = Value{Base: anchor, Off: -now.Off}
	for at := s.stores; at != nil; at = at.before { // the earliest counts
		if v := at.value; at.addr.Base == p.SP && !v.Loaded && v.Off == 0 && int(v.Base) < len(caller) && v.Base != p.SP {
			entry.Values[v.Base] = Value{Base: anchor, Loaded: true, Off: at.addr.Off - now.Off}
		}
	}
	entry.Leave()
	return entry.Values, now.Base == p.SP && !now.Loaded && (entry.Values[p.PC].Loaded || s.Of(p.Link) == Value{Base: p.Link})
}
