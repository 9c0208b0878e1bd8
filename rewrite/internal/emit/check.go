package emit

import (
	"spotfuzz/internal/binary/ehframe"
	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
	"spotfuzz/rewrite/internal/checks"
)

// checker makes the checked build: the fast build's counters, and a look at the
// shadow before each access.
type checker struct {
	counter
	traits  traits
	insts   []x86.Inst // of the block
	pending []check    // those of the block that are still to be written, in order
	stubs   []checkStub
	// usesSecret is set if the block reads the stack protector's secret.
	usesSecret bool
}

// traits is what holds for a whole function.
type traits struct {
	// scans is set if it searches strings a word or a vector at a time.
	scans bool
	// canary is the slot of its stack protector, once the instruction that fills it has been seen.
	canary      x86.Operand
	fillsCanary uint64
	landingPads map[uint64]bool
}

func (c *checker) startFunction(w *writer) {
	c.traits, c.stubs = traits{}, c.stubs[:0]
	w.frame.Rows = w.frame.Rows[:0]
	if w.f.FDE != nil {
		_ = w.frame.Evaluate(w.f.FDE) // functions for which it fails are not moved
	}
	if w.f.LSDA != nil {
		c.traits.landingPads = map[uint64]bool{}
		for _, site := range w.f.LSDA.Sites {
			c.traits.landingPads[site.LandingPad] = true
		}
	}
	var in x86.Inst
	for i := w.f.First; i < w.f.Last && !c.traits.scans; i++ {
		for range w.Graph.Walk(&w.Graph.Blocks[i], &in) {
			// The constants are those by which a zero byte is found in a word.
			magic := uint32(in.Imm) == 0x80808080 || uint32(in.Imm) == 0x7efefeff || uint32(in.Imm) == 0x7f7f7f7f
			c.traits.scans = c.traits.scans || magic || in.FindsBytes()
		}
	}
}

func (c *checker) startBlock(w *writer, i int32) {
	b := &w.Graph.Blocks[i]
	if i == w.f.First {
		c.startFunction(w)
	}
	if w.f.Go { // its stacks are too small, and its heap is its own
		return
	}
	if w.Checks.Early[b.Addr] {
		w.callRoutine(checkAttach)
	}
	if hook, ok := w.Checks.Hooks[b.Addr]; ok {
		w.applyAtCall(hook, b.Addr)
		w.bytes(0x75, 1, 0xc3) // jne over a ret
	}
	if c.traits.landingPads[b.Addr] {
		w.applyInline(abi.RuleLanded, b.Addr)
	}
	c.insts = c.insts[:0]
	for range w.Graph.Walk(b, &w.in) {
		c.insts = append(c.insts, w.in)
	}
	c.findCanary(w)
	c.planChecks(w, b)
}

func (c *checker) instruction(w *writer, b *cfg.Block, code []byte) {
	in := &w.in
	if w.f.Go {
		w.copy(in, code)
		return
	}
	c.writeChecks(w)
	if rule := stringRule(in); rule != 0 {
		w.applyInline(rule, in.Addr)
	}
	if _, replaced, _ := in.Move(); replaced == x86.RSP && !in.IsLEA() && b.Flow == x86.IndirectJump {
		w.applyInline(abi.RuleLongjmp, in.Addr) // where it has no name
	}
	if c.readsCanary(w, in) {
		w.markSlot(in.RM, 0)
	}
	w.copy(in, code)
	if in.Addr == c.traits.fillsCanary {
		w.markSlot(in.RM, w.canaryTag())
	}
}

func stringRule(in *x86.Inst) abi.Rule {
	op, log2Width, ok := in.StringOp()
	if !ok || in.APX || in.Prefix&(x86.FS|x86.GS|x86.AddrSize) != 0 {
		return 0
	}
	rule := map[x86.StringOp]abi.Rule{x86.Movs: abi.RuleMovs, x86.Cmps: abi.RuleCmps, x86.Stos: abi.RuleStos, x86.Lods: abi.RuleLods, x86.Scas: abi.RuleScas}[op]
	if in.Prefix&x86.RepNE != 0 {
		rule |= abi.RuleRepNE
	} else if in.Prefix&x86.Rep != 0 {
		rule |= abi.RuleRep
	}
	return rule | abi.Rule(log2Width)<<abi.RuleUnitShift
}

func (c *checker) beforeTransfer(w *writer, b *cfg.Block) {
	c.writeChecks(w)
	if b.Flow.Conditional() || b.Flow == x86.Return || w.local(b.Taken) {
		return
	}
	if rule := w.Checks.CallRule(&w.in); rule != 0 {
		if !b.Flow.Calls() {
			rule |= abi.RuleTail
		}
		w.applyAtCall(rule, w.in.End()-1)
		if rule&abi.RuleTail != 0 && checks.Fills(rule) && !checks.HasStackArguments(rule) {
			w.returnHere(rule)
		}
	}
}

// returnHere makes a call of the tail jump that is written next, so that what its function fills can be judged.
func (w *writer) returnHere(rule abi.Rule) {
	const alignment = 8
	tail := w.newLabel()
	w.reserve(alignment)
	w.jump(jumpCall, tail)
	w.reserve(-alignment)
	w.applyAtCall(rule|abi.RuleAfter, w.in.End()-1)
	w.bytes(0xc3) // ret
	w.place(tail)
	w.standFor(w.in.Addr, alignment+8)
}

func (c *checker) afterCall(w *writer) {
	if rule := w.Checks.CallRule(&w.in); checks.Fills(rule) {
		w.applyAtCall(rule|abi.RuleAfter, w.in.End()-1)
	}
}

// applyAtCall applies a rule where the flags and the red zone are dead. A report names origin.
func (w *writer) applyAtCall(rule abi.Rule, origin uint64) {
	w.standFor(origin, 0)
	w.pushConstant(int32(rule))
	w.callRoutine(checkCall)
	w.noteReturn(origin)
	w.standFor(origin, 0)
}

// applyInline applies a rule anywhere.
func (w *writer) applyInline(rule abi.Rule, origin uint64) {
	w.standFor(origin, 0)
	w.belowStack(func() {
		w.pushConstant(int32(rule))
		w.callRoutine(checkInline)
		w.noteReturn(origin)
	})
}

// belowStack is withStack for a routine that undoes the pushes and the step over the red zone itself.
func (w *writer) belowStack(write func()) {
	const undone = 128
	before, depth := w.pushed, max(undone, w.stackDepth())
	w.reserve(depth)
	write()
	w.standFor(w.origin, before+depth-undone)
	w.reserve(undone - depth)
}

// inFrame reports whether an operand is a fixed place in the function's own frame.
func (w *writer) inFrame(in *x86.Inst) bool {
	if !in.RM.Memory || in.RM.Index != x86.NoReg || in.RM.Prefix != 0 || in.APX {
		return false
	}
	if in.RM.Base != x86.RBP || len(w.frame.Rows) == 0 {
		return in.RM.Base == x86.RSP
	}
	cfa := w.frame.Rows[w.frame.RowIndex(in.Addr)].CFA
	return !cfa.IsExpression && cfa.Reg == ehframe.RegRBP
}
