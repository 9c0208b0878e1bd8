// Package csource writes lists of calls as C that needs neither spotfuzz nor the library's header.
//
// Each function is declared by the kinds of value that it is passed, with long for any word. A source has only those
// parts of support.txt that its calls use. It is C++ if the library is, so that it can catch exceptions.
package csource

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"spotfuzz/internal/target/calllist"
)

//go:embed support.txt
var support string

// Library is what a source must know of the one that it calls.
type Library struct {
	// Name is that of its file, and Soname the one by which a program asks the loader for it.
	Name, Soname string
	IsCPlusPlus  bool
	// These are the symbols that it expects of a host program.
	HostFunctions, HostVariables []string
}

// Source is a file of C or C++.
type Source struct {
	Text string
	// Ending is that of its name, and Compiler the usual command for it.
	Ending, Compiler string
}

// Program returns one that makes the calls on the file that its argument names, or else on an input.
func Program(list calllist.List, library Library, input string) Source {
	w := newWriter(library, "program")
	w.function("calls", list)
	s := w.source()
	s.Text = fmt.Sprintf("// Calls %s on the bytes of a file.\n//\n//\t%s -o calls calls%s PATH-OF-THE-LIBRARY\n//\t./calls %s\n%s",
		commentText(library.Name), s.Compiler, s.Ending, commentText(input), strings.ReplaceAll(makeWay(s.Text), "THE-INPUT", commentText(input)))
	return s
}

// Harness returns one for libFuzzer, which makes the calls of each list on every input.
func Harness(lists []calllist.List, library Library) Source {
	w, runs := newWriter(library, "harness"), ""
	for i, list := range lists {
		name := fmt.Sprint("calls_", i+1)
		w.function(name, list)
		runs += "\trun(" + name + ");\n"
	}
	s := w.source()
	s.Text = fmt.Sprintf("// A libFuzzer harness for %s. Link it with an instrumented build, if there is one.\n//\n//\t%s -fsanitize=fuzzer,address harness%s PATH-OF-THE-LIBRARY\n%s",
		commentText(library.Name), map[bool]string{false: "clang", true: "clang++"}[w.IsCPlusPlus], s.Ending, makeWay(strings.Replace(s.Text, "\t// each list\n", runs, 1)))
	return s
}

func commentText(text string) string { return strings.Trim(calllist.Quote(text), `"`) }

type writer struct {
	Library
	// form is "program" or "harness", and needs has the parts of support.txt.
	form  string
	needs map[string]bool
	// declared has the functions in the order of their first use, and callbacks their definitions.
	declared  []*function
	callbacks []string
	code      strings.Builder
	// roomy has the variables of the present list whose address is passed.
	roomy map[string]bool
	// stores counts the steps that set each of its variables, and made has those that are sure to hold a block at the present step.
	stores map[string]int
	made   []string
}

func newWriter(library Library, form string) *writer {
	return &writer{Library: library, form: form, needs: map[string]bool{"start": true, "end": true}}
}

func (w *writer) need(parts ...string) {
	for _, part := range parts {
		w.needs[part] = true
	}
}

// parts returns some of support.txt. A part starts with a line such as "//: name", or "//: name form" if it is for one form.
func (w *writer) parts(want func(name string) bool) (text string) {
	for _, part := range strings.Split(support, "//: ")[1:] {
		title, code, _ := strings.Cut(part, "\n")
		if name, form, _ := strings.Cut(title, " "); w.needs[name] && want(name) && cmp.Or(form, w.form) == w.form {
			text += code
		}
	}
	return text
}

func (w *writer) source() Source {
	var declarations string
	for _, f := range w.declared {
		declarations += f.declaration()
	}
	if len(w.HostFunctions)+len(w.HostVariables) > 0 {
		declarations += "\n// The library expects these of its host.\n"
	}
	for i, symbol := range w.HostFunctions {
		declarations += fmt.Sprintf("long host_%d(void) __asm__(%s);\nlong host_%[1]d(void) { return 0; }\n", i, calllist.Quote(symbol))
	}
	for i, symbol := range w.HostVariables {
		declarations += fmt.Sprintf("long host_variable_%d[1024] __asm__(%s);\n", i, calllist.Quote(symbol))
	}
	s, call := Source{Ending: ".c", Compiler: "cc"}, "calls();"
	if w.IsCPlusPlus {
		s.Ending, s.Compiler, call = ".cc", "c++", "try { calls(); } catch (...) {}"
		declarations = "extern \"C\" {\n" + declarations + "}\n"
	}
	s.Text = w.parts(func(name string) bool { return name != "end" }) + strings.Join(w.callbacks, "") + declarations + w.code.String() + "\n" +
		strings.Replace(w.parts(func(name string) bool { return name == "end" }), "calls();", call, 1)
	return s
}

var (
	ownSymbol   = regexp.MustCompile(`(?m)^static (?:struct .*}|[^(\n]*?) \**(\w+)[;(\[]`)
	wordOrQuote = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|\w+`)
)

// makeWay renames the source's own functions and variables that have a symbol of the library's, which the assembler would take for them.
func makeWay(text string) string {
	clashes := map[string]bool{}
	for _, m := range ownSymbol.FindAllStringSubmatch(text, -1) {
		clashes[m[1]] = strings.Contains(text, `__asm__("`+m[1]+`")`)
	}
	return wordOrQuote.ReplaceAllStringFunc(text, func(word string) string {
		if clashes[word] {
			return "own_" + word
		}
		return word
	})
}
