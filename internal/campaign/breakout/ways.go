package breakout

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spotfuzz/internal/target/input"
)

// A way makes an edit within a place, and keeps the format around it whole. The view's shape mends the fields that have
// been learned, but a campaign learns them late, and these are the usual ones around a name.
type way struct {
	// change returns new bytes, or nil if the edit does not fit.
	change func(data []byte, p Place, e edit) []byte
	// isForFields is set if the span is a field of a record, and isWhole if the result needs no mending.
	isForFields, isWhole bool
}

var (
	inserting = way{change: func(data []byte, _ Place, e edit) []byte { return e.apply(data) }}
	// overwriting keeps every length as it is.
	overwriting = way{isForFields: true, change: func(data []byte, p Place, e edit) []byte {
		if len(e.text) > e.to-e.from {
			return nil
		}
		return e.padded(p, e.to-e.from-len(e.text)).apply(data)
	}}
	// filling is for a field of fixed size, which ends in NULs.
	filling = way{isForFields: true, change: func(data []byte, p Place, e edit) []byte {
		field, room := e.apply(data[:p.To]), p.To+nulsAt(data, p.To)
		if len(field) >= room {
			return nil
		}
		return slices.Concat(field, make([]byte, room-len(field)), data[room:])
	}}
)

func nulsAt(data []byte, at int) int { return len(data[at:]) - len(bytes.TrimLeft(data[at:], "\x00")) }

// padded is an edit whose text is longer, and means the same.
func (e edit) padded(p Place, by int) edit {
	if slash := strings.LastIndexByte(e.text, '/'); p.IsPath && slash >= 0 {
		e.text = e.text[:slash] + strings.Repeat("/", by) + e.text[slash:]
	} else if p.IsPath && by > 1 {
		e.text = "." + strings.Repeat("/", by-1) + e.text
	} else {
		e.text = strings.Repeat(lead, by) + e.text
	}
	return e
}

func waysFor(data []byte, p Place) (ways []way) {
	const leastFill = 8 // more than aligning leaves
	if isArchive(data) {
		ways = append(ways, repacking(""))
	}
	if nulsAt(data, p.To) >= leastFill {
		ways = append(ways, filling)
	}
	ways = append(ways, inserting)
	for _, l := range lengthsBefore(data, p) {
		ways = append(ways, way{isForFields: true, change: l.resize})
	}
	return ways
}

// A length is a number that may be that of a place's field: its lowest byte, or its last digits in some base.
type length struct {
	at, width, base, value int
}

// lengthsBefore lists the likeliest first: those that leave least of the field outside the span, and then the nearest.
func lengthsBefore(data []byte, p Place) (found []length) {
	const reach, mostOutside, most = 64, 16, 4
	for at := p.From - 1; at >= max(p.From-reach, 0); at-- {
		found = append(found, length{at, 1, 0, int(data[at])})
		rest := data[at:p.From]
		inDigits := func(width, base int) {
			if value, err := strconv.ParseUint(string(rest[:min(width, len(rest))]), base, 16); err == nil && width <= len(rest) {
				found = append(found, length{at, width, base, int(value)})
			}
		}
		if at > 0 && data[at-1] == '0' { // of a fixed width, as in cpio
			inDigits(2, 16)
			inDigits(3, 8)
		} else if at == 0 || data[at-1]-'0' >= 10 {
			inDigits(len(rest)-len(bytes.TrimLeft(rest, "0123456789")), 10)
		}
	}
	found = slices.DeleteFunc(found, func(l length) bool { return l.value < p.Len() || l.value > p.Len()+mostOutside })
	slices.SortStableFunc(found, func(a, b length) int { return a.value - b.value })
	return found[:min(len(found), most)]
}

// resize changes a binary format's length by a multiple of 4, so that what follows stays aligned.
func (l length) resize(data []byte, p Place, e edit) []byte {
	const alignment, largest = 4, 255
	if l.base != 10 {
		e = e.padded(p, (e.to-e.from-len(e.text))&(alignment-1))
	}
	value := l.value + len(e.text) - (e.to - e.from)
	digits := string([]byte{byte(value)})
	if l.base != 0 {
		digits = fmt.Sprintf("%0*s", l.width, strings.ToUpper(strconv.FormatInt(int64(value), l.base)))
	}
	if value > largest && l.base != 10 {
		return nil
	}
	return edit{l.at, l.at + l.width, digits}.apply(e.apply(data))
}

// lastLength matches a request's header from its last Content-Length on.
var lastLength = regexp.MustCompile(`(?is)^.*\ncontent-length: *(\d+)\r?\n(?:.*?\n)??\r?\n`)

// withBody returns an input that has data for a part. If the change is in the body of
// an HTTP request, it corrects the Content-Length, which may be in an earlier message.
func withBody(in input.Input, part int, data []byte) input.Input {
	old, same := in.Parts[part].Data, 0
	for same < min(len(old), len(data)) && old[same] == data[same] {
		same++
	}
	if in = in.With(part, data); in.Parts[part].Kind != input.Message || len(data) == len(old) {
		return in
	}
	before := append(input.Input{Parts: in.Parts[:part]}.Flat(nil), data[:same]...)
	found := lastLength.FindSubmatchIndex(before)
	if found == nil {
		return in
	}
	size, _ := strconv.Atoi(string(before[found[2]:found[3]])) // one that is too large has no body
	e := edit{found[2], found[3], strconv.Itoa(size + len(data) - len(old))}
	for i := 0; len(before) <= found[1]+size && e.from >= 0; i++ {
		if e.to <= len(in.Parts[i].Data) {
			return in.With(i, e.apply(in.Parts[i].Data))
		}
		e.from, e.to = e.from-len(in.Parts[i].Data), e.to-len(in.Parts[i].Data)
	}
	return in
}
