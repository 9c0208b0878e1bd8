package mutate

const (
	// maxFocus is how many places of a seed count as what made it new.
	maxFocus = 32
	// focusPercent of the changes fall near one of them, most within a few bytes.
	focusPercent = 70
	// textSample is how much of a seed decides whether it is text.
	textSample = 256
)

// Focus suits later changes to a seed: to whether it is text, and to the places
// where it differs from its parent, since the code that it newly reached reads
// what lies there. The parent may be empty.
func (m *Mutator) Focus(seed, parent []byte) {
	m.suited = binaryTable
	if isText(seed[:min(len(seed), textSample)]) {
		m.suited = textTable
	}
	m.focus = m.focus[:0]
	if len(seed) == len(parent) {
		for at := 0; at < len(seed) && len(m.focus) < maxFocus; at++ {
			if seed[at] != parent[at] {
				m.focus, at = append(m.focus, at), at+7 // one field is one place
			}
		}
		return
	}
	head, tail, shared := 0, 0, min(len(seed), len(parent))
	for head < shared && seed[head] == parent[head] {
		head++
	}
	for head+tail < shared && seed[len(seed)-1-tail] == parent[len(parent)-1-tail] {
		tail++
	}
	if shared > 0 {
		m.focus = append(m.focus, head, len(seed)-tail)
	}
}

// isText allows for the stray bytes that earlier changes have left.
func isText(data []byte) bool {
	printable := 0
	for _, b := range data {
		if b-' ' < 95 || b == '\n' || b == '\t' {
			printable++
		}
	}
	return 4*printable >= 3*len(data)
}

// place returns an offset in [0, n) at which to change the mutant. More of a
// field's record tends to follow it than to precede it.
func (m *Mutator) place(n int) int {
	if len(m.focus) == 0 {
		return m.below(n)
	}
	// One draw makes every choice, and none is a branch, which would be mispredicted.
	r := m.next()
	at, reach, limit := int(r>>32*uint64(n)>>32), 4<<(r&3), 0
	near := m.focus[int(uint8(r>>8))*len(m.focus)>>8] - reach/2 + int(r>>2)&(2*reach-1)
	if uint16(r>>16) < focusPercent<<16/100 {
		limit = n
	}
	if uint(near) < uint(limit) {
		at = near
	}
	return at
}
