package solve

import (
	"bytes"
	"hash/crc32"

	"spotfuzz/internal/target/abi"
)

// maxHistory bounds the memory for a program whose "constants" never repeat. Past it, the solver starts afresh.
const maxHistory = 1 << 18

// key names a comparison: its site, and the constant or the word that it looks for.
type key struct {
	site, module uint32
	constant     uint64
}

func keyOf(c *abi.Compare) key {
	if c.Kind() == abi.CompareConst {
		return key{c.Site, c.Module, c.B}
	}
	return key{site: c.Site, module: c.Module}
}

func siteOf(c *abi.CompareArgs) key { return key{site: c.Site, module: c.Module} }

// outcomes is a set of the ways in which a comparison can go.
type outcomes uint8

const (
	equal outcomes = 1 << iota
	below
	above
)

func outcome(a, b uint64) outcomes {
	switch {
	case a < b:
		return below
	case a > b:
		return above
	}
	return equal
}

// history is what all seeds so far have shown of one comparison.
type history struct {
	reached outcomes
	tries   int // seeds on which edits were run for it
	skipped int // seeds since the last of them

	triedAt int // the seed of the last try
	met     int // an epoch
	repeats int // within the log of epoch met
	goals   []int32
}

// due spaces the tries out: each one doubles the number of seeds to skip. The
// first seeds cost most and later ones little, yet no comparison is given up.
func (h *history) due() bool {
	wait := h.tries
	if h.reached&equal != 0 {
		wait += 2
	}
	return h.skipped >= 1<<min(wait, 10)/2
}

func (h *history) tried(seed int) {
	if h.triedAt != seed {
		h.triedAt, h.tries, h.skipped = seed, h.tries+1, 0
	}
}

// goal is one operand to find in the input, and the value to give it.
type goal struct {
	key     key
	repeat  int  // which of the site's comparisons in the run it is
	swapped bool // the operand is the comparison's second
	history *history

	// For integers; twin is what have was with the coloured seed.
	kind             abi.CompareKind
	width            int
	have, twin, want uint64

	call *callGoal
	// rest is what the comparisons right after it look for, if they may be the rest of one inlined memcmp.
	rest []byte
	// vague is set if the operand is at too many places of the seed to try, or may be disguised.
	vague bool
}

// needsColor picks the goals that are worth the cost of colouring by themselves.
func (g goal) needsColor() bool {
	return g.vague && g.history.reached&equal == 0 || g.mayBeUnparsedNumber()
}

type callGoal struct {
	have, twin, want [abi.CompareBytes]byte
	length           uint64
}

// mayBeUnparsedNumber picks the comparisons of 0 with a number too large to be guessed.
func (g goal) mayBeUnparsedNumber() bool {
	return g.kind == abi.CompareConst && g.have == 0 && g.want > 99 && g.want>>(8*g.width-1) == 0 && g.history.reached&equal == 0
}

// meet counts a comparison within the present log.
func meet(histories map[key]*history, k key, epoch int) *history {
	h := histories[k]
	if h == nil {
		h = new(history)
		histories[k] = h
	}
	if h.met != epoch {
		h.met, h.repeats = epoch, 0
	}
	h.repeats++
	return h
}

