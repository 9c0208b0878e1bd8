package unwind

import (
	"cmp"
	"maps"
	"slices"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/binary/symbols"
)

// Recursion names the runaway recursion on a stack, by a function. Where the stack ends is chance,
// and so is which of a parser's mutually recursive functions an input goes through. So the name
// comes from the code: it is the first of all the functions that can call each other. A cycle
// that only a pointer closes is named by the function that calls through the pointer, except on MIPS, where most calls do.
func Recursion(frames []Frame) (_ symbols.Place, found bool) {
	const recurs = 4 // a function may be on the stack a few times by chance
	if len(frames) == MaxFrames {
		frames = frames[MaxFrames/4:] // the innermost may be those of a recursion that does end
	}
	counts := map[symbols.Place]int{}
	var direct, dispatching, all []symbols.Place
	for _, f := range frames {
		function := f.Place
		function.Addr = cmp.Or(f.Start, f.PC)
		if counts[function]++; counts[function] != recurs || f.InRuntime() {
			continue
		}
		all = append(all, function)
		if f.module == nil {
			continue
		}
		if first, ok := f.module.firstOfCycle(function.Addr + f.set); ok {
			first, _ = f.module.processor.Split(first)
			name, _, _, _ := f.module.functions.At(first)
			direct = append(direct, symbols.Place{Module: f.Module, Addr: first, Start: first, Function: name})
		} else if in := f.call(); in != nil && in.Flow == isa.IndirectCall && f.module.processor.Name != isa.MIPS.Name {
			dispatching = append(dispatching, function)
		}
	}
	for _, functions := range [][]symbols.Place{direct, dispatching, all} {
		if len(functions) > 0 {
			return slices.MinFunc(functions, func(a, b symbols.Place) int {
				return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Module, b.Module))
			}), true
		}
	}
	return symbols.Place{}, false
}

// callGraph is as much of a module's as has been asked for.
type callGraph struct {
	// slots has the module's own functions that it calls through its offset table.
	slots map[uint64]uint64
	// callees has, for each function, those that it calls (true) or only jumps to (false).
	callees map[uint64]map[uint64]bool
}

// firstOfCycle returns the lowest of the functions that start leads to, and that call one which leads back.
func (m *Module) firstOfCycle(start uint64) (first uint64, recurs bool) {
	callers := map[uint64][]uint64{}
	visit(start, func(function uint64) []uint64 {
		callees := slices.Collect(maps.Keys(m.calleesOf(function)))
		for _, callee := range callees {
			callers[callee] = append(callers[callee], function)
		}
		return callees
	})
	visit(start, func(function uint64) []uint64 {
		for _, caller := range callers[function] {
			if m.calleesOf(caller)[function] && (!recurs || caller < first) {
				first, recurs = caller, true
			}
		}
		return callers[function]
	})
	return first, recurs
}

// visit calls next once for start, and for all that it leads to.
func visit(start uint64, next func(uint64) []uint64) {
	seen := map[uint64]bool{}
	for todo := []uint64{start}; len(todo) > 0; todo = todo[1:] {
		if !seen[todo[0]] {
			seen[todo[0]] = true
			todo = append(todo, next(todo[0])...)
		}
	}
}

func (m *Module) calleesOf(function uint64) map[uint64]bool {
	if m.calls == nil {
		m.calls = &callGraph{m.ownSlots(), map[uint64]map[uint64]bool{}}
	}
	callees, known := m.calls.callees[function]
	if known {
		return callees
	}
	callees = map[uint64]bool{}
	for addr, end := function, m.endOf(function); addr < end; {
		in := m.decode(addr)
		if in == nil {
			break
		}
		if to := m.destination(in); to != 0 && (in.Flow.Calls() || to-function >= end-function) {
			callees[to] = callees[to] || in.Flow.Calls()
		}
		addr = in.End()
	}
	m.calls.callees[function] = callees
	return callees
}

// endOf returns 0 unless a function is known to start at an address.
func (m *Module) endOf(pointer uint64) uint64 {
	function, _ := m.processor.Split(pointer)
	if _, start, end, ok := m.functions.At(function); ok && start == function {
		return end
	}
	if fde := m.fdes.Find(function); fde != nil && fde.Start == function {
		return fde.End
	}
	return 0
}

// destination is where in the module an instruction leads, or 0.
func (m *Module) destination(in *isa.Inst) uint64 {
	if in.Target != 0 {
		in = cmp.Or(m.stubAt(in.Target), in)
	}
	return cmp.Or(in.Target, m.calls.slots[in.Slot])
}

func (m *Module) ownSlots() map[uint64]uint64 {
	defined, slots := map[string]uint64{}, map[uint64]uint64{}
	for _, s := range m.code().Symbols() {
		if s.Name != "" {
			defined[s.Name] = s.Addr
		}
	}
	for _, r := range m.code().Relocations() {
		slots[r.Addr] = cmp.Or(r.Target, defined[r.Symbol])
	}
	return slots
}
