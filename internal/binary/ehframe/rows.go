package ehframe

import (
	"errors"
	"fmt"
	"sort"
)

// DWARF's numbers for registers.
const (
	RegRBP = 6
	RegRSP = 7
	RegRIP = 16
	// Registers counts the general registers, the return address and xmm0 to xmm15.
	Registers = 33
)

// maxRemembered bounds the nesting of remember_state; compilers use one level.
const maxRemembered = 64

// RuleKind says how to find a register's value in the caller.
type RuleKind uint8

// The kinds of rule.
const (
	Unchanged    RuleKind = iota
	Undefined             // it is lost; for the return address, the stack ends
	AtOffset              // saved at CFA+Value
	IsOffset              // it is CFA+Value
	InRegister            // saved in register Value
	AtExpression          // saved where expression Value says
	IsExpression          // it is expression Value's result
)

// Rule says how to find one register.
type Rule struct {
	Kind  RuleKind
	Value int32
}

// CFA says how to find the caller's stack pointer: by expression Offset if
// IsExpression is set, else as Reg+Offset.
type CFA struct {
	IsExpression bool
	Reg          uint8
	Offset       int32
}

// Row holds the rules from Addr up to the next row's.
type Row struct {
	Addr     uint64
	CFA      CFA
	ArgsSize uint32
	Rules    [Registers]Rule
}

// Frame is an evaluated FDE. Its memory is reused by each Evaluate.
type Frame struct {
	Rows []Row
	// Expressions holds the DWARF expressions that rules name by index.
	Expressions [][]byte

	cie        *CIE
	initial    Row
	remembered []Row
}

// RowIndex returns the index of the row in force at pc.
func (f *Frame) RowIndex(pc uint64) int {
	return max(0, sort.Search(len(f.Rows), func(i int) bool { return f.Rows[i].Addr > pc })-1)
}

// Evaluate runs fde's program, replacing f's rows.
func (f *Frame) Evaluate(fde *FDE) error {
	f.Rows = append(f.Rows[:0], Row{Addr: fde.Start})
	f.Expressions, f.remembered, f.cie, f.initial = f.Expressions[:0], f.remembered[:0], fde.CIE, Row{}
	if fde.CIE.ReturnAddress >= Registers {
		return fmt.Errorf("FDE at %#x has its return address in column %d", fde.Addr, fde.CIE.ReturnAddress)
	}
	for _, program := range [][]byte{fde.CIE.program, fde.program} {
		r := reader{format: fde.CIE.format, data: program}
		for len(r.data) > 0 {
			f.step(&r)
		}
		if r.err != nil {
			return fmt.Errorf("FDE at %#x: %w", fde.Addr, r.err)
		}
		f.initial = f.Rows[0]
	}
	return nil
}

// Call frame instructions, DW_CFA_*.
const (
	opNop = iota
	opSetLoc
	opAdvance1
	opAdvance2
	opAdvance4
	opOffsetExtended
	opRestoreExtended
	opUndefined
	opSameValue
	opRegister
	opRememberState
	opRestoreState
	opDefCFA
	opDefCFARegister
	opDefCFAOffset
	opDefCFAExpression
	opExpression
	opOffsetExtendedSigned
	opDefCFASigned
	opDefCFAOffsetSigned
	opValOffset
	opValOffsetSigned
	opValExpression
	opNegateSigning = 0x2d // AArch64's; a signature is always stripped
	opArgsSize      = 0x2e
	// These three hold their first operand in the low six bits.
	opAdvance = 0x40
	opOffset  = 0x80
	opRestore = 0xc0
)

