package settings

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"regexp"

	"spotfuzz/internal/binary/elfimage"
)

// A layout is that of the records in one library's table of options. Each starts with a pointer to a long name.
type layout struct {
	// The size of a record in words, in a 32-bit file and in a 64-bit one.
	narrow, wide uint64
	// The field after the name is an int of at most mostSecond or, if that is 0, a letter and its padding.
	mostSecond uint32
	// hasArgument says that this field tells whether the option takes a value.
	hasArgument bool
}

var layouts = []layout{
	{narrow: 4, wide: 4, mostSecond: 2, hasArgument: true}, // getopt_long
	{narrow: 6, wide: 6, mostSecond: 1 << 16},              // argp, whose keys go on past the letters
	{narrow: 7, wide: 6},                                   // popt and GLib
}

func (l layout) fits(second []byte, order binary.ByteOrder) bool {
	if l.mostSecond == 0 {
		return binary.LittleEndian.Uint32(second) <= '~'
	}
	return order.Uint32(second) <= l.mostSecond
}

var longName = regexp.MustCompile(`^[a-z0-9][A-Za-z0-9_-]{1,62}$`)

// readTables finds arrays of such records that end with an empty one. Other tables of keywords can look
// the same, and then cost a few runs each.
func (gs *guesses) readTables(image *elfimage.Image) {
	order, size := image.Format()
	word, pointers := uint64(size), image.Pointers()
	nameAt := func(addr uint64) string {
		// Other processors' relocations leave the address in the word itself.
		target := cmp.Or(pointers.At(addr), image.Word(addr))
		name, _, _ := bytes.Cut(image.Slice(target, LongestWord), []byte{0})
		if target == 0 || !longName.Match(name) {
			return ""
		}
		return string(name)
	}
	for _, load := range image.Loads() {
		// Pointers that the loader must adjust are not among the code and the constants.
		if image.PositionIndependent() && elf.ProgFlag(load.Flags)&elf.PF_W == 0 {
			continue
		}
		for _, l := range layouts {
			stride := word * map[uint64]uint64{4: l.narrow, 8: l.wide}[word]
			first := (load.Vaddr + word - 1) &^ (word - 1)
			for end := first + stride; end+stride <= load.Vaddr+load.Filesz; end += word {
				if image.Word(end) != 0 || pointers.At(end) != 0 || image.Word(end+word) != 0 {
					continue
				}
				for at := end; at >= first+stride; {
					at -= stride
					name, second := nameAt(at), image.At(at+word)
					if name == "" || !l.fits(second, order) {
						break
					}
					if g := gs.add("--"+name, false); l.hasArgument && order.Uint32(second) > 0 {
						g.forms = appendNew(g.forms, g.word+"="+valueMark)
					}
				}
			}
		}
	}
}
