package triage

import (
	"fmt"
	"math"
	"regexp"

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
	return decodeBytes(task.Read(pc, x86.MaxLen), pc)
}

func decodeBytes(code []byte, pc uint64) instruction {
	var in instruction
	if in.Decode(code, pc) {
		in.code = code[:in.Len]
		in.named, _ = x86asm.Decode(in.code, 64) // an unknown one has no Op
	}
	return in
}

// stored is the value that a plain store writes, or nil.
func (in *instruction) stored(r *tracer.Registers) *Address {
	var value uint64
	switch {
	case !in.RM.Memory || in.APX:
		return nil
	case in.Is(0xc6), in.Is(0xc7):
		value = uint64(in.Imm)
	case in.Is(0x88) && in.RM.HighByte && in.Reg >= x86.RSP:
		value = registerValues(r)[in.Reg&3] >> 8
	case in.Is(0x88), in.Is(0x89):
		value = registerValues(r)[in.Reg]
	default:
		return nil
	}
	return new(Address(value & (math.MaxUint64 >> (64 - 8*in.Access().Width))))
}

// text disassembles the instruction as if it lay at addr.
func (in *instruction) text(addr uint64) string {
	if in.named.Op == 0 || in.named.Len != len(in.code) || in.EVEX {
		return in.bytesAndAccess()
	}
	text := x86asm.IntelSyntax(in.named, addr, nil)
	// x86asm leaves out an absolute address of 0, and cuts one of 64 bits short.
	if in.absolute() || in.RM.Memory && in.RM.Base == x86.NoReg && in.RM.Index == x86.NoReg {
		address, _ := in.operand(new(tracer.Registers))
		text = bracketed.ReplaceAllLiteralString(text, fmt.Sprintf("[%#x]", address))
	}
	return text
}

var bracketed = regexp.MustCompile(`\[.*\]`)

// bytesAndAccess describes an instruction that x86asm cannot name.
func (in *instruction) bytesAndAccess() string {
	text, a := fmt.Sprintf("% x", in.code), in.Access()
	if a.Width == 0 || in.RM.Base >= x86.RIP || in.RM.Index != x86.NoReg || in.APX {
		return text
	}
	verb := "reads"
	if a.Writes {
		verb = "writes"
	}
	return fmt.Sprintf("%s (%s %d bytes at [%s%+#x])", text, verb, a.Width, registerNames[in.RM.Base], in.RM.Disp)
}

// absolute reports whether the instruction is a mov with a 64-bit address.
func (in *instruction) absolute() bool { return in.Is(0xa0 | in.Op&3) }

// operand is where the explicit memory operand starts.
func (in *instruction) operand(r *tracer.Registers) (addr uint64, ok bool) {
	if in.absolute() {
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
	if in.Prefix&x86.AddrSize != 0 {
		addr = uint64(uint32(addr))
	}
	if in.Prefix&x86.FS != 0 {
		addr += r.Fs_base
	} else if in.Prefix&x86.GS != 0 { // QEMU keeps a guest's base there
		addr += r.Gs_base
	}
	return addr, true
}

// describe gives a crash the access of a memory fault. Its size is left out where it says nothing, as in memcpy.
func (in *instruction) describe(c *Crash, space *unwind.Space, f *fault, sized bool) {
	access, addr := in.access(space, f)
	c.Access, c.Address = access, (*Address)(&addr)
	if operand, explicit := in.operand(&f.host); explicit && access != execute && sized && addr-operand < uint64(in.Access().Width) {
		c.Size, c.Value = uint64(in.Access().Width), in.stored(&f.host)
	}
}

// access works out what a memory fault tried to do, which ptrace does not say.
func (in *instruction) access(space *unwind.Space, f *fault) (kind string, addr uint64) {
	r, addr := &f.host, f.info.Addr
	if !space.Mappings.At(r.Rip).Exec {
		return execute, r.Rip
	}
	operand, explicit := in.operand(r)
	if f.info.Code == codeGeneralProtection {
		addr = operand
	}
	const widest = 64
	flow := in.Flow()
	stringKind, _, stringOp := in.StringOp()
	switch {
	case stringOp:
		if f.info.Code == codeGeneralProtection {
			addr = r.Rdi
			if space.Mappings.At(r.Rdi).Read {
				addr = r.Rsi
			}
		}
		if (stringKind == x86.Movs || stringKind == x86.Stos) && addr-r.Rdi < widest {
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
	case explicit && (addr-operand < widest || in.Access().Partial):
		if in.Access().Writes || in.absolute() && in.Op&2 != 0 {
			return write, addr
		}
	case r.Rsp-addr-1 < widest: // a push or a call
		return write, addr
	}
	return read, addr
}
