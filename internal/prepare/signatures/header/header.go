// Package header reads the declarations of C and C++ headers, with no compiler and none of the system's headers.
//
// A short prelude has the types of the C library, at the sizes of the library's processor. The headers are preprocessed,
// with an empty file for any that is missing, and cut into declarations. One that does not parse is mended if it has
// an unknown macro or points to an unknown type, and is otherwise left out.
package header

import (
	"bytes"
	"debug/dwarf"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"modernc.org/cc/v4"

	"spotfuzz/internal/binary/elfimage"
)

// Declaration is a function's type, with the names of its parameters where it has them.
type Declaration struct {
	Type  *dwarf.FuncType
	Names []string
}

// Header is what some headers declare.
type Header struct {
	Functions map[string]Declaration
	// Numbers and Texts have the macros that are a plain constant.
	Numbers map[string]int64
	Texts   map[string]string
	// Unread has every name in the declarations that were left out. Problem says what was wrong with the first, or with a directive.
	Unread  map[string]bool
	Problem error
	CPlusPlus
}

// maxExpansion is far above the tokens that any real header's macros give, and ends one that multiplies without end.
const maxExpansion = 20 << 20

const cPlusPlusMacros = "#define __cplusplus 201703L\n#define __has_cpp_attribute(x) 0\n#define __has_feature(x) 0\n"

// Read reads headers in order, as for the processor of a library. A folder among them is searched for what they include.
// For a library of C++ they are read once more, as that language.
func Read(paths []string, library *elfimage.Image, isCPlusPlus bool) (h *Header, err error) {
	defer func() {
		if r := recover(); r != nil { // the parser panics at some forms that it does not know
			h, err = nil, fmt.Errorf("cannot parse %s: %.100v; leave --header out to have the types guessed", strings.Join(paths, " and "), r)
		}
	}()
	target := targetOf(library)
	abi, err := cc.NewABI("linux", target.like)
	if err != nil {
		return nil, err
	}
	files, err := newFiles(paths, target.triple)
	if err != nil {
		return nil, err
	}
	config := &cc.Config{
		ABI: abi, FS: files, FSOnly: true, IncludePaths: append([]string{""}, files.folders...), SysIncludePaths: files.folders,
		PragmaHandler: files.pragma, Header: true, ABILayout: true, IgnoreStaticAssert: true, ExpansionLimit: maxExpansion,
	}
	var text bytes.Buffer
	sources := append([]cc.Source{{Name: "<predefined>", Value: target.macros(library) + prelude}}, files.sources...)
	h = &Header{Functions: map[string]Declaration{}, Numbers: map[string]int64{}, Texts: map[string]string{}, Unread: map[string]bool{}}
	if err := cc.Preprocess(config, append(sources, cc.Source{Name: macrosFile}), &text); err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		h.Problem = fmt.Errorf("%s%s", tidy(first), files.advice())
	}
	declarations, macros, _ := strings.Cut(text.String(), macrosMark)
	h.readMacros(macros)
	tree := h.parse(config, cut(declarations), files.advice())
	if tree != nil {
		h.collect(tree)
	}
	if isCPlusPlus {
		text.Reset()
		clear(files.once)
		sources[0].Value = target.macros(library) + cPlusPlusMacros + prelude
		err := cc.Preprocess(config, sources, &text)
		h.CPlusPlus = readCPlusPlus(text.String(), err == nil)
	}
	return h, nil
}

var sourcePlace = regexp.MustCompile(` \(\w+\.go:\d+:.*`)

// tidy takes from the parser's message the place in its own source.
func tidy(message string) string { return sourcePlace.ReplaceAllString(message, "") }

var (
	numberMacro = regexp.MustCompile(`^"(\w+)"[\s(]*(-?(?:0[xX][[:xdigit:]]+|\d+))[uUlL]*[\s)]*(?:<<[\s(]*(\d+)[uUlL]*[\s)]*)?$`)
	textMacro   = regexp.MustCompile(`^"(\w+)"\s*"([^"\\]*)"\s*$`)
)

// readMacros takes lines that have a macro's name in quotes, and then its expansion.
func (h *Header) readMacros(lines string) {
	for line := range strings.Lines(lines) {
		line = strings.TrimSpace(line)
		if m := numberMacro.FindStringSubmatch(line); m != nil {
			shift, _ := strconv.Atoi(m[3])
			if n, err := strconv.ParseInt(m[2], 0, 64); err == nil {
				h.Numbers[m[1]] = n << shift
			}
		} else if m := textMacro.FindStringSubmatch(line); m != nil {
			h.Texts[m[1]] = m[2]
		}
	}
}
