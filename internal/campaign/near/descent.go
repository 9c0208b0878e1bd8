package near

import (
	"bytes"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/cost"
	"spotfuzz/internal/campaign/shape"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// A descent pays for each run with its credit. It starts with enough for a field and the bytes around it, which doubles with each
// try. A step that gains earns enough for four bytes, so a sum goes on even if most bytes are not part of it.
const firstCredit, gainCredit, mostCredit = 64, 48, 1024

// descent changes the bytes of a site, to leave one goal ever less room.
type descent struct {
	*Search
	site cost.Site
	view *shape.View
	goal goal
	// data has the best bytes yet, and room is what they leave.
	data []byte
	room int64
	// The next step is at so many bytes from at. The width doubles while they need no closer look.
	at, width int
	// favourite is the value that the last byte has ended with, as the next ones often will.
	favourite byte
	// gains counts the steps that have left less room, and passed the bytes of all steps.
	steps, gains, passed, credit int
	err                          error
}

// outcome is what a change has done to the room.
type outcome int

const (
	less outcome = iota
	same
	more
	lost // the access is no longer made
)

// build returns the whole input with data in the site's place.
func (d *descent) build(data []byte) input.Input {
	return d.Pumps.Form.Cut(d.site.Input.With(d.site.Part, d.view.Pack(d.view.Mend(slices.Clone(data), shape.Follow))), d.Pumps.MaxLen)
}

// scramble makes random changes to the bits of a mask.
func (d *descent) scramble(data []byte, mask byte) {
	for i := range data {
		data[i] ^= byte(d.Rand.Uint32()) & mask
	}
}

// scrambled is data with such changes in the bytes of the next step.
func (d *descent) scrambled(mask byte) []byte {
	data := slices.Clone(d.data)
	d.scramble(data[d.at:min(d.at+d.width, len(data))], mask)
	return data
}

// tryBytes changes a few, and starts a descent if that moves a goal which is due.
func (s *Search) tryBytes(site cost.Site, before rooms) error {
	d := &descent{Search: s, site: site, view: site.Open(&s.tools), favourite: 0xff}
	d.data, d.at, d.width = d.view.Data, s.Rand.IntN(len(d.view.Data)), 2<<s.Rand.IntN(5)
	status, extents, err := s.Lab.Measure(site.Seed, d.build(d.scrambled([]byte{1, 0xff}[s.Rand.IntN(2)])), abi.Extent{}) // the lowest bit leaves a digit one
	if err != nil || status != exec.Exited {
		return err
	}
	var moved []goal
	for _, e := range extents {
		for _, g := range goalsOf(e) {
			if was, found := before[g]; found && was != g.room(e) {
				moved = append(moved, g)
			}
		}
	}
	if len(moved) == 0 {
		return nil
	}
	s.Rand.Shuffle(len(moved), func(i, j int) { moved[i], moved[j] = moved[j], moved[i] })
	d.goal = slices.MinFunc(moved, func(a, b goal) int { return s.track(a).descents - s.track(b).descents })
	if t := s.track(d.goal); s.isDue(float64(t.descents)) {
		d.room, d.credit, s.descent = before[d.goal], firstCredit<<min(t.descents, 4), d
		t.descents++
	}
	return nil
}

// Descend takes one step of the descent that is under way.
func (s *Search) Descend() error {
	d := s.descent
	before := d.room
	switch d.steps++; {
	case d.steps%8 == 0:
		d.mutate()
	case d.width == 1:
		d.tune()
	default:
		d.tryWindow()
	}
	if d.room < before {
		d.credit, d.gains = min(d.credit+gainCredit, mostCredit), d.gains+1
		s.noteRoom(d.goal, d.room)
	}
	if d.credit <= 0 {
		if s.descent = nil; d.gains > 0 {
			s.record(d.goal, d.room, d.site, d.build(d.data))
		}
	}
	err := d.err
	d.err = nil
	return err
}

// focus is the part of the goal's blocks around its access. Marking all of a large one would be most of a run's time.
func (d *descent) focus() abi.Extent {
	at, margin := d.goal.size-d.room, max(d.goal.size/32, 64<<10)
	if d.goal.isBottom {
		at = d.room
	}
	return abi.Extent{Site: d.goal.site, Size: d.goal.size, Low: max(at-margin, 0), High: at + margin}
}

// try keeps data if it leaves less room. After an error it runs nothing.
func (d *descent) try(data []byte) outcome {
	if d.err != nil || d.credit <= 0 {
		return lost
	}
	var status exec.Status
	var extents []abi.Extent
	status, extents, d.err = d.Lab.Measure(d.site.Seed, d.build(data), d.focus())
	if d.credit--; status != exec.Exited { // it has been saved, and its neighbours would only do the same
		d.credit -= mostCredit / 4
		return lost
	}
	i := slices.IndexFunc(extents, func(e abi.Extent) bool { return e.Site == d.goal.site && e.Size == d.goal.size })
	if i < 0 {
		return lost
	}
	switch room := d.goal.room(extents[i]); {
	case room == d.room:
		return same
	case room > d.room:
		return more
	default:
		d.data, d.room = data, room
		return less
	}
}

// advance passes the bytes of a step, and sets the width of the next.
func (d *descent) advance(width int) {
	size := len(d.data)
	d.at, d.passed, d.width = d.at+d.width, d.passed+min(d.width, size-d.at), min(width, size)
	if d.at < size {
		return
	}
	if d.at = 0; d.lengthen() {
		d.at = size
	}
}

// lengthen reports whether more bytes help, like the last or at random. Trimming cuts those of a sum, since no edge needs them.
func (d *descent) lengthen() bool {
	const longest, leastAdded, tries = 16 << 10, 16, 5
	size := len(d.data)
	added := bytes.Repeat(d.data[size/2:], 1+leastAdded/size)
	for i := 0; i < tries && size < longest; i++ {
		switch d.try(slices.Concat(d.data, added)) {
		case less:
			return true
		case same:
			return false
		case more:
			d.scramble(added, 0xff)
		case lost: // it may have gone past the focus
			added = added[:1+len(added)/4]
		}
	}
	return false
}

// tryWindow passes over bytes that do not matter, or that do better with one value for all. It looks closer at any others.
func (d *descent) tryWindow() {
	filled := slices.Clone(d.data)
	copy(filled[d.at:], bytes.Repeat([]byte{[]byte{d.favourite, d.favourite, 0, 0xff}[d.Rand.IntN(4)]}, d.width))
	if d.try(filled) == less || d.try(d.scrambled(0xff)) == same {
		d.advance(2 * d.width)
	} else {
		d.width /= 2
	}
}

// tune seeks the best value of one byte. Its bits settle one that is added, subtracted or xored. Steps of one
// find the end of a range such as the digits', and chance helps with one that goes through a table.
func (d *descent) tune() {
	add := func(delta byte) outcome {
		data := slices.Clone(d.data)
		data[d.at] += delta
		return d.try(data)
	}
	// flip tries so many bits from the top, of those that keep the access.
	flip := func(bits int) {
		for bit := byte(0x80); bit > 0 && bits > 0; bit >>= 1 {
			if add(d.data[d.at]^bit-d.data[d.at]) != lost {
				bits--
			}
		}
	}
	before, width := d.room, 2
	if d.isSumming() && d.passed < len(d.data) { // a first pass gets most of the way in a quarter of the runs
		flip(3)
	} else if up, down := add(1), add(0xff); up != down || up != lost && (up != same || add(0x80) != same) {
		add(byte(d.Rand.Uint32()))
		flip(8)
		for add(1) == less || add(0xff) == less {
		}
	}
	if d.room < before && d.favourite != d.data[d.at] {
		d.favourite, width = d.data[d.at], 1
	}
	d.advance(width)
}

// isSumming reports whether more bytes have gained than one field has.
func (d *descent) isSumming() bool { return d.gains > 8 }

// mutate makes one of havoc's changes, which also knows numbers in text. Lengthening the input much is left to pumps.
func (d *descent) mutate() {
	data := d.Pumps.Mutate(d.data, d.view.Data)
	if len(data) > 0 && len(data) <= max(len(d.data), 2*len(d.view.Data)) && d.try(data) == less {
		d.at %= len(data)
	}
}
