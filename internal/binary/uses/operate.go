package uses

import (
	"regexp"

	"spotfuzz/internal/binary/isa"
)

func (w *flow) get(r isa.Reg) value {
	switch {
	case int(r) < len(w.regs):
		return w.regs[r]
	case r == isa.Zero:
		return value{kind: constant}
	case r == isa.Here:
		return value{kind: address}
	}
	return value{}
}

func (w *flow) set(r isa.Reg, v value) {
	if int(r) >= len(w.regs) {
		return
	}
	if v.moved = v.use != nil; w.Word == 4 && v.kind != address {
		v.n = int64(int32(v.n))
	} else if v.kind == address {
		v.n = int64(w.Wrap(uint64(v.n)))
		if text := w.textAt(v); versionPattern.MatchString(text) {
			w.f.Version, w.f.versionDepth = text, 0
		}
	}
	w.regs[r], w.f.changes = v, w.f.changes|1<<r
	w.noResult = w.noResult && r != w.resultReg
}

func (w *flow) operate(in *isa.Inst) {
	var indexed *value
	var last value
	for i, op := range in.Ops {
		base, by := w.get(op.Base), w.get(op.By)
		if op.Kind == isa.Load || op.Kind == isa.Store {
			if indexed != nil {
				base = *indexed
			} else if i > 0 && in.Ops[i-1].Kind == isa.Load && in.Ops[i-1].Base == op.Base && w.Processor == isa.ARM64 {
				base = last // the first of a pair may have replaced it
			}
			last = base
			w.access(op, base.plus(op.Off))
			continue
		}
		if op.By == isa.None {
			by.kind = someNumber
		}
		switch op.Kind {
		case isa.Add:
			w.set(op.Reg, w.add(base, by).plus(op.Off))
		case isa.Sub:
			w.set(op.Reg, subtract(base, by))
		case isa.Or, isa.Shift, isa.Mix:
			w.set(op.Reg, mix(op, base, by))
		case isa.Either:
			base.note(0)
			by.note(0)
			w.set(op.Reg, base.join(by))
		case isa.Narrow:
			base.note(Short)
		case isa.Compare:
			w.last = op.Off
			compare(base, value{kind: constant, n: op.Off})
		case isa.Test:
			if op.By == isa.None {
				by = value{}
			}
			noteRange(base, by)
			noteRange(by, base)
			compare(base, by)
			compare(by, base)
		case isa.Index:
			for _, v := range []value{base, by} {
				if v.kind == address {
					w.jumpTable = v.n
				}
			}
			if op.Size > 1 {
				by.note(Counted)
				by = value{kind: someNumber}
			}
			sum := w.add(base, by)
			indexed = &sum
		}
	}
}

func mix(op isa.Op, a, b value) value {
	switch {
	case op.Kind == isa.Or && a.kind == constant:
		return value{kind: constant, n: a.n | op.Off}
	case op.Kind == isa.Shift && a.kind == constant:
		return value{kind: constant, n: a.n << op.Off}
	case op.Kind != isa.Or:
		b.note(Counted)
	}
	a.note(Counted)
	return value{kind: someNumber}
}

func compare(v, with value) {
	switch {
	case v.use == nil:
	case with.kind == constant && with.n == 0 && v.isWhole():
		v.note(Tested)
	case with.kind == constant && v.kind == exact:
		v.note(Counted)
		v.use.Numbers = include(v.use.Numbers, int64(int32(with.n-v.n)))
	case with.kind == constant || with.kind == someNumber:
		v.note(Counted)
	default:
		v.note(0)
	}
}

func isNumber(v value) bool {
	return v.kind == constant || v.kind == someNumber || v.use != nil && v.use.Has(Numeric) && !v.use.Has(Accessed)
}

func isPointer(v value) bool {
	return v.kind == address || v.kind == inFrame || v.use != nil && v.use.Has(Accessed|Fresh|Address|String)
}

func (w *flow) add(a, b value) value {
	a.note(0)
	b.note(0)
	if a.kind == constant {
		a, b = b, a
	}
	if b.kind == constant {
		return a.plus(b.n)
	}
	// The first is to be the one that is likelier a pointer.
	if isNumber(a) && !isNumber(b) || isPointer(b) && !isPointer(a) || !isPointer(a) && !isNumber(b) && isEarlier(b, a) {
		a, b = b, a
	}
	if isArgument(a) && isArgument(b) && a.use != b.use && !isNumber(a) {
		a.use.Length = b.use.position
	}
	if isPointer(a) && !isPointer(b) {
		b.note(Counted)
	}
	switch {
	case a.use == nil && isNumber(a):
		return value{kind: someNumber}
	case a.use == nil:
		return value{}
	case isNumber(b) || isPointer(a):
		return value{kind: max(a.kind, moving), use: a.use}
	}
	return value{kind: summed, use: a.use}
}

