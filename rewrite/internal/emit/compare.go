package emit

import (
	"regexp"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// maxCases bounds the cases that one switch logs. Larger ones are nearly always
// on a single byte, which mutation finds unaided.
const maxCases = 64

// comparingImport matches the names of library functions that may compare their arguments, or look one up among the variables.
var comparingImport = regexp.MustCompile(`(?i)cmp|compare|equal|str(case)?str|memmem|find|prefix|suffix|coll|getenv`)

// comparer makes the comparison build.
type comparer struct {
	unchanged
	// biased was last set to some value plus bias, as before a switch.
	biased x86.RegSet
	bias   int64
}

func (c *comparer) startBlock(*writer, int32) { *c = comparer{} }

func (c *comparer) instruction(w *writer, b *cfg.Block, code []byte) {
	in := &w.in
	a, ok := in.Arithmetic()
	logged := ok && w.worthLogging(b, a)
	switch {
	case logged && (a.Op == x86.Cmp || a.Op == x86.Test):
		// Logging afterwards leaves any fault to the program's own instruction.
		w.copy(in, code)
		w.standFor(in.Addr, 0)
		w.logOperands(a)
		if a.Op == x86.Cmp && a.Immediate && !a.A.Memory && w.guardsSwitch(b) {
			c.logCases(w, a)
		}
	case logged && !a.A.Memory && (!w.f.Go || !a.B.Memory):
		w.standFor(in.Addr, 0)
		w.logOperands(a)
		w.copy(in, code)
	default:
		w.logVectors(b, code)
		w.copy(in, code)
	}
	switch {
	case in.IsLEA() && in.RM.Base < x86.RIP && in.RM.Index == x86.NoReg:
		*c = comparer{biased: 1 << in.Reg, bias: int64(in.RM.Disp)}
	case ok && a.Immediate && !a.A.Memory && a.Op == x86.Add:
		*c = comparer{biased: 1 << a.A.Base, bias: in.Imm}
	case ok && a.Immediate && !a.A.Memory && a.Op == x86.Sub:
		*c = comparer{biased: 1 << a.A.Base, bias: -in.Imm}
	}
}

func (w *writer) worthLogging(b *cfg.Block, a x86.Arithmetic) bool {
	stack := func(o x86.Operand) bool { return !o.Memory && o.Base == x86.RSP && (a.Log2Width > 0 || !o.HighByte) }
	if stack(a.A) || !a.Immediate && (stack(a.B) || a.A == a.B) {
		return false
	}
	// Compilers also compare with sub, and with xor for an inlined memcmp. The result may choose a value and not a branch.
	return a.Op == x86.Cmp || a.Op == x86.Test || (a.Op == x86.Sub || a.Op == x86.Xor) && (b.Flow == x86.Branch || w.blockHas(b, (*x86.Inst).IsChoice))
}

// site numbers a comparison by its place in the file.
func (w *writer) site() uint32 { return uint32(w.in.Addr - w.Graph.Image.Base()) }

func (w *writer) logOperands(a x86.Arithmetic) {
	kind := abi.CompareValues
	if a.Op == x86.Test {
		kind = abi.CompareMask
	} else if a.Immediate {
		kind = abi.CompareConst
	}
	w.withStack(func() {
		if a.Immediate {
			w.pushConstant(int32(w.in.Imm))
		} else {
			w.pushOperand(a.B, a.Log2Width, 0)
		}
		w.pushOperand(a.A, a.Log2Width, 0)
		w.pushConstant(int32(abi.CompareSite(kind, uint32(a.Log2Width), w.site())))
		w.callRoutine(compare)
	})
}

// pushOperand pushes an operand of w.in plus addend, reading no more than its width.
func (w *writer) pushOperand(o x86.Operand, log2Width uint8, addend int32) {
	w.push(x86.RAX)
	w.push(x86.RAX)
	w.opOn([...]x86.Form{x86.Load8, x86.Load16, x86.Load32, x86.Load64}[log2Width], x86.RAX, &w.in, o)
	if addend != 0 {
		w.op(x86.LEA, x86.RAX, x86.At(x86.RAX, addend))
	}
	w.op(x86.Store64, x86.RAX, x86.At(x86.RSP, 8))
	w.pop(x86.RAX)
}

func (w *writer) guardsSwitch(b *cfg.Block) bool {
	jumps := func(i int32) bool { return i != cfg.None && w.Graph.Blocks[i].Flow == x86.IndirectJump }
	return b.Flow == x86.Branch && w.in.Imm >= 0 && w.in.Imm < maxCases && (jumps(b.Next) || jumps(b.Taken))
}

// logCases logs a switch's value against each case, both as the source wrote them.
func (c *comparer) logCases(w *writer, bound x86.Arithmetic) {
	first := int32(0)
	if c.biased.Has(bound.A.Base) {
		first = int32(-c.bias)
	}
	w.withStack(func() {
		for i := range int32(w.in.Imm) + 1 {
			w.pushConstant(first + i)
			w.pushOperand(bound.A, bound.Log2Width, first)
			// Counting down from the top keeps these numbers apart from the instructions'.
			w.pushConstant(int32(abi.CompareSite(abi.CompareConst, uint32(bound.Log2Width), ^(w.site()*maxCases/16 + uint32(i)))))
			w.callRoutine(compare)
			w.reserve(-24)
		}
	})
}

// beforeTransfer logs the arguments of a call or tail call that may compare memory.
func (*comparer) beforeTransfer(w *writer, b *cfg.Block) {
	if b.Flow.Conditional() || b.Flow == x86.Return {
		return
	}
	imp, imported := w.Graph.Import(&w.in)
	if imported && (imp.Name == "" || comparingImport.MatchString(imp.Name)) || !imported && b.Flow == x86.Call {
		w.withStack(func() {
			w.pushConstant(int32(abi.CompareSite(abi.CompareCall, 0, w.site())))
			w.callRoutine(compareCall)
		})
	}
}
