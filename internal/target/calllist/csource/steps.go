package csource

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/target/calllist"
)

// function is one of the library's, as it is declared for the arguments of some calls.
type function struct{ symbol, name, result, params string }

func (f *function) declaration() string {
	if f.name == f.symbol {
		return fmt.Sprintf("%s %s(%s);\n", f.result, f.name, f.params)
	}
	return fmt.Sprintf("%s %s(%s) __asm__(%s);\n", f.result, f.name, f.params, calllist.Quote(f.symbol))
}

var (
	notInName = regexp.MustCompile(`\W+`)
	// ownName matches what the C library's headers, the compiler or support.txt may have a meaning for.
	ownName = regexp.MustCompile(`^([a-z\d]+|[A-Z\d_]+|[_\d].*|.*_(t|r|unlocked|alloc|memalign)|(new|input|open|close|read|get|callback|calls|host|block|word)_` +
		`(bytes|block|string|path|std_string|vector|pair|stream|descriptor|files?|input|field|count|sum|product|less|array|\d+|variable_\d+))$`)
	// plainVariable matches the usual names of variables, which have no such meaning.
	plainVariable = regexp.MustCompile(`^([a-z]|[a-z_]+\d+|out|item|node|doc|handle|result|entry|info|ctx|text|buffer|len|count)$`)
)

// declare returns the name of a function. One that is called with other kinds of argument too has a name for each.
func (w *writer) declare(f function) string {
	f.name = notInName.ReplaceAllString(strings.ReplaceAll(symbols.Readable(f.symbol), "~", "destroy_"), "_")
	if ownName.MatchString(f.name) {
		f.name = "call_" + f.name
	}
	first := f.name
	for n := 2; ; n++ {
		i := slices.IndexFunc(w.declared, func(other *function) bool { return other.name == f.name })
		if i < 0 {
			w.declared = append(w.declared, &f)
			return f.name
		} else if *w.declared[i] == f {
			return f.name
		}
		f.name = fmt.Sprint(first, "_", n)
	}
}

// function writes one that makes the calls of a list.
func (w *writer) function(name string, list calllist.List) {
	w.roomy, w.stores, list = map[string]bool{}, map[string]int{}, list.WithoutIdleTests()
	var names []string
	var start string
	for s := range list.All() {
		if names = append(names, s.To.Name); !s.To.IsField {
			w.stores[s.To.Name]++
		}
		for _, v := range s.Args {
			names = append(names, v.Place.Name)
			w.roomy[v.Place.Name] = w.roomy[v.Place.Name] || v.Kind == calllist.Address && !v.Place.IsField
		}
		if s.Block == calllist.While {
			start = fmt.Sprintf("\tint rounds = %d; // so that every loop ends\n", calllist.MaxRounds)
		}
	}
	body, scalar := w.steps(list, "\t"), "long"
	if w.needs["escape"] {
		body, scalar = w.escapable(list), "volatile long"
	}
	fmt.Fprintf(&w.code, "\nstatic void %s(void) {\n", name)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if w.roomy[name] {
			fmt.Fprintf(&w.code, "\tlong %s[8] = {0}; // with room for more than a word\n", variableName(name))
		} else if name != "" {
			fmt.Fprintf(&w.code, "\t%s %s = 0;\n", scalar, variableName(name))
		}
	}
	for _, state := range [][2]string{{"reader", "position = 0"}, {"std::string", "strings.clear()"}, {"std::istream", "streams.clear()"}, {"std::vector", "vectors.clear()"}} {
		if w.needs[state[0]] && w.form == "harness" {
			start += "\t" + state[1] + ";\n"
		}
	}
	w.code.WriteString(start + body + "}\n")
}

var endsLife = regexp.MustCompile(`(?i)free|destroy|delete|close|release|decref|unref|dispose`)

// escapable writes steps that a callback may leave. A harness then still makes the last calls, which free the objects, or it would run out of memory.
func (w *writer) escapable(list calllist.List) (text string) {
	end := len(list)
	for w.form == "harness" && end > 0 && endsLife.MatchString(list[end-1:].String()) && list[end-1].Block != calllist.While && len(list[end-1].Body) <= 1 {
		end--
	}
	for _, part := range []calllist.List{list[:end], list[end:]} {
		if len(part) > 0 {
			text += "\tif (!setjmp(escape)) {\n" + w.steps(part, "\t\t") + "\t}\n"
		}
	}
	return text
}