func isArgument(v value) bool { return v.use != nil && v.use.position > 0 }

// isEarlier goes by the custom that a pointer comes before its length.
func isEarlier(a, b value) bool {
	return isArgument(a) && (!isArgument(b) || a.use.position < b.use.position)
}

// noteRange is for two values that are compared or subtracted.
func noteRange(start, end value) {
	if isArgument(start) && isArgument(end) && end.isWhole() && end.use.position == start.use.position+1 {
		start.use.End = end.use.position
	}
}

func subtract(a, b value) value {
	noteRange(b, a)
	a.note(0)
	b.note(0)
	switch {
	case b.kind == constant:
		return a.plus(-b.n)
	case isNumber(a):
		b.note(Counted)
	case a.use != nil && isNumber(b):
		return value{kind: max(a.kind, moving), use: a.use}
	case a.kind == inFrame:
		return value{}
	}
	return value{kind: someNumber}
}

func (w *flow) access(op isa.Op, at value) {
	size := int64(op.Size)
	if op.Kind == isa.Load {
		w.set(op.Reg, w.read(at, size))
		return
	}
	v := w.get(op.Reg)
	w.refer(v)
	if at.kind == inFrame {
		if w.put(at.n, v); isArgument(v) && (op.Off >= 0 || op.Base != w.SP) && w.Processor != isa.ARM { // not pushed, as padding may be
			v.use.spilled = true
		}
		return
	}
	if v.note(0); v.isWhole() {
		v.note(Kept)
	}
	if field := touch(at, size, Written, Filled); field != nil {
		field.Facts |= Set
		w.links = append(w.links, link{field, v})
		if v.isWhole() {
			v.use.keptAt = at.n
		}
		if v.kind == address {
			w.stored[at.n] = include(w.stored[at.n], uint64(v.n))
			at.noteClue(Clue{Addr: uint64(v.n), IsTable: true})
		}
	}
}

func (w *flow) read(at value, size int64) value {
	short := size != 0 && size < int64(w.Word)
	switch at.kind {
	case address:
		return w.load(uint64(at.n))
	case inFrame:
		v := w.fromFrame(at.n)
		if short && w.Word == 8 {
			v.note(Short)
		}
		return v
	}
	fixed, varying := ReadWide, ReadWide
	if size == 1 {
		fixed, varying = ReadByte, Scanned
	}
	field := touch(at, size, fixed, varying)
	switch {
	case field == nil && short:
		return value{kind: someNumber}
	case field == nil:
		return value{}
	case short:
		field.Facts |= Short
	}
	field.get()
	return value{kind: exact, use: field}
}

// fromFrame returns what is on the stack at an offset, which may be an argument of this function.
func (w *flow) fromFrame(offset int64) value {
	if i := w.find(offset); i >= 0 {
		return w.slots[i].value
	}
	word := int64(w.Word)
	if n := offset - w.stack - w.pushed; n >= 0 && n/word < int64(MaxArgs-len(w.args)) {
		arg := w.f.Args[len(w.args)+int(n/word)]
		arg.Facts |= Used
		return value{kind: exact, use: arg}
	}
	return value{}
}

// touch notes an access, and returns the field if it is one that is followed.
func touch(at value, size int64, fixed, varying Facts) *Use {
	const maxDepth = 2 // for a call through a table of methods
	switch {
	case at.use == nil:
		return nil
	case at.kind == summed:
		at.note(Summed)
		return nil
	case at.kind == moving:
		at.note(varying)
		return nil
	case at.n >= maxOffset || at.n < -maxOffset: // the constant is a table's address
		at.note(Counted)
		return nil
	}
	at.note(fixed)
	at.use.Extent = max(at.use.Extent, at.n+max(size, 1))
	if at.use.depth() >= maxDepth {
		return nil
	}
	field := at.use.field(at.n)
	field.Size = max(field.Size, size)
	return field
}

var versionPattern = regexp.MustCompile(`^\d+\.\d+(\.\d+)+[-\w]*$`)

// refer notes an address that is stored or passed on.
func (w *flow) refer(v value) {
	if v.kind == address && w.isCode(uint64(v.n)) {
		w.f.leadsTo = append(w.f.leadsTo, uint64(v.n))
	}
}
