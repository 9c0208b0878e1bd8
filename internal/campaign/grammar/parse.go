package grammar

import (
	"cmp"
	"slices"
)

// maxItems bounds a parse at some 20 ms. What it has not reached by then is left as it is.
const maxItems = 150_000

// span is a part of an input that a rule derives. An empty one is a place for something optional.
type span struct {
	rule       symbol
	start, end int32
}

// parsed is the structure of an input, as far as it follows the grammar.
type parsed struct {
	spans  []span
	tokens []tokenStart // in order
	// valid is how many bytes follow it, and open is what must come after those to end an input.
	valid int
	open  []symbol
	whole bool
}

type tokenStart struct {
	at   int32
	mode *mode
}

// modeAt returns nil unless a token starts there.
func (p *parsed) modeAt(at int32) *mode {
	if i, found := slices.BinarySearchFunc(p.tokens, at, func(t tokenStart, at int32) int { return cmp.Compare(t.at, at) }); found {
		return p.tokens[i].mode
	}
	return nil
}

// item is an alternative that has been matched from origin up to its dot, as in Earley's algorithm.
type item struct {
	*alternative
	dot, origin, end int32
	// before is the item that this one advances, and child the finished item that took it there, or none.
	before, child int32
	// parent is the item that first wanted this one's rule.
	parent int32
	// nextWaiting links the items that want one rule at one place.
	nextWaiting int32
}

const none = -1

type itemKey struct {
	*alternative
	dot, origin int32
}

// parser is Earley's, with one derivation kept for each item.
type parser struct {
	*Grammar
	lexer   *lexer
	input   []byte
	items   []item
	scanned []item
	seen    map[itemKey]struct{} // at the present place
	waiting map[[2]int32]int32   // by place and rule
}

func newParser(g *Grammar) *parser {
	return &parser{Grammar: g, lexer: newLexer(g), seen: map[itemKey]struct{}{}, waiting: map[[2]int32]int32{}}
}

func (p *parser) parse(input []byte) parsed {
	clear(p.waiting)
	top := &alternative{symbols: []symbol{p.start}, rule: none}
	p.input, p.items = input, append(p.items[:0], item{alternative: top, before: none, child: none, parent: none})
	const largeSet = 4096
	for before, first := 0, 0; ; {
		// Clearing a map takes as long as it has ever been large.
		if clear(p.seen); len(p.items)-before > largeSet {
			p.seen = map[itemKey]struct{}{}
		}
		before = first
		p.scanned = p.scanned[:0]
		for i := first; i < len(p.items) && i < 2*maxItems; i++ {
			p.process(int32(i))
		}
		if len(p.scanned) == 0 || len(p.items) > maxItems {
			return p.result(first, top)
		}
		first, p.items = len(p.items), append(p.items, p.scanned...)
	}
}

func (p *parser) process(index int32) {
	it := p.items[index]
	if int(it.dot) == len(it.symbols) {
		if it.skippedIn != nil && p.lexer.keeps(it.skippedIn, p.input[it.origin:it.end]) {
			return
		}
		// A rule that ends where it began is nullable, and has been passed over already.
		w, wanted := p.waiting[[2]int32{it.origin, int32(it.rule)}]
		for ; wanted && w != none && it.origin < it.end; w = p.items[w].nextWaiting {
			p.advance(w, index, it.end)
		}
		return
	}
	next, more := it.symbols[it.dot], int(it.end) < len(p.input)
	if !next.isRule() {
		if more && p.classes[^next].set.has(p.input[it.end]) {
			it.dot, it.end, it.before, it.child = it.dot+1, it.end+1, index, none
			p.scanned = append(p.scanned, it)
		}
		return
	}
	r := p.rules[next]
	if more && r.first.has(p.input[it.end]) {
		p.predict(index, next)
	}
	// The lexer takes the longest token, so two words with nothing between them may be one.
	inWord := r.isGap && it.mode != nil && more && it.end > it.origin && isWord(p.input[it.end-1]) && isWord(p.input[it.end]) &&
		p.lexer.takesMore(it.mode, p.input[it.origin:], int(it.end-it.origin))
	if r.nullable && !inWord {
		p.advance(index, none, it.end)
	}
}

func (p *parser) predict(index int32, r symbol) {
	at := p.items[index].end
	key := [2]int32{at, int32(r)}
	last, predicted := p.waiting[key]
	p.waiting[key], p.items[index].nextWaiting = index, last
	if predicted {
		return
	}
	p.items[index].nextWaiting = none
	for a := range p.rules[r].candidates(p.input[at:]) {
		if len(p.items) > 2*maxItems {
			return
		}
		if a.first.has(p.input[at]) {
			p.items = append(p.items, item{alternative: a, origin: at, end: at, before: none, child: none, parent: index})
		}
	}
}

func (p *parser) advance(index, child, end int32) {
	it := p.items[index]
	it.dot, it.end, it.before, it.child = it.dot+1, end, index, child
	key := itemKey{it.alternative, it.dot, it.origin}
	if _, known := p.seen[key]; !known {
		p.seen[key] = struct{}{}
		p.items = append(p.items, it)
	}
}

// result reads the structure off the last set of items, which starts at first.
func (p *parser) result(first int, top *alternative) (out parsed) {
	last := first
	if at := slices.IndexFunc(p.items[first:], func(it item) bool { return it.alternative == top && it.dot == 1 }); at >= 0 {
		last += at
	}
	out.valid = int(p.items[last].end)
	out.whole = p.items[last].alternative == top && p.items[last].dot == 1 && out.valid == len(p.input)
	var work []int32
	for i, skip := int32(last), int32(0); i != none; i, skip = p.items[i].parent, 1 {
		it := p.items[i]
		work, out.open = append(work, i), append(out.open, it.symbols[it.dot+skip:]...)
	}
	for len(work) > 0 {
		it := p.items[work[len(work)-1]]
		work = work[:len(work)-1]
		for ; it.before != none; it = p.items[it.before] {
			s := it.symbols[it.dot-1]
			if !s.isRule() || p.rules[s].inToken {
				continue
			}
			if !p.rules[s].fixed {
				out.spans = append(out.spans, span{s, p.items[it.before].end, it.end})
			}
			if it.child == none {
				continue
			}
			if child := p.items[it.child]; child.mode != nil {
				out.tokens = append(out.tokens, tokenStart{child.origin, child.mode})
			} else {
				work = append(work, it.child)
			}
		}
	}
	slices.SortFunc(out.tokens, func(a, b tokenStart) int { return cmp.Compare(a.at, b.at) })
	return out
}
