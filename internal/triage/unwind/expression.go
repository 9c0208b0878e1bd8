package unwind

import (
	"encoding/binary"

	"spotfuzz/internal/binary/isa"
)

// The DWARF operations that compilers, linkers and OpenSSL's assembly use in unwind tables.
const (
	opDeref      = 0x06
	opAnd        = 0x1a
	opMinus      = 0x1c
	opMul        = 0x1e
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opGe         = 0x2a
	opLit0       = 0x30
	opLit31      = 0x4f
	opBreg0      = 0x70
)

var binaryOps = map[byte]func(a, b uint64) uint64{
	opAnd:   func(a, b uint64) uint64 { return a & b },
	opMinus: func(a, b uint64) uint64 { return a - b },
	opMul:   func(a, b uint64) uint64 { return a * b },
	opPlus:  func(a, b uint64) uint64 { return a + b },
	opShl:   func(a, b uint64) uint64 { return a << b },
	opGe: func(a, b uint64) uint64 {
		if int64(a) >= int64(b) {
			return 1
		}
		return 0
	},
}

// evaluate runs a DWARF expression on an initial stack.
func evaluate(code []byte, stack []uint64, r *isa.Registers, read memory) (uint64, bool) {
	for len(code) > 0 {
		op, top := code[0], len(stack)-1
		code = code[1:]
		operand, size := binary.Uvarint(code)
		switch {
		case op >= opLit0 && op <= opLit31:
			stack = append(stack, uint64(op-opLit0))
		case op >= opBreg0 && int(op-opBreg0) < len(r) && size > 0:
			unused := max(0, 64-7*size) // the offset is signed
			stack, code = append(stack, r[op-opBreg0]+uint64(int64(operand)<<unused>>unused)), code[size:]
		case op == opPlusUconst && top >= 0 && size > 0:
			stack[top], code = stack[top]+operand, code[size:]
		case op == opDeref && top >= 0:
			var ok bool
			if stack[top], ok = read(stack[top]); !ok {
				return 0, false
			}
		case binaryOps[op] != nil && top >= 1:
			stack = append(stack[:top-1], binaryOps[op](stack[top-1], stack[top]))
		default:
			return 0, false
		}
	}
	if len(stack) == 0 {
		return 0, false
	}
	return stack[len(stack)-1], true
}
