// Package api describes a library's exported functions by what a fuzzer needs to know to call them.
// Package prepare/signatures fills it in, from a header or from the library itself.
package api

import (
	"slices"
	"strings"
)

// API has the functions that a library exports.
type API struct {
	// Word is the size of an address.
	Word int
	// Functions are in the order of their symbols.
	Functions []*Function
	Bases
}

// Bases has the base with which each C++ class starts. The base's methods take an object of the class too.
type Bases map[string]string

// Lineage lists a class, its base, and so on.
func (b Bases) Lineage(class string) (all []string) {
	for ; class != "" && !slices.Contains(all, class); class = b[class] {
		all = append(all, class)
	}
	return all
}

// IsA reports whether an object of one type is also of another.
func (b Bases) IsA(class, other string) bool {
	return class == other || b[class] != "" && slices.Contains(b.Lineage(class), other)
}

// Source says where a function's types come from. A later one is more reliable.
type Source uint8

// The sources.
const (
	// Code is the machine code and the function's name. All that it says is a guess.
	Code Source = iota
	// Client is that, corrected by the calls that a program was seen to make.
	Client
	// Mangling is a C++ symbol, which has the parameters but not the result.
	Mangling
	Debug
	Header
)

// Role is what a function is for, as far as its name and its code tell.
type Role uint8

// The roles.
const (
	Other Role = iota
	// Creates is for a function that makes or initialises an object: a constructor.
	Creates
	// Parses is for one whose name says that it reads, loads or decodes data.
	Parses
	// Configures is for one that sets or enables something, and so comes before parsing.
	Configures
	// Inspects is for one that looks at, walks or prints an object.
	Inspects
	// Edits is for one that adds to, or takes from, an object. It may take over or free the objects that it is given.
	Edits
	// Destroys is for one that ends an object's life. Use.Freed says which.
	Destroys
)

// Function is one that is exported, a virtual method, or the signature of a callback.
type Function struct {
	// Symbol is what a call list calls it by. Name is the same for C, and "space::Class::method" for C++.
	Symbol, Name string
	// Class is set for a method, constructor or destructor. One of Params is then `this`.
	Class string
	// Params has a result that is returned in memory first, as a Struct. A small structure that is passed by value is a parameter for each word.
	Params   []Param
	Result   Type
	Variadic bool
	Role     Role
	// Fresh is set if the result is newly allocated, and so the caller's to free.
	Fresh bool
	// Address is set in a library whose names say nothing. Functions that belong together lie near each other.
	Address uint64
	// Reach is how many instructions a call can lead to, without calls through pointers.
	Reach  int
	Source Source
	// Unfit says why it should not be called, if so: it takes a large structure by value, or the header does not declare it.
	Unfit string
}

// Param is a parameter.
type Param struct {
	Name string
	Type
	Use Use
	// Position is the word of the arguments at which it is passed, or -1 for one in a register of its own.
	Position int
	// IsResult is for the room for a result. If that is a smart pointer, To is what it points to.
	IsThis, IsResult bool
}

// Use is a set of things that a function's code does with an argument, on some path.
type Use uint8

// The uses.
const (
	// Read and Written are for the memory that it points to.
	Read Use = 1 << iota
	Written
	// Freed is for an argument that is dead afterwards. For an Out, that is what it points to.
	Freed
	// Kept is for one that is stored in another object.
	Kept
	// Tested is for one that is compared with 0, and so may perhaps be null.
	Tested
	// Returned is for one that is the result too.
	Returned
)

// Has reports whether the set has any of some uses.
func (u Use) Has(some Use) bool { return u&some != 0 }

// Find returns the function with a symbol, or nil.
func (a *API) Find(symbol string) *Function {
	i, found := slices.BinarySearchFunc(a.Functions, symbol, func(f *Function, s string) int { return strings.Compare(f.Symbol, s) })
	if !found {
		return nil
	}
	return a.Functions[i]
}

// ReturnsInMemory reports whether the first parameter is for the result.
func (f *Function) ReturnsInMemory() bool { return len(f.Params) > 0 && f.Params[0].IsResult }

// Index returns the position of the first parameter of one of some kinds, or -1.
func (f *Function) Index(kinds ...Kind) int {
	return slices.IndexFunc(f.Params, func(p Param) bool { return slices.Contains(kinds, p.Kind) })
}
