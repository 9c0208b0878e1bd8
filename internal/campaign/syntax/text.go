package syntax

import (
	"bytes"
	"hash/crc32"
	"math/rand/v2"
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
		if bytes.IndexByte([]byte("([{"), data[at]) >= 0 {
			open = append(open, len(t.tokens))
		} else if closer := bytes.IndexByte([]byte(")]}"), data[at]); closer >= 0 && len(open) > 0 {
			if opener := &t.tokens[open[len(open)-1]]; data[opener.start] == "([{"[closer] {
				opener.partner, next.closes, open = int32(len(t.tokens)), true, open[:len(open)-1]
			}
		}
		t.tokens = append(t.tokens, next)
		for at += n; at < len(data) && (data[at] == ' ' || data[at] == '\t'); {
			at++
		}
	}
	t.tokens = append(t.tokens, token{start: int32(len(data)), kind: kindEdge, closes: true})
}

// stretch is the tokens from one up to another. It may be empty.
type stretch struct{ from, to int }

func (t *text) bytes(from, to int) []byte { return t.data[t.tokens[from].start:t.tokens[to].start] }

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
