// Package calllist is a list of calls into a library, and its text. The text is what --call takes and what a
// workspace stores, so it holds all that is needed to run the calls, and must keep its meaning in later releases.
//
//	list      = { step }
//	step      = action ";" | ( "if" | "while" ) "(" call [ test NUMBER ] ")" "{" list "}" | "if" "(" NAME ")" "{" list "}"
//	action    = call | place "=" value
//	call      = [ place "=" ] [ cast ] function "(" [ value { "," value } ] ")"
//	function  = NAME [ "::$" SLOT ] | STRING | "$sum" | "$product" | "$less" | "$array"
//	cast      = "(char)" | "(int)" | "(double)" | "(struct)"
//	test      = "==" | "!=" | "<" | "<=" | ">" | ">="
//	place     = NAME [ "@" OFFSET [ ":" SIZE ] ]
//	value     = [ "(int64)" ] ( NUMBER | FLOAT | STRING | place [ "?" ] | "&" place | NUMBER "%" place | word )
//
// The words are listed with Kind. Any that a later release adds starts with "$", which no name can.
// A new line may stand for ";", and comments are as in C.
//
// A name is a variable of 8 bytes for the whole list, and starts as 0. A step is skipped, with its block, if a name or
// field that it uses is 0, unless "?" follows that. So nothing is called on the result of a call that failed.
package calllist

import (
	"iter"

	"spotfuzz/internal/binary/uses"
)

// The limits on a list, which are far above what a harness written by hand has.
const (
	MaxSteps = 256
	MaxArgs  = uses.MaxArgs
	MaxDepth = 4
	// MaxCallbackArgs is how many of its arguments a callback can use.
	MaxCallbackArgs = 6
	// MaxNew is the most that new() gives. A step that asks for more is skipped.
	MaxNew = 64 << 20
	// MaxRounds is how often the blocks of all loops are entered in one run, so that a list always ends.
	// It lets a loop read 40 MB in pages, or the rows of a large image.
	MaxRounds = 10000
)

// List is some steps, which are done in order.
type List []Step

// Step is a call, or with no Function, a copy of its one argument to To, or a test of it.
type Step struct {
	// To gets the result, if it has a name.
	To   Place
	Cast Cast
	// Function is a symbol of the library, or of one that it needs, such as free. Or it is Virtual.
	Function string
	Args     []Value

	// With a Block, Body is run if the low 32 bits of the result, as a signed number, pass the Test against Than.
	Block Block
	Test  Test
	Than  int32
	Body  List
}

// Cast says that a result is not a word.
type Cast string

// The casts. Char is for a bool, and has no sign. Double is for any floating-point result, which counts as 0.
// Struct is for a result in memory, whose address is written as the first argument on any processor.
const (
	Char   Cast = "char"
	Int    Cast = "int"
	Double Cast = "double"
	Struct Cast = "struct"
)

// Block says how often a step's body is run.
type Block string

// The blocks. While makes its call again after each round.
const (
	If    Block = "if"
	While Block = "while"
)

// Test is a comparison of C: one of Tests.
type Test string

// Tests lists them all.
var Tests = []Test{"==", "!=", "<", "<=", ">", ">="}

// Place is a variable, or with IsField, the memory at Offset bytes from where it points.
type Place struct {
	Name    string
	IsField bool
	Offset  int
	// Size is that of a field: 1, 2, 4 or 8, or 0 for a word. It is read with no sign.
	Size int
}

// All yields each step in the order of the text, a block's own before those of its body.
func (l List) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { l.each(yield) }
}

func (l List) each(yield func(*Step) bool) bool {
	for i := range l {
		if !yield(&l[i]) || !l[i].Body.each(yield) {
			return false
		}
	}
	return true
}

// Names lists the variables that steps set, or pass the address of, in the order of the text.
func (l List) Names() (names []string) {
	seen := map[string]bool{"": true}
	add := func(p Place) {
		if !p.IsField && !seen[p.Name] {
			seen[p.Name], names = true, append(names, p.Name)
		}
	}
	for s := range l.All() {
		for _, v := range s.Args {
			if v.Kind == Address {
				add(v.Place)
			}
		}
		add(s.To)
	}
	return names
}
