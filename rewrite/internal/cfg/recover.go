package cfg

import (
	"errors"
	"fmt"

	"spotfuzz/internal/binary/elfimage"
)

// ErrUnsafe marks a file whose code cannot be moved without changing what it does.
var ErrUnsafe = errors.New("its code cannot be moved")

// What is known of a byte of the text.
const (
	markStart    = 1 << iota // an instruction starts here
	markCode                 // it is part of an instruction
	markLeader               // a block starts here
	markProven               // that block is certainly code
	markEntered              // control may arrive other than from the previous instruction
	markFunction             // a function starts here
	markEntry                // a proven entry, which may be patched
	markTaken                // its address is taken
	markBranched             // a conditional branch leads here
	markCalled               // a direct call leads here
	markLookUp               // an indirect jump may lead here
	markData                 // it is read or written as data
	markSwept                // a linear sweep of its function finds an instruction here
	markStub                 // it is part of the procedure linkage table
	markPatched              // a patch covers it
)

// recovery is the state of one Recover.
type recovery struct {
	*Graph
	text  []elfimage.Range
	low   uint64
	marks []uint16 // for each address from low on

	extents  []extent          // known functions, in address order
	names    map[uint64]string // of functions, by address
	pointers map[uint64]uint64 // the words that relocations point into this file
	goSignal uint64
	// listsReturns is set if the data has a table of return addresses, as OCaml's collector needs.
	listsReturns bool

	exploration
}

// Recover finds the code of a file. Functions for which leave reports true stay as they are.
func Recover(im *elfimage.Image, leave func(*Function) bool) (*Graph, error) {
	r := &recovery{Graph: &Graph{Image: im}, text: im.Text()}
	if len(r.text) == 0 {
		return nil, errors.New("it holds no code")
	}
	r.referenced, r.switchOf = map[uint64]bool{}, map[uint64]uint64{}
	r.low = r.text[0].Start
	r.marks = make([]uint16, r.text[len(r.text)-1].End-r.low+1)

	if err := r.refusePacked(); err != nil {
		return nil, err
	}
	r.readRelocations()
	if err := r.findExtents(); err != nil {
		return nil, err
	}
	r.exploreRoots()
	r.exploreGuesses()
	r.formBlocks()
	r.inspectFunctions()
	r.chooseReturnAddresses()
	r.computeLiveness()
	r.keepUnmovable(leave)
	r.chooseLookUps()
	r.choosePatches()
	r.findPatchesRead()
	return r.Graph, r.refuseMostlyHidden()
}

func unsafe(reason string) error { return fmt.Errorf("%w: %s", ErrUnsafe, reason) }

func (r *recovery) inText(addr uint64) bool {
	for _, t := range r.text {
		if t.Has(addr) {
			return true
		}
	}
	return false
}

// is reports whether addr has any of the marks.
func (r *recovery) is(addr uint64, marks uint16) bool {
	return addr-r.low < uint64(len(r.marks)) && r.marks[addr-r.low]&marks != 0
}

// any reports whether an address from start up to end has any of the marks.
func (r *recovery) any(start, end uint64, marks uint16) bool {
	for addr := start; addr < end; addr++ {
		if r.is(addr, marks) {
			return true
		}
	}
	return false
}

func (r *recovery) mark(addr uint64, marks uint16) {
	if addr-r.low < uint64(len(r.marks)) {
		r.marks[addr-r.low] |= marks
	}
}

func (r *recovery) markRange(start, end uint64, marks uint16) {
	for addr := max(start, r.low); addr < min(end, r.low+uint64(len(r.marks))); addr++ {
		r.marks[addr-r.low] |= marks
	}
}
