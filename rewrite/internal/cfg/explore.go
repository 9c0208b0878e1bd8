package cfg

import (
	"spotfuzz/internal/binary/x86"
)

// dataReach is how many bytes a memory operand is taken to touch.
const dataReach = 4

// callbackArguments names the C library's functions that take a function, and
// the register that holds it. In a file without unwind tables, nothing else
// proves that such an address is an entry.
var callbackArguments = map[string]x86.Reg{
	"__libc_start_main": x86.RDI, "__cxa_atexit": x86.RDI, "on_exit": x86.RDI, "clone": x86.RDI,
	"signal": x86.RSI, "__sysv_signal": x86.RSI, "pthread_once": x86.RSI, "makecontext": x86.RSI,
	"pthread_create": x86.RDX, "qsort": x86.RCX, "qsort_r": x86.RCX, "bsearch": x86.R8,
}

// exploration is the work in hand while instructions are found.
type exploration struct {
	work       []uint64        // addresses to explore
	guesses    []uint64        // addresses in the text that are taken, and may be code
	afterTraps []uint64        // addresses that a signal handler may resume at
	references []reference     // addresses that may be jump tables
	referenced map[uint64]bool // the same, for finding where a table ends
	switches   []*extent       // functions with an indirect jump, to search for more blocks
	computed   []computedJump  // jumps to a register, still to be evaluated
	unbounded  []uint64        // those with no known cases, in functions of unknown extent
	lookUpAt   []uint64        // those whose cases were found in either way
	switchOf   map[uint64]uint64
	guessed    bool
	// foreignLabels are addresses in one known function that proven code in another takes.
	foreignLabels []uint64
}

// run is what is known of the registers along a straight line of instructions.
type run struct {
	start     uint64
	addresses [16]uint64 // the address that each register was last given
	table     uint64     // the last of them to be indexed
}

func (r *recovery) addTarget(addr uint64) {
	if r.inText(addr) && !r.is(addr, markEntered) {
		r.mark(addr, markEntered)
		r.stubAt(addr)
	}
	r.work = append(r.work, addr)
}

// explore follows control from the addresses in hand, giving blocks these marks.
func (r *recovery) explore(marks uint16) {
	for len(r.work) > 0 {
		addr := r.work[len(r.work)-1]
		r.work = r.work[:len(r.work)-1]
		if r.inText(addr) && !r.is(addr, markStub) {
			r.mark(addr, markLeader)
			if !r.is(addr, markStart) {
				r.follow(addr, marks)
			}
		}
	}
}

// follow decodes from addr until control cannot fall through.
func (r *recovery) follow(addr uint64, marks uint16) {
	e, code := r.extentAt(addr), r.Image.At(addr)
	line := run{start: addr}
	var in x86.Inst
	for r.inText(addr) && in.Decode(code, addr) {
		r.mark(addr, markStart|marks)
		r.markRange(addr, in.End(), markCode)
		r.noteOperands(&in, &line, marks)
		flow := in.Flow()
		if flow != x86.Next {
			r.noteTransfer(&in, flow, &line, e, marks)
		}
		addr, code = in.End(), code[in.Len:]
		atEnd := e != nil && addr >= e.End
		switch {
		case !flow.Continues(), flow.Calls() && atEnd, r.is(addr, markStub):
			return
		case atEnd, r.is(addr, markStart):
			r.addTarget(addr)
			return
		case flow != x86.Next:
			r.mark(addr, markLeader)
		}
	}
}

func (r *recovery) noteOperands(in *x86.Inst, line *run, marks uint16) {
	fixed := !r.Image.PositionIndependent()
	var address uint64
	switch {
	case in.RIPRelative() && in.IsLEA():
		address = in.RIPTarget()
		r.addReference(in.Addr, address, 0)
		if marks&markProven != 0 && r.inText(address) && r.extentAt(address) != r.extentAt(in.Addr) {
			r.foreignLabels = append(r.foreignLabels, address)
		}
	case in.RIPRelative():
		r.noteData(in.RIPTarget(), marks)
	case in.RM.Memory && in.RM.Index != x86.NoReg && in.RM.Base < x86.RIP && in.RM.Disp == 0:
		line.table = line.addresses[in.RM.Base]
	case in.RM.Memory && fixed && in.RM.Base == x86.NoReg && in.RM.Index == x86.NoReg && !in.IsLEA():
		r.noteData(uint64(in.RM.Disp), marks)
	case in.RM.Memory && fixed && in.RM.Base == x86.NoReg && in.RM.Scale == 3:
		line.table = uint64(in.RM.Disp)
		r.addReference(in.Addr, line.table, 0)
	}
	if fixed && (in.Is(0xb8|in.Op&7) || in.Is(0xc7) || in.Is(0x68)) { // mov and push
		address = uint64(in.Imm)
	}
	if _, replaced, ok := in.Move(); ok && replaced != x86.NoReg {
		line.addresses[replaced] = address
	}
	r.addGuess(address)
}

