package uses

import (
	"slices"

	"spotfuzz/internal/binary/isa"
)

// kind is a kind of value. A later one tells more, and is kept where paths meet.
type kind uint8

const (
	unknown    kind = iota
	constant        // n
	someNumber      // any
	address         // n, in the file
	imported        // the address of the symbol whose slot is at n
	inFrame         // n bytes from the stack pointer at the function's entry
	// The rest are what use describes, which is:
	exact  // plus n
	moving // plus some number
	summed // plus something that may itself be the pointer
)

type value struct {
	kind kind
	// moved is set once an argument has left the register that it came in.
	moved bool
	n     int64
	use   *Use
}

func (v value) isWhole() bool { return v.kind == exact && v.n == 0 }

func (v value) note(facts Facts) {
	if v.use != nil {
		v.use.Facts |= Used | facts
	}
}

// noteClue keeps one for an object at the start of some memory, or where std::make_shared puts it: after a table and two counts.
func (v value) noteClue(clue Clue) {
	if v.isWhole() || v.kind == exact && v.use.Has(Fresh) && (v.n == 12 || v.n == 16) {
		clue.Offset = v.n
		v.use.Clues = include(v.use.Clues, clue)
	}
}

func (v value) rank() int {
	switch {
	case v.use == nil:
		return int(v.kind)
	case v.use.position > 0:
		return int(summed) + 2
	case v.use.Has(Fresh):
		return int(summed) + 1
	}
	return int(summed) - v.use.depth()
}

// join returns what to keep of two values. Joining again and again changes a value only a few times.
func (v value) join(other value) value {
	switch {
	case v.use != nil && v.use == other.use:
		if v.kind != other.kind || v.n != other.n {
			v.kind, v.n = max(v.kind, other.kind, moving), 0
		}
		v.moved = v.moved || other.moved
	case v.kind == constant && other.kind == constant && v.n != other.n:
		return value{kind: someNumber}
	case v.kind == constant && other.kind == unknown, v.kind == unknown && other.kind == constant:
		return value{}
	case other.rank() > v.rank():
		return other
	}
	return v
}

func (v value) plus(n int64) value {
	switch v.kind {
	case constant, address, inFrame, exact:
		v.n += n
	}
	return v
}

// state is the registers and the stack at some instruction. A copy is independent.
type state struct {
	regs [len(isa.Registers{})]value
	// slots is never changed in place.
	slots []slot
	// noResult is set if some path has put nothing in the result's register.
	noResult bool
}

type slot struct {
	offset int64
	value
}

// maxSlots bounds the cost of a store. The oldest slots have the arguments, so it is the newest that are dropped.
const maxSlots = 96

func (s *state) find(offset int64) int {
	return slices.IndexFunc(s.slots, func(at slot) bool { return at.offset == offset })
}

func (s *state) put(offset int64, v value) {
	switch i := s.find(offset); {
	case i >= 0 && s.slots[i].value != v:
		s.slots = slices.Clone(s.slots)
		s.slots[i].value = v
	case i < 0 && len(s.slots) < maxSlots && (v.kind != unknown || offset >= 0):
		s.slots = append(slices.Clip(s.slots), slot{offset, v})
	}
}

// startsWith reports whether a structure on the stack has some value as its first field. If the two share a register,
// that is on a path where the value is null, and stands for a null pointer to the structure.
func (s *state) startsWith(structure, first value) bool {
	if structure.kind != inFrame || first.use == nil {
		return false
	}
	i := s.find(structure.n)
	return i >= 0 && s.slots[i].use == first.use
}

// join takes in the state of another path, and reports whether that changed anything.
func (s *state) join(other *state) (changed bool) {
	for r, v := range s.regs {
		switch theirs := other.regs[r]; {
		case v == theirs, s.startsWith(v, theirs):
		case other.startsWith(theirs, v):
			s.regs[r] = theirs
		default:
			s.regs[r] = v.join(theirs)
		}
		changed = changed || s.regs[r] != v
	}
	for _, at := range other.slots {
		if i := s.find(at.offset); i >= 0 {
			v := s.slots[i].join(at.value)
			changed = changed || v != s.slots[i].value
			s.put(at.offset, v)
		} else if at.use != nil && len(s.slots) < maxSlots {
			s.put(at.offset, at.value)
			changed = true
		}
	}
	changed, s.noResult = changed || other.noResult && !s.noResult, s.noResult || other.noResult
	return changed
}
