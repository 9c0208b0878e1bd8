package uses

import (
	"maps"
	"math"
	"slices"

	"spotfuzz/internal/binary/isa"
)

// opaque stands for a function of which nothing is known.
var opaque = &Function{Result: &Use{}, Forwards: true, returns: true, changes: math.MaxUint64}

// maxCallees is how many functions a call through a field may be taken to go to. With more, the offset tells too little.
const maxCallees = 6

// callees returns the functions that a value may point to.
func (w *flow) callees(target value) (all []*Function) {
	var addrs []uint64
	switch u := target.use; {
	case target.kind == address:
		addrs = []uint64{uint64(target.n)}
	case target.kind == imported:
		return []*Function{known(w.filled[uint64(target.n)].Symbol)}
	case !target.isWhole() || u.parent == nil || u.parent.parent == nil:
	case len(w.earlier[u.parent.offset]) < maxConstants: // a table of methods
		for _, table := range w.earlier[u.parent.offset] {
			if method := w.filled[table+uint64(u.offset)].Target; w.isCode(method) && w.isCode(w.filled[table].Target) {
				addrs = include(addrs, method)
			}
		}
	}
	if len(addrs) == 0 || len(addrs) > maxCallees {
		return []*Function{opaque}
	}
	for _, addr := range addrs {
		all, w.f.leadsTo = append(all, w.Function(addr)), append(w.f.leadsTo, addr)
	}
	return all
}

// call applies what is known of a callee, and reports whether that returns. Pushed is what a tail call has on the stack already.
func (w *flow) call(in *isa.Inst, target value, pushed int64) bool {
	if target.isWhole() {
		target.note(Called)
		w.noteGiven(target.use, pushed)
	}
	callees := w.callees(target)
	var args []value
	for _, callee := range callees {
		args = w.passAll(in, callee, pushed, target.isWhole())
	}
	callee := callees[0]
	if len(callees) > 1 {
		callee = opaque
	}
	const near = 4 // calls: a version is checked at once
	if w.f.Version == "" && callee.Version != "" && callee.versionDepth < near && len(callee.Args) > 0 {
		w.f.Version, w.f.versionDepth = callee.Version, callee.versionDepth+1
	}
	result := value{}
	if i := slices.IndexFunc(callee.Args, func(u *Use) bool { return u.Has(Returned) }); i >= 0 && callee.Result != nil && !callee.Result.Has(Fresh) {
		result = w.argument(i, pushed)
	} else if callee.Result != nil {
		result = w.made(in, math.MaxInt64, callee.Result)
		w.storeArguments(result, callee.Result, args)
	}
	for r := range w.regs {
		if w.scratch&callee.changes>>r&1 != 0 {
			w.regs[r] = value{}
		}
	}
	w.f.changes |= callee.changes
	if callee.changes>>w.resultReg&1 != 0 {
		w.set(w.resultReg, result)
		w.noResult = callee.Result == nil
	}
	w.regs[w.SP] = w.regs[w.SP].plus(callee.pops)
	return callee.returns
}

// made returns the value that a call returns, or leaves at an offset of the stack.
func (w *flow) made(in *isa.Inst, offset int64, like *Use) value {
	key := [2]int64{int64(in.Addr), offset}
	if w.results[key] == nil {
		w.results[key] = &Use{Facts: like.Facts & (Fresh | Address | String | Counted | Short), Clues: slices.Clone(like.Clues)}
	}
	return value{kind: exact, use: w.results[key]}
}

// argument returns what a call passes at a position, from 0.
func (w *flow) argument(i int, pushed int64) value {
	if i < len(w.args) {
		return w.regs[w.args[i]]
	}
	if sp := w.regs[w.SP]; sp.kind == inFrame {
		return w.fromFrame(sp.n + pushed + w.stack + int64(i-len(w.args))*int64(w.Word))
	}
	return value{}
}

// passAll takes care with a callee that is only guessed, from a table that may be another kind of object's. A wrapper changes the
// object and leaves the rest alone. Where a later register has been changed too, those beyond it are no sign of more arguments.
func (w *flow) passAll(in *isa.Inst, callee *Function, pushed int64, isGuessed bool) (args []value) {
	args = make([]value, len(callee.Args))
	mayForward := true
	for i := range args {
		v := w.argument(i, pushed)
		isUntouched := i < len(w.args) && isArgument(v) && !v.moved
		if mayForward = mayForward && (!isGuessed || i == 0 || isUntouched); mayForward || !isUntouched {
			args[i] = v
		}
	}
	for i, u := range callee.Args {
		w.refer(args[i])
		if i <= 1 && w.mangled[callee.entry] { // `this` may follow the address for a result
			args[i].noteClue(Clue{Addr: callee.entry, Position: i})
		}
		w.pass(in, args[i], u)
		if u.End > 0 && u.End <= len(args) {
			noteRange(args[i], args[u.End-1])
		}
		if u.Length > 0 && u.Length <= len(args) {
			w.measure(args[i], args[u.Length-1], u)
		}
		if u.given != nil {
			w.passThrough(in, args[i], u.given, args)
		}
	}
	for i, u := range callee.Args {
		w.storeArguments(args[i], u, args)
	}
	for i, u := range callee.extras {
		if u.Has(Used) {
			w.pass(in, w.regs[w.extras[i]], u)
		}
	}
	if callee.compares {
		for i, v := range args[:2] {
			if text := w.textAt(args[1-i]); text != "" && v.isWhole() {
				v.use.Texts = include(v.use.Texts, text)
			}
		}
	}
	if callee.Forwards || callee.Variadic {
		w.passRest(callee)
	}
	return args
}