func (r *recovery) noteData(addr uint64, marks uint16) {
	if marks&markProven != 0 {
		r.markRange(addr, addr+dataReach, markData)
	}
}

func (r *recovery) addGuess(addr uint64) {
	if r.inText(addr) && !r.is(addr, markTaken) {
		r.mark(addr, markTaken)
		r.guesses = append(r.guesses, addr)
	}
}

func (r *recovery) noteTransfer(in *x86.Inst, flow x86.Flow, line *run, e *extent, marks uint16) {
	switch {
	case flow == x86.Call:
		r.mark(in.Target(), markCalled|markFunction)
	case flow.Conditional():
		r.mark(in.Target(), markBranched)
	case flow == x86.Stop:
		r.afterTraps = append(r.afterTraps, in.End())
	}
	if flow.Direct() {
		r.addTarget(in.Target())
	}
	imp, imported := r.Import(in)
	if reg, ok := callbackArguments[imp.Name]; ok && marks&markProven != 0 {
		r.addEntry(line.addresses[reg])
	}
	if flow == x86.IndirectJump && !imported {
		r.addSwitch(in.Addr, line.table, e)
		if !in.RM.Memory {
			r.computed = append(r.computed, computedJump{line.start, in.Addr})
		}
	}
	if flow.Calls() {
		r.mark(in.End(), markEntered)
		*line = run{start: in.End()}
	}
}

// exploreGuesses explores from addresses that are probably code: jump tables'
// entries, addresses that code or data takes, and what follows a trap.
func (r *recovery) exploreGuesses() {
	r.exploreTables()
	r.exploreComputed()
	for _, target := range r.eachPointer {
		r.addGuess(target)
	}
	for len(r.guesses)+len(r.afterTraps)+len(r.switches)+len(r.computed)+len(r.unbounded) > 0 {
		guesses, afterTraps := r.guesses, r.afterTraps
		r.guesses, r.afterTraps = nil, nil
		for _, addr := range guesses {
			r.tryGuess(addr)
		}
		for _, addr := range afterTraps {
			var in x86.Inst
			if e := r.extentAt(addr - 1); e != nil && e.Has(addr) && r.decode(&in, addr) && !in.IsPadding() {
				r.addTarget(addr)
			}
		}
		r.explore(0)
		r.exploreTables()
		r.exploreComputed()
		r.exploreOrphans()
		r.exploreAfterJumps()
	}
}

func (r *recovery) tryGuess(addr uint64) {
	if r.is(addr, markEntry|markStub) {
		return
	}
	switch e := r.extentAt(addr); {
	case e != nil:
		if e.switches && r.onBoundary(e, addr) {
			r.addLookUp(addr)
		}
	case r.is(addr, markStart) || !r.is(addr, markCode) && r.plausible(addr):
		r.mark(addr, markFunction)
		r.addLookUp(addr)
		r.guessed = true
	}
	r.explore(0)
}

func (r *recovery) addLookUp(addr uint64) {
	r.mark(addr, markLookUp)
	r.addTarget(addr)
}

// plausible reports whether addr starts a straight line of sensible instructions.
func (r *recovery) plausible(addr uint64) bool {
	const enough = 64 // instructions; data rarely passes for a tenth as many
	var in x86.Inst
	for range enough {
		if !r.decode(&in, addr) || in.Implausible() || in.Flow().Direct() && !r.inText(in.Target()) {
			return false
		}
		// A table just before a function often decodes into it, and its entry could then not be patched.
		if r.any(addr+1, in.End(), markEntry) {
			return false
		}
		if flow := in.Flow(); !flow.Continues() || flow.Calls() {
			break
		}
		addr = in.End()
	}
	return true
}
