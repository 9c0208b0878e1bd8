package mutate

import "slices"

// A change alters m.buf, or returns false if it does not apply.
type change func(m *Mutator) bool

// A table holds each change as often as it should be drawn. mixedTable has them all.
var mixedTable = slices.Concat(
	times(6, flipBit), times(6, randomByte), times(4, smallByte), times(8, setInteresting), times(8, addSmall),
	times(1, setLength), times(1, swapBytes),
	times(3, copyBlock), times(1, fillBlock), times(4, copyFromOther), times(4, overwriteToken),
	times(4, deleteBlock), times(1, truncate),
	times(3, cloneBlock), times(1, repeatBlock), times(2, insertFill), times(2, insertByte),
	times(3, insertFromOther), times(3, insertToken),
	times(1, changeNumber), times(2, replaceWord), times(2, graftSpan),
)

// textTable is for text, which has no offsets to break and no binary numbers.
var textTable = slices.Concat(
	times(2, flipBit), times(3, randomByte), times(1, smallByte), times(1, setInteresting), times(2, addSmall),
	times(1, swapBytes), times(2, copyBlock), times(3, copyFromOther), times(4, overwriteToken),
	times(8, deleteBlock), times(1, truncate),
	times(5, cloneBlock), times(1, repeatBlock), times(1, insertFill), times(8, insertByte),
	times(9, insertFromOther), times(8, insertToken),
	times(2, changeNumber), times(5, replaceWord), times(7, graftSpan),
)

// binaryTable moves nothing, so a whole stack of its changes keeps every offset.
var binaryTable = slices.Concat(
	times(6, flipBit), times(6, randomByte), times(6, smallByte), times(8, setInteresting), times(8, addSmall),
	times(2, setLength), times(1, swapBytes),
	times(3, copyBlock), times(1, fillBlock), times(5, copyFromOther), times(4, overwriteToken),
)

func times(n int, c change) []change { return slices.Repeat([]change{c}, n) }

// interesting holds boundary values: the first 9 fit a byte, the first 19 two, the first 27 four.
var interesting = [...]int64{
	-128, -1, 0, 1, 16, 32, 64, 100, 127,
	-32768, -129, 128, 255, 256, 512, 1000, 1024, 4096, 32767,
	-1 << 31, -100663046, -32769, 32768, 65535, 65536, 100663045, 1<<31 - 1,
	-1 << 63, 1 << 31, 1<<32 - 1, 1 << 32, 1<<63 - 1,
}

var interestingByWidth = [...]int{1: 9, 2: 19, 4: 27, 8: len(interesting)}

// maxStep is the most that arithmetic adds or takes off, as in AFL.
const maxStep = 35

func load(field []byte, bigEndian bool) (v uint64) {
	for i := range field {
		if !bigEndian {
			i = len(field) - 1 - i
		}
		v = v<<8 | uint64(field[i])
	}
	return v
}

func store(field []byte, bigEndian bool, v uint64) {
	for i := range field {
		if bigEndian {
			i = len(field) - 1 - i
		}
		field[i], v = byte(v), v>>8
	}
}

// field returns 1, 2, 4 or 8 bytes of the mutant, more often than not aligned, or nil.
func (m *Mutator) field() []byte {
	width := [...]int{1, 1, 1, 2, 2, 4, 4, 8}[m.below(8)]
	if width > len(m.buf) {
		return nil
	}
	at := m.place(len(m.buf) - width + 1)
	if m.oneIn(2) {
		at &^= width - 1
	}
	return m.buf[at : at+width]
}

func (m *Mutator) changeByte(keep, flip byte) bool {
	if len(m.buf) == 0 {
		return false
	}
	b := &m.buf[m.place(len(m.buf))]
	*b = *b&keep ^ flip
	return true
}

func flipBit(m *Mutator) bool    { return m.changeByte(0xff, 1<<m.below(8)) }
func randomByte(m *Mutator) bool { return m.changeByte(0xff, byte(1+m.below(255))) }

// smallByte aims at type codes and counts, which are mostly small.
func smallByte(m *Mutator) bool { return m.changeByte(0, byte(m.below(8<<m.below(4)))) }

