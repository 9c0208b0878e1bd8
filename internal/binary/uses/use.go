// Package uses tells from machine code what a function does with its arguments, on every processor of package isa.
//
// It runs a function on symbols, along all paths. Where paths meet, a register keeps the most telling of its values, so
// a fact holds on some path and not on all. A call applies the callee's own facts, or those of a table for the C library.
// A call through a field is taken to go to the functions that any code stores at that offset, if they are few.
package uses

import "slices"

// Facts is a set of things that are done with a value.
type Facts uint32

// The facts.
const (
	// Used is set for any use at all.
	Used Facts = 1 << iota
	// Tested is for a comparison with 0.
	Tested
	// Counted is for arithmetic that suits only a number, and Short for use as less than a word.
	Counted
	Short
	// Measures is for a number of bytes.
	Measures
	// ReadByte, ReadWide and Written are for the memory that it points to, at a constant offset.
	ReadByte
	ReadWide
	Written
	// Scanned and Filled are for reading bytes and for writing, at an offset that varies.
	Scanned
	Filled
	// Summed is for a value that is added to another to give an address. It is either the pointer or the offset.
	Summed
	Called
	Freed
	// Kept is for one that is stored outside the stack.
	Kept
	Returned
	// These are for one that the C library is given as such. Output goes with the last three.
	String
	Path
	File
	Descriptor
	Output
	// Fresh is for new memory, and Address for any other pointer that is known to be one. A field has those of what is stored in it.
	Fresh
	Address
	// Set is for a field that is written, and Got for one that is read before that.
	Got
	Set

	// Accessed has the facts that show a pointer to data.
	Accessed = ReadByte | ReadWide | Written | Scanned | Filled
	// Numeric has those that show a number.
	Numeric = Counted | Short | Measures | Descriptor
)

// Has reports whether the set has any of some facts.
func (f Facts) Has(some Facts) bool { return f&some != 0 }

// Use is what is known of an argument, a result, or a field that one of them points to.
type Use struct {
	Facts
	// Extent is where the last access at a constant offset ends. Size is that of a field.
	Extent, Size int64
	// Numbers and Texts are some constants that it is compared with. A result's are those that it may be.
	Numbers []int64
	Texts   []string
	// Length is the position, from 1, of the argument that it is added to, or that is passed on as its length.
	Length int
	// End is the position of the argument that it is compared with or taken from, as the start of a range is.
	End int
	// Clues tell the class of a C++ object.
	Clues []Clue
	// Fields are by offset.
	Fields map[int64]*Use

	// A field has a parent and an offset in it. An argument has a position, from 1.
	parent   *Use
	offset   int64
	position int
	// keptAt is the offset of a field that it is stored in.
	keptAt  int64
	spilled bool
	// holds is the position of an argument that is stored in a field.
	holds int
	// given has, for an argument that is called, the positions of the arguments that the call passes on, or 0.
	given []int
}

// Clue is the address that an object's first word is set to, or else that of a C++ function which gets the object at a Position, from 0.
type Clue struct {
	Addr     uint64
	IsTable  bool
	Position int
	// Offset is that of the object in the memory.
	Offset int64
}

const (
	// maxConstants covers the cases of a usual switch.
	maxConstants = 12
	// maxOffset is above the size of nearly any structure. A larger constant is no offset.
	maxOffset = 1 << 16
)

func include[T comparable](set []T, more ...T) []T {
	for _, x := range more {
		if len(set) < maxConstants && !slices.Contains(set, x) {
			set = append(set, x)
		}
	}
	return set
}

func (u *Use) field(offset int64) *Use {
	f := u.Fields[offset]
	if f == nil {
		if f = (&Use{parent: u, offset: offset}); u.Fields == nil {
			u.Fields = map[int64]*Use{}
		}
		u.Fields[offset] = f
	}
	return f
}

// get notes that a field is read, unless the function has set it, perhaps with its neighbours in one wide store.
func (u *Use) get() {
	const widest = 16
	for back := int64(0); back < widest; back += 4 {
		if f := u.parent.Fields[u.offset-back]; f != nil && f.Has(Set) && (back == 0 || f.Size > back && !f.Has(Got)) {
			return
		}
	}
	u.Facts |= Got
}

// depth is how many loads lead to it from an argument or a result.
func (u *Use) depth() (n int) {
	for ; u.parent != nil; u = u.parent {
		n++
	}
	return n
}

// learn takes on all that is known of another use of the same value, but for its fields.
func (u *Use) learn(other *Use, ignored Facts) {
	u.Facts |= other.Facts &^ ignored
	u.Extent, u.Numbers, u.Texts = max(u.Extent, other.Extent), include(u.Numbers, other.Numbers...), include(u.Texts, other.Texts...)
	u.Clues = include(u.Clues, other.Clues...)
	if other.keptAt != 0 {
		u.keptAt = other.keptAt
	}
}

// Function is what is known of one.
type Function struct {
	// Args has a word each, up to the last that is used.
	Args []*Use
	// Result is nil if some path leaves none.
	Result   *Use
	Variadic bool
	// Forwards is set if it may pass further arguments, untouched, to a function that is not known.
	Forwards bool
	// Apart is set if it fills in a result at an address that is no argument, as on AArch64.
	Apart *Use
	// Version is a text such as "1.6.39" that it or a near callee refers to.
	Version string

	entry uint64
	// extras are the arguments in the convention's further registers.
	extras []*Use
	// returns is unset for one that never does. It then has moved the stack pointer by pops.
	returns bool
	pops    int64
	// changes has a bit for each register that it may write. Compilers keep values in the others across a call.
	changes uint64
	// compares is set for one that compares its first two arguments as strings.
	compares     bool
	size         int
	versionDepth int
	// leadsTo has the functions that it calls or takes the address of.
	leadsTo []uint64
}
