package syntax

import (
	"bytes"
	"hash/crc32"
	"math/rand/v2"
	"strings"
)

// token is a word, a number, a quoted string or one other byte, with the spaces after it.
type token struct {
	start int32
	// kind is equal for tokens that a parser is likely to treat alike.
	kind uint32
	// partner is the token that closes this bracket, or else 0.
	partner int32
	closes  bool
}

// The kinds that stand for many spellings. Any other is a checksum of its text.
const (
	kindEdge = iota // of the input
	kindName
	kindNumber
	kindString
)

// text is an input in tokens. A last, empty token marks its end.
type text struct {
	data   []byte
	tokens []token
	// path is that of its run, if it has been accepted.
	path uint64
}

func isWord(b byte) bool { return (b|0x20)-'a' < 26 || b-'0' < 10 || b == '_' || b >= 0x80 }

// looksLikeText allows a few other bytes, which earlier mutations will have left.
func looksLikeText(data []byte) bool {
	other := 0
	for _, b := range data {
		if b > '~' || b < ' ' && b != '\n' && b != '\t' && b != '\r' {
			other++
		}
	}
	return len(data) > 1 && other*8 <= len(data)
}

// scan returns the length and the kind of the token that data starts with.
func scan(data []byte) (n int, kind uint32) {
	const longestString = 64
	if quote := data[0]; quote == '"' || quote == '\'' {
		line, _, _ := bytes.Cut(data[1:min(len(data), longestString)], []byte{'\n'})
		if end := bytes.IndexByte(line, quote); end >= 0 {
			return end + 2, kindString
		}
	}
	for n < len(data) && isWord(data[n]) {
		n++
	}
	switch {
	case data[0]-'0' < 10:
		return n, kindNumber
	case n == 1:
		return n, kindName
	}
	n = max(n, 1)
	return n, crc32.ChecksumIEEE(data[:n])
}

func (t *text) split(data []byte) {
	t.data, t.tokens = data, t.tokens[:0]
	var open []int
	for at := 0; at < len(data); {
		n, kind := scan(data[at:])
		next := token{start: int32(at), kind: kind}
		open, next.closes = t.match(open, data[at:])
		t.tokens = append(t.tokens, next)
		for at += n; at < len(data) && (data[at] == ' ' || data[at] == '\t'); {
			at++
		}
	}
	t.tokens = append(t.tokens, token{start: int32(len(data)), kind: kindEdge, closes: true})
}

// match pairs brackets, given those that are open and the text from the next token on.
// A < counts as one only if no space follows it, and is dropped if its line or an outer bracket ends first.
func (t *text) match(open []int, rest []byte) (_ []int, closes bool) {
	const openers, closers = "([{<", ")]}>"
	top := func() byte { return t.data[t.tokens[open[len(open)-1]].start] }
	for len(open) > 0 && top() == '<' && strings.IndexByte(")]};\n", rest[0]) >= 0 {
		open = open[:len(open)-1]
	}
	if strings.IndexByte(openers, rest[0]) >= 0 && !bytes.HasPrefix(rest, []byte("< ")) {
		return append(open, len(t.tokens)), false
	}
	kind := strings.IndexByte(closers, rest[0])
	if kind < 0 || len(open) == 0 || top() != openers[kind] {
		return open, false
	}
	t.tokens[open[len(open)-1]].partner = int32(len(t.tokens))
	return open[:len(open)-1], true
}

// stretch is the tokens from one up to another. It may be empty.
type stretch struct{ from, to int }

func (t *text) bytes(from, to int) []byte { return t.data[t.tokens[from].start:t.tokens[to].start] }

// word is a token without the spaces after it.
func (t *text) word(at int) []byte { return bytes.TrimRight(t.bytes(at, at+1), " \t") }

// context is the kinds of the tokens on either side of a stretch.
type context struct{ left, right uint32 }

func (t *text) context(s stretch) context {
	c := context{kindEdge, t.tokens[s.to].kind}
	if s.from > 0 {
		c.left = t.tokens[s.from-1].kind
	}
	return c
}

// pick returns a stretch inside within that splits no pair of brackets. Short ones
// are likelier, and so are those that lie between two like separators.
func (t *text) pick(rng *rand.Rand, within stretch) stretch {
	from := within.from + rng.IntN(within.to-within.from+1)
	s, steps := stretch{from, from}, 1+rng.IntN(1<<rng.IntN(6))
	separated := from > 0 && rng.IntN(3) == 0
	for ; s.to < within.to && !t.tokens[s.to].closes; steps-- {
		if separated && s.to > from && t.tokens[s.to-1].kind == t.tokens[from-1].kind || !separated && steps == 0 {
			break
		}
		next := max(s.to, int(t.tokens[s.to].partner)) + 1
		if next > within.to {
			break
		}
		s.to = next
	}
	return s
}

func (t *text) all() stretch { return stretch{0, len(t.tokens) - 1} }

// peel returns what is left of a stretch without a few tokens or brackets at each end, as a block is without its keywords.
func (t *text) peel(rng *rand.Rand, s stretch) stretch {
	const most = 4
	var room [64]int
	cuts := room[:0]
	for at := s.from; at < s.to; at = max(at, int(t.tokens[at].partner)) + 1 {
		cuts = append(cuts, at)
	}
	if len(cuts) < 2 {
		return stretch{s.to, s.to}
	}
	first := 1 + rng.IntN(min(most, len(cuts)-1))
	return stretch{cuts[first], cuts[len(cuts)-1-rng.IntN(1+rng.IntN(min(most, len(cuts)-first)))]}
}