func setInteresting(m *Mutator) bool {
	f := m.field()
	store(f, m.oneIn(2), uint64(interesting[m.below(interestingByWidth[len(f)])]))
	return f != nil
}

func addSmall(m *Mutator) bool {
	f, bigEndian, step := m.field(), m.oneIn(2), uint64(1+m.below(maxStep))
	if m.oneIn(2) {
		step = -step
	}
	store(f, bigEndian, load(f, bigEndian)+step)
	return f != nil
}

// setLength writes a value that can pass for an offset or a length within the input.
func setLength(m *Mutator) bool {
	f := m.field()
	store(f, m.oneIn(2), uint64(m.below(len(m.buf)+2)))
	return f != nil
}

func swapBytes(m *Mutator) bool {
	if len(m.buf) < 2 {
		return false
	}
	i, j := m.below(len(m.buf)), m.below(len(m.buf))
	m.buf[i], m.buf[j] = m.buf[j], m.buf[i]
	return true
}

func copyBlock(m *Mutator) bool { return len(m.buf) > 1 && m.overwrite(m.block(m.buf)) }

func (m *Mutator) fill(block []byte) {
	b := byte(m.next())
	switch kind := m.below(4); {
	case kind == 0:
		b = 0
	case kind == 1 && len(m.buf) > 0:
		b = m.buf[m.below(len(m.buf))]
	case kind == 2:
		for i := range block {
			block[i] = byte(m.next())
		}
		return
	}
	for i := range block {
		block[i] = b
	}
}

func fillBlock(m *Mutator) bool {
	if len(m.buf) == 0 {
		return false
	}
	m.fill(m.block(m.buf))
	return true
}

// copyFromOther half the time keeps the block's offset, where a relative has the same field.
func copyFromOther(m *Mutator) bool {
	shared := min(len(m.buf), len(m.other))
	if shared == 0 {
		return false
	}
	if m.oneIn(2) {
		return m.overwrite(m.block(m.other))
	}
	n := m.blockLen(shared)
	at := m.place(shared - n + 1)
	copy(m.buf[at:], m.other[at:at+n])
	return true
}

func overwriteToken(m *Mutator) bool {
	token := m.Token()
	return token != nil && m.overwrite(token)
}

func deleteBlock(m *Mutator) bool {
	if len(m.buf) < 2 {
		return false
	}
	n := m.blockLen(len(m.buf) - 1)
	at := m.place(len(m.buf) - n + 1)
	return m.replace(at, at+n, nil)
}

func truncate(m *Mutator) bool {
	if len(m.buf) < 2 {
		return false
	}
	m.buf = m.buf[:len(m.buf)-m.blockLen(len(m.buf)-1)]
	return true
}

func (m *Mutator) insert(block []byte) bool {
	at := m.gap()
	return len(block) > 0 && m.replace(at, at, block)
}

func cloneBlock(m *Mutator) bool      { return len(m.buf) > 0 && m.insert(m.block(m.buf)) }
func insertFromOther(m *Mutator) bool { return len(m.other) > 0 && m.insert(m.block(m.other)) }
func insertToken(m *Mutator) bool     { return m.insert(m.Token()) }

// repeatBlock makes lists long and nesting deep.
func repeatBlock(m *Mutator) bool {
	if len(m.buf) == 0 {
		return false
	}
	n := 1 + m.below(min(len(m.buf), 16))
	at := m.place(len(m.buf) - n + 1)
	room := m.resize(at+n, at+n, n*(1+m.blockLen(1<<15)/n))
	for i := 0; i < len(room); i += n {
		copy(room[i:], m.buf[at:at+n])
	}
	return room != nil
}

func insertFill(m *Mutator) bool {
	at := m.gap()
	room := m.resize(at, at, m.blockLen(1<<15))
	clear(room) // or fill could pick a byte that an earlier mutant left there
	m.fill(room)
	return room != nil
}

func insertByte(m *Mutator) bool {
	b := byte(m.next())
	if !m.oneIn(4) {
		b = ' ' + b%95
	}
	return m.insert([]byte{b})
}
