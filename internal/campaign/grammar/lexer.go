package grammar

import (
	"hash/maphash"
	"math"
)

// mode is a state of an ANTLR lexer, with the kinds of token that it knows. Of two that match the same text, the first wins.
type mode struct {
	lexemes []lexeme
}

type lexeme struct {
	*alternative
	// skipped is set if the lexer drops its text, and separates if it then stays in the mode.
	skipped, separates bool
}

// lexer tells where a mode's tokens end. It is an automaton whose states are made as they are needed.
type lexer struct {
	*Grammar
	starts map[*mode]*lexState
	states map[uint64]*lexState // by a hash of their places
	size   int                  // of all states

	frames  []frame
	frameOf map[place]int32
	seen    map[place]bool // in the state that is being made
	seed    maphash.Seed
}

// place is a point in a token. Its frame says where to go on after the rule, or is the complement of the lexeme's index.
type place struct {
	*alternative
	dot, frame int32
}

type frame struct {
	place
	depth int
}

type lexState struct {
	places []place // each before a terminal
	lexeme int     // the first that ends here, or noLexeme
	next   [256]*lexState
}

const (
	noLexeme = math.MaxInt32
	// These bound the automaton of a lexer whose rules are recursive. maxPlaces is some 100 MB.
	maxFrameDepth, maxPlaces = 32, 1 << 22
)

func newLexer(g *Grammar) *lexer {
	return &lexer{Grammar: g, starts: map[*mode]*lexState{}, states: map[uint64]*lexState{}, frameOf: map[place]int32{}, seed: maphash.MakeSeed()}
}

func (s *lexState) isToken() bool { return s.lexeme != noLexeme }
func (s *lexState) alive() bool   { return s.isToken() || len(s.places) > 0 }

// read returns the state after some text from the start of a token.
func (l *lexer) read(m *mode, text []byte) *lexState {
	if l.size > maxPlaces {
		*l = *newLexer(l.Grammar)
	}
	s := l.starts[m]
	if s == nil {
		s = l.begin()
		for i, x := range m.lexemes {
			l.add(s, place{x.alternative, 0, ^int32(i)})
		}
		l.starts[m] = s
	}
	for i := 0; i < len(text) && (i == 0 || s.alive()); i++ {
		s = l.step(s, text[i])
	}
	return s
}

func (l *lexer) begin() *lexState {
	l.seen = map[place]bool{}
	return &lexState{lexeme: noLexeme}
}

func (l *lexer) step(from *lexState, b byte) *lexState {
	if from.next[b] != nil {
		return from.next[b]
	}
	s := l.begin()
	for _, p := range from.places {
		if l.classes[^p.symbols[p.dot]].set.has(b) {
			l.add(s, place{p.alternative, p.dot + 1, p.frame})
		}
	}
	key := uint64(s.lexeme)
	for _, p := range s.places {
		key += maphash.Comparable(l.seed, p)
	}
	if l.states[key] == nil {
		l.states[key] = s
		l.size += len(s.places) + len(s.next)
	}
	from.next[b] = l.states[key]
	return from.next[b]
}

// add puts into s all the places that p leads to without reading a byte.
func (l *lexer) add(s *lexState, p place) {
	if int(p.dot) < len(p.symbols) && !p.symbols[p.dot].isRule() && p.frame < 0 && p.dot > 0 && !p.symbols[p.dot-1].isRule() {
		s.places = append(s.places, p) // there is one way to the middle of a word, and words can be many
		return
	}
	if l.seen[p] || len(l.seen) > maxPlaces/2 {
		return
	}
	l.seen[p] = true
	switch {
	case int(p.dot) < len(p.symbols) && !p.symbols[p.dot].isRule():
		s.places = append(s.places, p)
	case int(p.dot) < len(p.symbols):
		r := l.rules[p.symbols[p.dot]]
		back, ok := l.push(place{p.alternative, p.dot + 1, p.frame})
		for _, a := range r.alternatives {
			if ok && a != r.again {
				l.add(s, place{a, 0, back})
			}
		}
	case p.frame < 0:
		s.lexeme = min(s.lexeme, int(^p.frame))
	default:
		if again := l.rules[p.rule].again; again != nil {
			l.add(s, place{again, 1, p.frame})
		}
		l.add(s, l.frames[p.frame].place)
	}
}

func (l *lexer) push(back place) (_ int32, ok bool) {
	if index, known := l.frameOf[back]; known {
		return index, true
	}
	f := frame{place: back}
	if back.frame >= 0 {
		f.depth = l.frames[back.frame].depth + 1
	}
	if f.depth > maxFrameDepth {
		return 0, false
	}
	l.frames, l.size = append(l.frames, f), l.size+2
	l.frameOf[back] = int32(len(l.frames) - 1)
	return l.frameOf[back], true
}

// runsOn reports whether text is a token that the next byte might make a longer one.
func (l *lexer) runsOn(m *mode, text []byte, next byte) bool {
	s := l.read(m, text)
	return s.isToken() && l.step(s, next).alive()
}

// takesMore reports whether the token at the start of input is longer than n bytes.
func (l *lexer) takesMore(m *mode, input []byte, n int) bool {
	const lookAhead = 64 // so that an unclosed string does not make a parse quadratic
	s := l.read(m, input[:n])
	for _, b := range input[n:min(len(input), n+lookAhead)] {
		if s = l.step(s, b); s.isToken() || !s.alive() {
			break
		}
	}
	return s.isToken()
}

// keeps reports whether a short text is a token for the parser, as a space is where an earlier rule takes it.
func (l *lexer) keeps(m *mode, text []byte) bool {
	const short = 2 // bytes, as in "\r\n"; a parse asks about every part of a run of spaces
	if len(text) > short {
		return false
	}
	s := l.read(m, text)
	return s.isToken() && !m.lexemes[s.lexeme].skipped
}

// separator returns white space that the mode skips and that ends a token, if there is any.
func (l *lexer) separator(m *mode, token []byte) (_ byte, ok bool) {
	for _, b := range []byte(" \n\t\r") {
		if s := l.read(m, []byte{b}); s.isToken() && m.lexemes[s.lexeme].separates && !l.runsOn(m, token, b) {
			return b, true
		}
	}
	return 0, false
}
