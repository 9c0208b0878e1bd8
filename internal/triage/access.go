package triage

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"spotfuzz/internal/binary/x86"
	"spotfuzz/internal/run/tracer"
	"spotfuzz/internal/triage/unwind"
)

// The kinds of access.
const (
	read    = "read"
	write   = "write"
	execute = "execute"
)

// codeGeneralProtection (SI_KERNEL) marks a fault that comes with no address:
// a pointer with stray high bits, or a misaligned vector.
const codeGeneralProtection = 0x80

// instruction is the one that faulted. Our decoder finds the operand of any
// instruction; x86asm names most.
type instruction struct {
	x86.Inst
	named x86asm.Inst
	code  []byte
}

func decode(task tracer.Task, pc uint64) instruction {
	var in instruction
	if code := task.Read(pc, x86.MaxLen); in.Decode(code, pc) {
		in.code = code[:in.Len]
		in.named, _ = x86asm.Decode(in.code, 64) // an unknown one has no Op
	}
	return in
}

// text disassembles the instruction as if it lay at addr.
func (in *instruction) text(addr uint64) string {
	if in.named.Op == 0 {
		return fmt.Sprintf("% x", in.code)
	}
	return x86asm.IntelSyntax(in.named, addr, nil)
}

// operand is where the explicit memory operand starts.
func (in *instruction) operand(r *tracer.Registers) (addr uint64, ok bool) {
	if in.Map == x86.MapBase && in.Op&^3 == 0xa0 { // mov with a 64-bit address
		return uint64(in.Imm), true
	}
	if !in.RM.Memory {
		return 0, false
	}
	if in.RIPRelative() {
		return in.RIPTarget(), true
	}
	values := registerValues(r)
	addr = uint64(in.RM.Disp)
	if in.RM.Base != x86.NoReg {
		addr += values[in.RM.Base]
	}
	if in.RM.Index < x86.RIP {
		addr += values[in.RM.Index] << in.RM.Scale
	}
	if in.Prefix&x86.FS != 0 {
		addr += r.Fs_base
	}
	return addr, true
}

// onlyReading starts the names of instructions that do not write their first operand.
var onlyReading = []string{"CMP", "TEST", "PUSH", "CALL", "JMP", "MUL", "IMUL", "DIV", "IDIV", "FLD", "FILD", "FADD", "FSUB", "FMUL", "FDIV", "FCOM", "LDMXCSR"}

func (in *instruction) writesOperand() bool {
	if _, first := in.named.Args[0].(x86asm.Mem); !first {
		return false
	}
	name := in.named.Op.String()
	return strings.HasPrefix(name, "CMPXCHG") ||
		name != "BT" && !slices.ContainsFunc(onlyReading, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// access works out what a memory fault tried to do, which ptrace does not say.
func (in *instruction) access(space *unwind.Space, f *fault) (kind string, addr uint64) {
	r, addr := &f.registers, f.info.Addr
	if !space.Mappings.At(r.Rip).Exec {
		return execute, r.Rip
	}
	operand, explicit := in.operand(r)
	if f.info.Code == codeGeneralProtection {
		addr = operand
	}
	const widest = 64
	flow, stringOp := in.Flow(), in.Map == x86.MapBase && in.Op >= 0xa4 && in.Op <= 0xaf && !in.Vector
	switch {
	case stringOp:
		if f.info.Code == codeGeneralProtection {
			addr = r.Rdi
			if space.Mappings.At(r.Rdi).Read {
				addr = r.Rsi
			}
		}
		if in.writesOperand() && addr-r.Rdi < widest {
			return write, addr
		}
	case flow == x86.Return && f.info.Code == codeGeneralProtection:
		addr, _ = space.Task.Word(r.Rsp)
		return execute, addr
	case (flow == x86.IndirectCall || flow == x86.IndirectJump) && f.info.Code == codeGeneralProtection:
		if !explicit {
			return execute, registerValues(r)[in.RM.Base]
		}
		if target, ok := space.Task.Word(operand); ok {
			return execute, target
		}
	case explicit && addr-operand < widest:
		if in.writesOperand() {
			return write, addr
		}
	case r.Rsp-addr-1 < widest: // a push or a call
		return write, addr
	}
	return read, addr
}