// passRest is for a callee that may take more. An argument that was put in a register is meant, and one that is still where it came may be anything.
func (w *flow) passRest(callee *Function) {
	for i := len(callee.Args); i < len(w.args); i++ {
		if v := w.regs[w.args[i]]; v.moved {
			v.note(0)
		} else if isArgument(v) && callee.Forwards {
			w.f.Forwards = true
		}
	}
	w.f.Forwards = w.f.Forwards || len(w.args) == 0 && w.regs[w.SP].n == 0 && callee.Forwards
}

// storeArguments does the stores by which a callee puts its arguments into an object, as one that sets up a parser does.
func (w *flow) storeArguments(object value, as *Use, args []value) {
	for _, offset := range slices.Sorted(maps.Keys(as.Fields)) {
		switch position := as.Fields[offset].holds; {
		case position == 0 || position > len(args) || args[position-1].use == nil:
		case object.kind == inFrame:
			w.put(object.n+offset, args[position-1])
		case object.kind == exact && object.use.parent == nil:
			w.links = append(w.links, link{object.use.field(object.n + offset), args[position-1]})
		}
	}
}

// noteGiven notes which of the function's arguments it passes to one that it calls.
func (w *flow) noteGiven(called *Use, pushed int64) {
	const first = 4 // a reader's source is one of these
	if called.position == 0 || called.given != nil || len(w.args) == 0 && w.regs[w.SP].n == 0 {
		return
	}
	called.given = make([]int, first)
	for i := range first {
		if v := w.argument(i, pushed); v.isWhole() && v.use.position <= MaxArgs {
			called.given[i] = v.use.position
		}
	}
}

// passThrough applies a function that is passed to a callee to those of the callee's arguments that it will be given.
func (w *flow) passThrough(in *isa.Inst, function value, given []int, args []value) {
	if function.kind != imported && (function.kind != address || !w.isCode(uint64(function.n))) {
		return
	}
	for i, as := range w.callees(function)[0].Args {
		if i < len(given) && given[i] > 0 && given[i] <= len(args) {
			w.pass(in, args[given[i]-1], as)
		}
	}
}

// measure notes that one value is passed as the length of what another points to.
func (w *flow) measure(pointer, length value, as *Use) {
	switch {
	case isArgument(pointer) && isArgument(length):
		pointer.use.Length = length.use.position
	case pointer.kind == exact && length.kind == constant && length.n < maxOffset && as.Has(Accessed):
		pointer.use.Extent = max(pointer.use.Extent, pointer.n+length.n)
	}
}

type passing struct {
	value
	as *Use
}

// pass notes that a value is used as a callee uses its argument.
func (w *flow) pass(in *isa.Inst, v value, as *Use) {
	if v.kind == inFrame {
		w.passFrame(in, v.n, as)
	}
	if v.use == nil || !as.Has(Used) || w.passed[passing{v, as}] {
		return
	}
	w.passed[passing{v, as}] = true
	switch {
	case v.isWhole():
		v.use.learn(as, Returned|Fresh|Address|Got|Set)
	case v.kind == summed && as.Has(Accessed|String):
		v.note(Summed)
	case v.kind == exact: // a member, or a number
		v.note(as.Facts & Numeric &^ Descriptor)
		if as.Has(Accessed) && v.n < maxOffset {
			touch(v, 0, as.Facts&(ReadByte|ReadWide|Written), 0)
			v.use.Extent = max(v.use.Extent, v.n+as.Extent)
		}
	default:
		v.note(as.Facts & (Numeric&^Descriptor | Scanned | Filled | ReadWide | String))
		if as.Has(ReadByte) {
			v.note(Scanned)
		}
		if as.Has(Written) {
			v.note(Filled)
		}
	}
	if v.kind == exact && v.use.parent == nil && v.n < maxOffset {
		for offset, theirs := range as.Fields {
			if v.n+offset < maxOffset {
				field := v.use.field(v.n + offset)
				if theirs.Has(Got) {
					field.get()
				}
				field.learn(theirs, Returned|Got)
				field.Size = max(field.Size, theirs.Size)
			}
		}
	}
}

// passFrame is for the address of variables on the stack, which the callee sees as fields.
func (w *flow) passFrame(in *isa.Inst, start int64, as *Use) {
	for _, offset := range slices.Sorted(maps.Keys(as.Fields)) {
		field := as.Fields[offset]
		i := w.find(start + offset)
		if i >= 0 && w.slots[i].use != nil && field.Has(Got) {
			w.pass(in, w.slots[i].value, field)
		} else if field.Has(Set) && (i >= 0 || field.Has(Fresh)) {
			w.put(start+offset, w.made(in, start+offset, field))
		}
	}
}
