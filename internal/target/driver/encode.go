package driver

import (
	"encoding/binary"
	"math"
	"slices"

	"spotfuzz/internal/target/calllist"
)

// These are as in c/driver.h, which has the layout.
const (
	maxNames     = 1024
	maxCallbacks = 32
	wordField    = 16
	virtual      = 4
	builtIn      = 5

	orZero, wide, oldString = 1, 2, 4
)

var (
	actions = map[string]uint32{"": 1, calllist.Describe: 2, calllist.StandIn: 3}
	casts   = map[calllist.Cast]uint32{calllist.Char: 1, calllist.Int: 2, calllist.Double: 3, calllist.Struct: 4}
	blocks  = map[calllist.Block]uint32{calllist.If: 1, calllist.While: 2}
	tests   = map[calllist.Test]uint32{"<": 1, "==": 2, "<=": 3, ">": 4, "!=": 5, ">=": 6}
)

type encoder struct {
	words     []uint32
	texts     []byte
	names     []string
	callbacks []calllist.Value
	steps     uint32
}

// Encode returns what the driver reads. The list must pass its Check.
func Encode(list calllist.List) []byte {
	e := encoder{words: []uint32{0}}
	e.list(list)
	e.words[0] = 4 * uint32(len(e.words))
	code, _ := binary.Append(nil, binary.LittleEndian, e.words) // they have a fixed size
	return append(code, e.texts...)
}

func (e *encoder) list(list calllist.List) {
	for _, s := range list {
		start, action, function := len(e.words), actions[s.Function], e.text(s.Function)
		if slot, _, isVirtual := s.Slot(); isVirtual {
			action, function = virtual, uint32(slot)
		} else if calllist.IsBuiltIn(s.Function) {
			action = builtIn
		}
		e.words = append(e.words, 0, action, e.steps, function, casts[s.Cast], blocks[s.Block], tests[s.Test], uint32(s.Than))
		e.steps++
		e.place(s.To)
		e.words = append(e.words, uint32(len(s.Args)))
		for _, v := range s.Args {
			e.value(v, s)
		}
		e.list(s.Body)
		e.words[start] = 4 * uint32(len(e.words)-start)
	}
}

func (e *encoder) text(text string) (offset uint32) {
	offset, e.texts = uint32(len(e.texts)), append(append(e.texts, text...), 0)
	return offset
}

// numberOf counts distinct things from 0. Those past the limit, which no list that a person writes has, share the last number.
func numberOf[T comparable](all *[]T, one T, limit int) uint32 {
	i := slices.Index(*all, one)
	if i < 0 {
		i, *all = len(*all), append(*all, one)
	}
	return uint32(min(i, limit-1))
}

func (e *encoder) place(p calllist.Place) {
	var name, size uint32
	if p.Name != "" {
		name = 1 + numberOf(&e.names, p.Name, maxNames)
	}
	if size = uint32(p.Size); p.IsField && size == 0 {
		size = wordField
	}
	e.words = append(e.words, name, uint32(p.Offset), size)
}

func (e *encoder) value(v calllist.Value, in calllist.Step) {
	var flags uint32
	if (v.Kind == calllist.StdString || v.Kind == calllist.StdText || v.Kind == calllist.StdPath) && in.TakesOldStrings() {
		flags |= oldString
	}
	if v.OrZero {
		flags |= orZero
	}
	if v.Wide {
		flags |= wide
	}
	bits := uint64(v.N)
	switch v.Kind {
	case calllist.Float32:
		bits = uint64(math.Float32bits(float32(v.Real)))
	case calllist.Float64:
		bits = math.Float64bits(v.Real)
	case calllist.Literal, calllist.StdText, calllist.Symbol:
		bits = uint64(e.text(v.Text))
	case calllist.Reader, calllist.Filler:
		bits |= uint64(v.M) << 32
	default:
	}
	if v.Kind >= calllist.Returns {
		v.Place.Offset = int(numberOf(&e.callbacks, v, maxCallbacks))
	}
	e.words = append(e.words, uint32(v.Kind), flags, uint32(bits), uint32(bits>>32))
	e.place(v.Place)
}