func variableName(name string) string {
	if plainVariable.MatchString(name) && !strings.HasPrefix(name, "call") {
		return name
	}
	return name + "_value"
}

var resultTypes = map[calllist.Cast]string{"": "long", calllist.Char: "unsigned char", calllist.Int: "int", calllist.Double: "double", calllist.Struct: "in_memory"}

func (w *writer) steps(list calllist.List, indent string) (text string) {
	defer func(outer []string) { w.made = outer }(w.made)
	for _, s := range list {
		conditions, action := w.step(s)
		if s.Function == "" && s.Args[0].Kind == calllist.New && len(conditions) == 0 && w.stores[s.To.Name] == 1 && !w.roomy[s.To.Name] {
			w.made = append(w.made, variableName(s.To.Name))
		}
		if s.Block == "" && len(conditions) == 0 {
			text += indent + action + ";\n"
			continue
		} else if s.Block == "" {
			text += fmt.Sprintf("%sif (%s) %s;\n", indent, strings.Join(conditions, " && "), action)
			continue
		}
		if s.To.Name != "" {
			action = "(" + action + ")"
		}
		if s.Function != "" { // and not only a name
			conditions = append(conditions, fmt.Sprintf("(int)%s %s %d", action, s.Test, s.Than))
		} else if len(conditions) == 0 {
			conditions = []string{action}
		}
		if s.Block == calllist.While {
			conditions = append(conditions, "rounds-- > 0")
		}
		text += fmt.Sprintf("%s%s (%s) {\n%s%[1]s}\n", indent, s.Block, strings.Join(conditions, " && "), w.steps(s.Body, indent+"\t"))
	}
	return text
}

// call returns an expression that makes a step's call, with arguments of some types.
func (w *writer) call(s calllist.Step, types, args []string) string {
	before, after, all := "", "", args
	if s.TakesOldStrings() {
		w.need("old-strings")
	}
	if s.Cast == calllist.Struct {
		w.need("in-memory")
		w.IsCPlusPlus, before, after, types, args = true, "(long)new ((void *)"+args[0]+") in_memory(", ")", types[1:], args[1:]
	}
	f := function{symbol: s.Function, result: resultTypes[s.Cast], params: cmp.Or(strings.Join(types, ", "), "void")}
	var callee string
	if slot, object, isVirtual := s.Slot(); isVirtual {
		callee = fmt.Sprintf("((%s (*)(%s))(*(void ***)%s)[%d])", f.result, f.params, all[object], slot)
	} else if calllist.IsBuiltIn(s.Function) {
		callee, args = "word_"+s.Function[1:], []string{"(long)" + args[0], "(long)" + args[len(args)-1]}
		w.need(s.Function)
	} else {
		callee = w.declare(f)
	}
	return before + callee + "(" + strings.Join(args, ", ") + ")" + after
}

// step returns what must hold for a step to be done, and an expression that does it.
func (w *writer) step(s calllist.Step) (conditions []string, action string) {
	var types, args []string
	require := func(condition string) {
		if condition != "" && !slices.Contains(conditions, condition) && !slices.Contains(w.made, condition) {
			conditions = append(conditions, condition)
		}
	}
	for _, v := range s.Args {
		its, text := w.value(v)
		types, args = append(types, its), append(args, text)
		require(w.condition(v))
	}
	if s.Function != "" {
		if action = w.call(s, types, args); s.Cast == calllist.Double && (s.To.Name != "" || s.Block != "") {
			action = "(" + action + ", 0)"
		}
	} else if action = bitsOf(s.Args[0], args[0]); strings.HasSuffix(types[0], "*") {
		action = "(long)" + action
	}
	switch to := s.To; {
	case to.IsField:
		require(w.variable(to.Name))
		action = fmt.Sprintf("*(%s *)(%s + %d) = %s", fieldTypes[to.Size], w.variable(to.Name), to.Offset, action)
	case to.Name != "":
		action = w.variable(to.Name) + " = " + action
	}
	return conditions, action
}
