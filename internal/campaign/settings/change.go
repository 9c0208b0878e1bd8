package settings

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/target/input"
)

const (
	// maxSettings keeps command lines from only growing. Each option is one more chance of a conflict, and slows every run.
	maxSettings = 10
	// maxValue overflows a buffer of PATH_MAX or BUFSIZ.
	maxValue = 9000
)

// Changer changes the options and variables of inputs.
type Changer struct {
	*Catalogue
	Form  input.Form
	Bytes *mutate.Mutator
	Rand  *rand.Rand

	list, other []input.Part
	drawn       []*Knob
}

// changes has the likelier ones more than once.
var changes = []func(*Changer){
	(*Changer).add, (*Changer).add, (*Changer).add, (*Changer).add,
	(*Changer).revalue, (*Changer).revalue, (*Changer).revalue,
	(*Changer).drop, (*Changer).swap, (*Changer).swap,
	(*Changer).combine, (*Changer).combine, (*Changer).exchange, (*Changer).repeat,
}

// Change returns an input with the seed's data and other settings, some of which may come from a second input.
// It shares memory with both. The knobs are those that it drew, for Observe.
func (c *Changer) Change(seed, other input.Input) (mutant input.Input, drawn []*Knob) {
	const tries = 8
	n := seed.Commands()
	c.list, c.other, c.drawn = slices.Clone(seed.Parts[:n]), other.Parts[:other.Commands()], nil
	for try := 0; try < tries && (try == 0 || c.Rand.IntN(2) == 0 || len(c.list) == 0 || c.is(seed.Parts[:n])); try++ {
		changes[c.Rand.IntN(len(changes))](c)
	}
	for len(c.list) > maxSettings {
		c.drop()
	}
	mutant.Parts = slices.Clone(seed.Parts[n:])
	for _, p := range c.list {
		mutant.Parts = c.Form.Add(mutant.Parts, p)
	}
	return mutant, c.drawn
}

func (c *Changer) is(parts []input.Part) bool {
	return input.Input{Parts: c.list}.Equal(input.Input{Parts: parts})
}

// Observe tells the knobs of a mutant how its run ended.
func Observe(drawn []*Knob, status exec.Status) {
	for _, k := range drawn {
		if k.Runs++; status == exec.TimedOut {
			k.Stalls++
		}
	}
}

// put replaces a like part, or else inserts p anywhere, since a later option often overrides an earlier one.
func (c *Changer) put(p input.Part) {
	if at := slices.IndexFunc(c.list, p.IsLike); at >= 0 {
		c.list[at] = p
	} else {
		c.list = slices.Insert(c.list, c.Rand.IntN(len(c.list)+1), p)
	}
}

func (c *Changer) add() {
	if k := c.draw(c.Rand); k != nil && c.Form.Takes(k.Kind) {
		p := k.part("")
		if c.drawn = append(c.drawn, k); HasValue(p) {
			p.Data = c.value(k, nil)
		}
		c.put(p)
	}
}

func (c *Changer) drop() {
	if len(c.list) > 0 {
		at := c.Rand.IntN(len(c.list))
		c.list = slices.Delete(c.list, at, at+1)
	}
}

func (c *Changer) swap() {
	c.drop()
	c.add()
}

// combine takes some of the second input's settings, and exchange all of them in place of the seed's.
func (c *Changer) combine() {
	for _, p := range c.other {
		if c.Rand.IntN(4) > 0 {
			c.put(p)
		}
	}
}

func (c *Changer) exchange() { c.list = append(c.list[:0], c.other...) }

// repeat gives an option twice, as for more detail or a second item.
func (c *Changer) repeat() {
	if len(c.list) == 0 {
		return
	}
	if p := c.list[c.Rand.IntN(len(c.list))]; p.Kind == input.Option {
		c.list = append(c.list, p)
	}
}

func (c *Changer) revalue() {
	for _, at := range c.Rand.Perm(len(c.list)) {
		if p := &c.list[at]; HasValue(*p) {
			k := c.knob(p.Kind, p.Name)
			p.Data, c.drawn = c.value(k, p.Data), append(c.drawn, k)
			return
		}
	}
}

var number = regexp.MustCompile(`\d+`)

// value makes a value for a knob, which may have had one.
func (c *Changer) value(k *Knob, old []byte) (value []byte) {
	known := func() []byte {
		if len(k.Values) == 0 {
			return c.number()
		}
		return []byte(k.Values[c.Rand.IntN(len(k.Values))])
	}
	if len(old) == 0 {
		old = known()
	}
	switch choice := c.Rand.IntN(32); {
	case choice < 16:
		return known()
	case choice < 25:
		numbers := number.FindAllIndex(old, -1)
		if len(numbers) == 0 {
			return slices.Concat(old, c.separator(), c.number())
		}
		at := numbers[c.Rand.IntN(len(numbers))]
		value = slices.Concat(old[:at[0]], c.number(), old[at[1]:])
	case choice < 27:
		value = slices.Concat(old, c.separator(), known())
	case choice < 28:
		value = bytes.Repeat(slices.Concat(old[:min(len(old), LongestWord)], c.separator()), 1+c.Rand.IntN(4<<c.Rand.IntN(11)))
	case choice < 29:
		value = c.Bytes.Token()
	default:
		value = c.Bytes.Nudge(nil, old, known())
	}
	value, _, _ = bytes.Cut(value[:min(len(value), maxValue)], []byte{0})
	return value
}

func (c *Changer) separator() []byte {
	separators := []string{"", "", ",", ",", ":", "=", ".", "/", "-", " "}
	return []byte(separators[c.Rand.IntN(len(separators))])
}

// number is mostly small, since a large one is often refused or asks for much work. The others are next to a power of two.
func (c *Changer) number() []byte {
	n := int64(c.Rand.IntN(4 << c.Rand.IntN(7)))
	switch c.Rand.IntN(16) {
	case 0:
		n = -1 - n
	case 1, 2:
		n = 1<<c.Rand.IntN(17) - 1 + c.Rand.Int64N(3)
	case 3:
		n = 1<<[]int{31, 32, 63}[c.Rand.IntN(3)] - 1 + c.Rand.Int64N(2)
	}
	return strconv.AppendInt(nil, n, 10)
}
