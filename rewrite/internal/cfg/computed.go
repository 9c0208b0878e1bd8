package cfg

import (
	"encoding/binary"

	"spotfuzz/internal/binary/x86"
)

// Compilers make two forms of jump table, which tables.go reads. Hand-written
// code has many more: offsets of any width, added or subtracted, scaled, counted
// from a label or from the entry itself, or no table but cases of equal size.
// All are sums, so the code before the jump is evaluated to find the sum.

// maxComputedCases is the most values that a byte of input selects.
const maxComputedCases = 256

// sum is the value constant + index*i + entry*table[i], for the jump's unknown index i.
type sum struct {
	constant, index, entry int64
	table                  table
}

// unknown is taken to be the index. A wrong guess only leads to cases that are never jumped to.
var unknown = sum{index: 1}

// table is an array of integers in the file.
type table struct {
	addr, stride uint64
	log2Width    uint8
	signed       bool
}

func (s sum) times(k int64) sum { return sum{s.constant * k, s.index * k, s.entry * k, s.table} }

func (s sum) plus(t sum) sum {
	if s.entry == 0 {
		s.table = t.table
	}
	return sum{s.constant + t.constant, s.index + t.index, s.entry + t.entry, s.table}
}

// evaluator follows the registers along a straight line of instructions.
type evaluator struct {
	registers [x86.RIP]sum
	// cases is how many values the last comparison or mask leaves the index.
	cases int64
}

func (v *evaluator) address(in *x86.Inst) sum {
	if in.RIPRelative() {
		return sum{constant: int64(in.RIPTarget())}
	}
	s := sum{constant: int64(in.RM.Disp)}
	if in.RM.Base != x86.NoReg {
		s = s.plus(v.registers[in.RM.Base])
	}
	if in.RM.Index != x86.NoReg {
		s = s.plus(v.registers[in.RM.Index].times(1 << in.RM.Scale))
	}
	return s
}

func (v *evaluator) read(in *x86.Inst, o x86.Operand, log2Width uint8, signed bool) sum {
	if !o.Memory {
		s := v.registers[o.Base]
		if signed && log2Width == s.table.log2Width {
			s.table.signed = true
		}
		return s
	}
	at := v.address(in)
	if at.constant <= 0 || at.index <= 0 || at.entry != 0 {
		return unknown
	}
	return sum{entry: 1, table: table{uint64(at.constant), uint64(at.index), log2Width, signed}}
}

func (v *evaluator) step(in *x86.Inst) {
	a, computes := in.Arithmetic()
	register := in.HasModRM && !in.RM.Memory
	switch {
	case in.APX:
	case computes:
		v.compute(in, a)
	case in.IsLEA():
		v.registers[in.Reg] = v.address(in)
	case in.Is(0x8b):
		v.registers[in.Reg] = v.read(in, in.RM, in.Log2Width(), false)
	case in.Is(0x63): // movsxd
		v.registers[in.Reg] = v.read(in, in.RM, 2, true)
	case in.Is0F(0xb6), in.Is0F(0xb7), in.Is0F(0xbe), in.Is0F(0xbf): // movzx, movsx
		v.registers[in.Reg] = v.read(in, in.RM, in.Op&1, in.Op&8 != 0)
	case in.Is(0x98): // cwde, cdqe
		v.registers[x86.RAX] = v.read(in, x86.Register(x86.RAX), in.Log2Width()-1, true)
	case in.Is(0x89) && register:
		v.registers[in.RM.Base] = v.registers[in.Reg]
	case in.Is(0xb8 | in.Op&7):
		v.registers[in.Reg] = sum{constant: in.Imm}
	case in.Is(0xc7) && register:
		v.registers[in.RM.Base] = sum{constant: in.Imm}
	case in.Is(0x58 | in.Op&7): // pop
		v.registers[in.Reg] = unknown
	case in.Is(0x69), in.Is(0x6b): // imul
		v.registers[in.Reg] = v.read(in, in.RM, in.Log2Width(), true).times(in.Imm)
	case in.Is(0xc1) && register && in.Ext() == 4: // shl
		v.registers[in.RM.Base] = v.registers[in.RM.Base].times(1 << (in.Imm & 63))
	case in.Is(0xd1) && register && in.Ext() == 4:
		v.registers[in.RM.Base] = v.registers[in.RM.Base].times(2)
	case in.Is(0xf7) && register && in.Ext() == 3: // neg
		v.registers[in.RM.Base] = v.registers[in.RM.Base].times(-1)
	}
}

