package csource

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"spotfuzz/internal/target/calllist"
)

const pointer = "const void *"

var fieldTypes = map[int]string{0: "long", 1: "uint8_t", 2: "uint16_t", 4: "uint32_t", 8: "uint64_t"}

// inputs has the values that have no operands, each with its type and the parts of support.txt that it needs.
var inputs = map[calllist.Kind]struct{ its, text, needs string }{
	calllist.Data:          {pointer, "data", ""},
	calllist.Size:          {"long", "size", ""},
	calllist.End:           {pointer, "(data + size)", ""},
	calllist.String:        {pointer, "input_string()", "string"},
	calllist.Path:          {pointer, "input_path()", "path"},
	calllist.File:          {pointer, "open_file(input_path(), O_RDONLY)", "path open file"},
	calllist.Descriptor:    {"long", "open_descriptor(input_path(), O_RDONLY)", "path open"},
	calllist.StdString:     {pointer, "input_std_string()", "std::string"},
	calllist.Stream:        {pointer, "input_stream()", "std::string std::istream"},
	calllist.StdPath:       {pointer, "&*strings.emplace(strings.end(), input_path())", "std::string path"},
	calllist.Vector:        {pointer, "input_vector()", "std::vector"},
	calllist.View:          {pointer, "input_pair(size, (long)data)", "pair"},
	calllist.Span:          {pointer, "input_pair((long)data, size)", "pair"},
	calllist.OutStream:     {pointer, "new_stream()", "std::ostream"},
	calllist.OutPath:       {pointer, `"/dev/null"`, ""},
	calllist.OutFile:       {pointer, `open_file("/dev/null", O_WRONLY)`, "open file"},
	calllist.OutDescriptor: {"long", `open_descriptor("/dev/null", O_WRONLY)`, "open"},
}

func (w *writer) variable(name string) string {
	if w.roomy[name] {
		return "*" + variableName(name)
	}
	return variableName(name)
}

func (w *writer) load(p calllist.Place) string {
	if !p.IsField {
		return w.variable(p.Name)
	}
	w.need("field")
	return fmt.Sprintf("get_field(%s, %d, sizeof(%s))", w.variable(p.Name), p.Offset, fieldTypes[p.Size])
}

// condition is what must hold for a step with this value to be done, or "".
func (w *writer) condition(v calllist.Value) string {
	switch {
	case v.Kind == calllist.Variable && !v.OrZero:
		return w.load(v.Place)
	case v.Kind == calllist.Address && v.Place.IsField:
		return w.variable(v.Place.Name)
	case v.Kind == calllist.Index:
		return "(int)" + w.load(v.Place) + " > 0"
	case v.Kind == calllist.New && v.Place.Name != "":
		return fmt.Sprintf("%s - 1ul < %d", w.load(v.Place), calllist.MaxNew)
	}
	return ""
}

// value returns the type and the text of one.
func (w *writer) value(v calllist.Value) (its, text string) {
	if v.Wide {
		v.Wide = false
		_, text = w.value(v)
		return "long long", text
	}
	if in, ok := inputs[v.Kind]; ok {
		w.need(strings.Fields(in.needs)...)
		w.IsCPlusPlus = w.IsCPlusPlus || strings.HasPrefix(in.needs, "std::")
		return in.its, in.text
	}
	switch v.Kind {
	case calllist.Number:
		return "long", number(v.N)
	case calllist.Float32:
		return "float", v.String()
	case calllist.Float64:
		return "double", v.String()
	case calllist.Literal:
		return pointer, v.String()
	case calllist.StdText:
		w.need("std::string")
		w.IsCPlusPlus = true
		return pointer, "&*strings.emplace(strings.end(), " + calllist.Quote(v.Text) + ")"
	case calllist.Variable:
		return "long", w.load(v.Place)
	case calllist.Index:
		return "long", fmt.Sprintf("%du %% (int)%s", uint32(v.N), w.load(v.Place))
	case calllist.Address:
		if v.Place.IsField {
			return pointer, fmt.Sprintf("((char *)%s + %d)", w.variable(v.Place.Name), v.Place.Offset)
		}
		return pointer, variableName(v.Place.Name)
	case calllist.New:
		if w.need("new"); v.Place.Name != "" {
			return pointer, "new_block(" + w.load(v.Place) + ")"
		}
		return pointer, fmt.Sprintf("new_block(%d)", v.N)
	case calllist.Symbol:
		return pointer, "(void *)" + w.declare(function{symbol: v.Text, result: "long", params: "void"})
	}
	return pointer, "(void *)" + w.callback(v)
}

func number(n int64) string {
	if n == math.MinInt64 {
		return "INT64_MIN"
	}
	return fmt.Sprint(n)
}

// bitsOf returns the text of a value as a field gets it.
func bitsOf(v calllist.Value, text string) string {
	switch v.Kind {
	case calllist.Float32:
		return fmt.Sprintf("%#x /* %s */", math.Float32bits(float32(v.Real)), text)
	case calllist.Float64:
		return fmt.Sprintf("%#x /* %s */", math.Float64bits(v.Real), text)
	}
	return text
}

// callback defines one, and returns its name.
func (w *writer) callback(v calllist.Value) string {
	var body string
	switch read := fmt.Sprintf("read_input(a%d, a%d)", v.N, v.M); v.Kind {
	case calllist.Returns:
		body, v.N = "return "+number(v.N)+";", 0
	case calllist.Echo:
		body = fmt.Sprintf("return a%d;", v.N)
	case calllist.Reader:
		w.need("reader")
		body = "return " + read + ";"
	case calllist.Filler:
		w.need("reader", "escape")
		body = fmt.Sprintf("if ((uint32_t)a%d > size - position) longjmp(escape, 1); return %s;", v.M, read)
	default:
		w.need("escape")
		body = "longjmp(escape, 1);"
	}
	params := []string{"void"}
	for i := range int(max(v.N, v.M)) {
		params = append(params[:i], fmt.Sprint("long a", i+1))
	}
	rest := fmt.Sprintf("(%s) { %s }\n\n", strings.Join(params, ", "), body)
	i := slices.IndexFunc(w.callbacks, func(text string) bool { return strings.HasSuffix(text, rest) })
	if i < 0 {
		i, w.callbacks = len(w.callbacks), append(w.callbacks, fmt.Sprint("static long callback_", len(w.callbacks)+1, rest))
	}
	return fmt.Sprint("callback_", i+1)
}
