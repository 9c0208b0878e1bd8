package x86

// Access is what an instruction does with its memory operand.
type Access struct {
	// Width is in bytes. It is 0 if no memory is touched, as by lea and prefetch,
	// or if the extent is not known.
	Width         int
	Reads, Writes bool
	// Partial is set if the bytes that are touched depend on more than the operand:
	// on a mask, a vector of indices or a bit number.
	Partial bool
}

func load(width int) Access   { return Access{Width: width, Reads: width > 0} }
func store(width int) Access  { return Access{Width: width, Writes: true} }
func modify(width int) Access { return Access{Width: width, Reads: true, Writes: true} }

func (a Access) partial() Access {
	a.Partial = true
	return a
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// Access describes the use of RM. The stack, and the operands of string
// instructions, are not named there; see StringOp.
func (in *Inst) Access() Access {
	switch {
	case !in.RM.Memory:
		return Access{}
	case in.Map == MapBase:
		return in.baseAccess()
	case in.Map == Map0F && !in.Vector:
		if a, ok := in.integerAccess(); ok {
			return a
		}
	}
	return in.vectorAccess()
}

func (in *Inst) operandSize() int { return 1 << in.Log2Width() }

// x87Accesses is indexed by the opcode less 0xd8, and by its extension. A
// negative width is a store.
var x87Accesses = [8][8]int{
	{4, 4, 4, 4, 4, 4, 4, 4}, {4, 0, -4, -4, 28, 2, -28, -2},
	{4, 4, 4, 4, 4, 4, 4, 4}, {4, -4, -4, -4, 0, 10, 0, -10},
	{8, 8, 8, 8, 8, 8, 8, 8}, {8, -8, -8, -8, 108, 0, -108, -2},
	{2, 2, 2, 2, 2, 2, 2, 2}, {2, -2, -2, -2, 10, 8, -10, -8},
}

func (in *Inst) baseAccess() Access {
	op, ext := in.Op, in.Ext()
	width := pick(op&1 == 0, 1, in.operandSize())
	stackWidth := pick(in.operandSize() == 2, 2, 8)
	switch {
	case op < 0x40:
		return pick(op&2 == 0 && ALU(op>>3) != Cmp, modify, load)(width)
	case op&0xf8 == 0xd8:
		width = x87Accesses[op&7][ext]
		return pick(width < 0, store(-width), load(width))
	}
	switch op {
	case 0x63: // movsxd
		return load(min(width, 4))
	case 0x69, 0x6b, 0x84, 0x85, 0x8a, 0x8b: // imul, test, mov
		return load(width)
	case 0x80, 0x81, 0x83:
		return pick(ALU(ext) == Cmp, load, modify)(width)
	case 0x86, 0x87, 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3: // xchg, shifts
		return modify(width)
	case 0x88, 0x89, 0xc6, 0xc7: // mov
		return store(width)
	case 0x8c, 0x8e: // segment registers
		return pick(op == 0x8c, store, load)(2)
	case 0x8f: // pop
		return store(stackWidth)
	case 0xf6, 0xf7: // of these, not and neg write
		return pick(ext == 2 || ext == 3, modify, load)(width)
	case 0xfe, 0xff:
		if ext < 2 { // inc, dec
			return modify(width)
		}
		return load([8]int{2: 8, 4: 8, 6: stackWidth}[ext]) // call, jmp, push
	}
	return Access{}
}

// integerAccess covers the instructions of map 0F that work on general registers.
func (in *Inst) integerAccess() (_ Access, ok bool) {
	size, ext := in.operandSize(), in.Ext()
	switch in.Op & 0xf0 {
	case 0x40: // cmovcc reads whether or not it moves
		return load(size), true
	case 0x90: // setcc
		return store(1), true
	}
	switch in.Op {
	case 0xa3: // bt
		return load(size).partial(), true
	case 0xab, 0xb3, 0xbb: // bts, btr, btc
		return modify(size).partial(), true
	case 0xba: // the same four, with a constant
		return pick(ext == 4, load, modify)(size), true
	case 0xa4, 0xa5, 0xac, 0xad, 0xb1, 0xc1: // shld, shrd, cmpxchg, xadd
		return modify(size), true
	case 0xb0, 0xc0:
		return modify(1), true
	case 0xaf, 0xb8, 0xbc, 0xbd: // imul, popcnt, bsf, bsr
		return load(size), true
	case 0xb6, 0xbe: // movzx, movsx
		return load(1), true
	case 0xb7, 0xbf:
		return load(2), true
	case 0xc7: // cmpxchg8b, cmpxchg16b
		return pick(ext == 1, modify(pick(in.Wide, 16, 8)), Access{}), true
	}
	return Access{}, false
}

// StringOp is a string instruction, by the opcode of its byte form.
type StringOp uint8

// The string instructions. Stos and scas use rdi, lods uses rsi, and the others both.
const (
	Movs StringOp = 0xa4
	Cmps StringOp = 0xa6
	Stos StringOp = 0xaa
	Lods StringOp = 0xac
	Scas StringOp = 0xae
)

// StringOp decodes a string instruction, and gives the size of its elements.
func (in *Inst) StringOp() (op StringOp, log2Width uint8, ok bool) {
	op = StringOp(in.Op &^ 1)
	ok = in.Is(in.Op) && op >= Movs && op <= Scas && op != 0xa8
	return op, pick(in.Op&1 == 0, 0, in.Log2Width()), ok
}