func (v *evaluator) compute(in *x86.Inst, a x86.Arithmetic) {
	if a.Immediate && (a.Op == x86.Cmp || a.Op == x86.And) && in.Imm > 0 {
		v.cases = min(in.Imm+1, maxComputedCases)
	}
	if a.A.Memory || a.Op == x86.Cmp || a.Op == x86.Test {
		return
	}
	to, operand := &v.registers[a.A.Base], sum{constant: in.Imm}
	if !a.Immediate {
		operand = v.read(in, a.B, a.Log2Width, true)
	}
	switch {
	case a.Op != x86.Add && a.Op != x86.Sub, a.Immediate && *to == unknown:
		*to = unknown
	case a.Op == x86.Add:
		*to = to.plus(operand)
	default:
		*to = to.plus(operand.times(-1))
	}
}

// computedJump is a jump to a register, and the start of the straight line that leads to it.
type computedJump struct{ line, jump uint64 }

// exploreComputed explores the cases of the jumps whose tables are not a compiler's.
func (r *recovery) exploreComputed() {
	for len(r.computed) > 0 {
		c := r.computed[0]
		r.computed = r.computed[1:]
		target, cases := r.evaluate(c)
		usual := target.entry == 1 && target.index == 0 &&
			(target.table.log2Width == 3 && target.constant == 0 || target.table.log2Width == 2 && uint64(target.constant) == target.table.addr)
		switch {
		case usual, target == unknown: // a compiler's table, or a pointer to a function
		case r.exploreCases(c.jump, target, cases):
			r.lookUpAt = append(r.lookUpAt, c.jump)
		case r.extentAt(c.jump) == nil:
			r.unbounded = append(r.unbounded, c.jump)
		}
	}
}

func (r *recovery) evaluate(c computedJump) (target sum, cases int64) {
	v := evaluator{cases: maxComputedCases}
	for i := range v.registers {
		v.registers[i] = unknown
	}
	var in x86.Inst
	for addr := c.line; r.decode(&in, addr) && addr < c.jump; addr = in.End() {
		v.step(&in)
	}
	return v.registers[in.RM.Base], v.cases
}

// exploreCases reports whether target leads to any case.
func (r *recovery) exploreCases(jump uint64, target sum, cases int64) (found bool) {
	// With no table, a step of one byte is no index but an offset that was computed earlier.
	if target.entry == 0 && -2 < target.index && target.index < 2 {
		return false
	}
	for i := range cases {
		addr := uint64(target.constant + target.index*i + target.entry*r.entryOf(target.table, uint64(i)))
		if !r.inText(addr) || !r.isCase(addr, jump) {
			break
		}
		found, r.switchOf[addr] = true, manySwitches
		r.addLookUp(addr)
		r.explore(0)
	}
	return found
}

func (r *recovery) entryOf(t table, i uint64) int64 {
	addr := t.addr + i*t.stride
	if pointer, relocated := r.pointers[addr]; relocated {
		return int64(pointer)
	}
	var raw [8]byte
	copy(raw[:1<<t.log2Width], r.Image.At(addr))
	entry, unused := int64(binary.LittleEndian.Uint64(raw[:])), 64-8<<t.log2Width
	if t.signed {
		return entry << unused >> unused
	}
	return entry
}