func (j *job) findGoals(compares []abi.Compare, calls []abi.CompareArgs) {
	if len(j.history) > maxHistory {
		clear(j.history)
	}
	j.epoch++
	var last *abi.Compare
	for i := range compares {
		c := &compares[i]
		h := j.note(keyOf(c))
		if c.Kind() != abi.CompareMask {
			h.reached |= outcome(c.A, c.B)
		}
		if !h.due() || c.A == c.B || last != nil && *last == *c {
			continue
		}
		last = c
		g := goal{key: keyOf(c), repeat: h.repeats, history: h, kind: c.Kind(), width: c.Width(), have: c.A, twin: c.A, want: c.B}
		g.rest = restOfWord(compares[i:], false)
		j.goals = append(j.goals, g)
		if g.kind == abi.CompareValues || g.kind == abi.CompareFloat {
			g.swapped, g.have, g.twin, g.want = true, c.B, c.B, c.A
			g.rest = restOfWord(compares[i:], true)
			j.goals = append(j.goals, g)
		}
	}
	for i := range calls {
		c := &calls[i]
		site := siteOf(c)
		repeat := meet(j.history, site, j.epoch).repeats
		for side, pair := range [2][2]*[abi.CompareBytes]byte{{&c.A, &c.B}, {&c.B, &c.A}} {
			// Each word has its own history; all that is not text shares one.
			k, word := site, cString(pair[1][:])
			k.constant = uint64(1 + side)
			if isText(word) {
				k.constant |= uint64(crc32.ChecksumIEEE(word)) << 2
			}
			if h := j.note(k); h.due() && c.A != c.B {
				j.goals = append(j.goals, goal{key: site, repeat: repeat, swapped: side == 1, history: h, kind: abi.CompareCall,
					call: &callGoal{*pair[0], *pair[0], *pair[1], c.Length}, rest: restOfVector(calls[i:], side)})
			}
		}
	}
}

// wordSites is how far apart, in Site's units, the comparisons of one inlined memcmp lie: 64 bytes of code.
const wordSites = 64 << 4

// restOfWord returns what the second of two wide comparisons looks for, if they may share one branch.
func restOfWord(compares []abi.Compare, swapped bool) []byte {
	if len(compares) < 2 || compares[0].Width() < 4 || compares[1].Width() < 2 || compares[1].Kind() == abi.CompareMask {
		return nil
	}
	next := compares[1]
	want := next.B
	if swapped && next.Kind() == abi.CompareValues {
		want = next.A
	}
	if next.Site-compares[0].Site-1 >= wordSites || fits(want, next.Width(), 1) {
		return nil
	}
	return layout{size: next.Width()}.encode(new([8]byte), want)
}

func restOfVector(calls []abi.CompareArgs, side int) []byte {
	if len(calls) < 2 || calls[1].Kind() != abi.CompareVector || calls[1].Site-calls[0].Site-1 >= wordSites {
		return nil
	}
	want := [...][abi.CompareBytes]byte{calls[1].B, calls[1].A}[side]
	return want[:min(calls[1].Length, abi.CompareBytes)]
}

// note is meet for a seed's own log.
func (s *Solver) note(k key) *history {
	h := meet(s.history, k, s.epoch)
	if h.repeats == 1 && h.tries > 0 || h.repeats == 1 && h.reached&equal != 0 {
		h.skipped++
	}
	return h
}

// logTwins finds what each goal's operand is with another input that takes the same path.
func (j *job) logTwins(input []byte) error {
	compares, calls, err := j.target.Log(input)
	if err != nil {
		return err
	}
	j.epoch++
	for i, g := range j.goals {
		h := j.history[g.key]
		h.goals = append(h.goals, int32(i))
	}
	each := func(k key, set func(g *goal)) {
		if h := j.history[k]; h != nil && len(h.goals) > 0 {
			meet(j.history, k, j.epoch)
			for _, i := range h.goals {
				if j.goals[i].repeat == h.repeats {
					set(&j.goals[i])
				}
			}
		}
	}
	for _, c := range compares {
		each(keyOf(&c), func(g *goal) {
			g.twin = c.A
			if g.swapped {
				g.twin = c.B
			}
		})
	}
	for i := range calls {
		c := &calls[i]
		each(siteOf(c), func(g *goal) {
			if g.call == nil {
				return // the program wrote over the log
			}
			g.call.twin = c.A
			if g.swapped {
				g.call.twin = c.B
			}
		})
	}
	for _, g := range j.goals {
		j.history[g.key].goals = nil
	}
	return nil
}

func cString(b []byte) []byte {
	text, _, _ := bytes.Cut(b, []byte{0})
	return text
}

func isText(b []byte) bool {
	for _, c := range b {
		if (c < ' ' || c > '~') && c != '\n' && c != '\r' && c != '\t' {
			return false
		}
	}
	return len(b) > 0
}