func (f *Frame) step(r *reader) {
	row := &f.Rows[len(f.Rows)-1]
	op, low := r.u8(), uint64(0)
	if op >= opAdvance {
		op, low = op&0xc0, uint64(op&0x3f)
	}
	switch op {
	case opNop, opNegateSigning:
	case opAdvance:
		f.advance(low)
	case opAdvance1, opAdvance2, opAdvance4:
		f.advance(r.unsigned(1 << (op - opAdvance1)))
	case opOffset, opRestore:
		f.setRule(r, row, op, low)
	case opOffsetExtended, opRestoreExtended, opUndefined, opSameValue, opRegister,
		opExpression, opOffsetExtendedSigned, opValOffset, opValOffsetSigned, opValExpression:
		f.setRule(r, row, op, r.uleb())
	case opRememberState:
		if len(f.remembered) == maxRemembered {
			r.fail(errors.New("remember_state nests too deeply"))
		}
		f.remembered = append(f.remembered, *row)
	case opRestoreState:
		last := len(f.remembered) - 1
		if last < 0 {
			r.fail(errors.New("restore_state with nothing remembered"))
			return
		}
		row.CFA, row.Rules = f.remembered[last].CFA, f.remembered[last].Rules
		f.remembered = f.remembered[:last]
	case opArgsSize:
		row.ArgsSize = uint32(r.uleb())
	default:
		f.setCFA(r, &row.CFA, op)
	}
}

func (f *Frame) advance(delta uint64) {
	if delta > 0 {
		f.Rows = append(f.Rows, f.Rows[len(f.Rows)-1])
		f.Rows[len(f.Rows)-1].Addr += delta * f.cie.codeAlign
	}
}

func (f *Frame) expression(r *reader) int32 {
	f.Expressions = append(f.Expressions, r.bytes(r.uleb()))
	return int32(len(f.Expressions) - 1)
}

func (f *Frame) setCFA(r *reader, cfa *CFA, op byte) {
	switch op {
	case opDefCFA:
		*cfa = CFA{Reg: uint8(r.uleb()), Offset: int32(r.uleb())}
	case opDefCFASigned:
		*cfa = CFA{Reg: uint8(r.uleb()), Offset: int32(r.sleb() * f.cie.dataAlign)}
	case opDefCFAExpression:
		*cfa = CFA{IsExpression: true, Offset: f.expression(r)}
	case opDefCFARegister, opDefCFAOffset, opDefCFAOffsetSigned:
		if cfa.IsExpression {
			r.fail(errors.New("part of a CFA expression is redefined"))
		}
		switch op {
		case opDefCFARegister:
			cfa.Reg = uint8(r.uleb())
		case opDefCFAOffset:
			cfa.Offset = int32(r.uleb())
		default:
			cfa.Offset = int32(r.sleb() * f.cie.dataAlign)
		}
	default:
		r.fail(fmt.Errorf("unsupported call frame instruction %#x", op))
	}
}

func (f *Frame) setRule(r *reader, row *Row, op byte, reg uint64) {
	rule, initial := new(Rule), Rule{} // other processors number their floating-point registers higher, and nothing needs those
	if reg < Registers {
		rule, initial = &row.Rules[reg], f.initial.Rules[reg]
	} else if f.cie.ReturnAddress == RegRIP {
		r.fail(fmt.Errorf("a rule for register %d", reg))
	}
	switch op {
	case opOffset, opOffsetExtended:
		*rule = Rule{AtOffset, int32(int64(r.uleb()) * f.cie.dataAlign)}
	case opOffsetExtendedSigned:
		*rule = Rule{AtOffset, int32(r.sleb() * f.cie.dataAlign)}
	case opValOffset:
		*rule = Rule{IsOffset, int32(int64(r.uleb()) * f.cie.dataAlign)}
	case opValOffsetSigned:
		*rule = Rule{IsOffset, int32(r.sleb() * f.cie.dataAlign)}
	case opRestore, opRestoreExtended:
		*rule = initial
	case opUndefined:
		*rule = Rule{Kind: Undefined}
	case opSameValue:
		*rule = Rule{}
	case opRegister:
		*rule = Rule{InRegister, int32(r.uleb())}
	case opExpression:
		*rule = Rule{AtExpression, f.expression(r)}
	case opValExpression:
		*rule = Rule{IsExpression, f.expression(r)}
	}
}
