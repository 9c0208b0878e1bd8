package client

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode"

	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
)

const (
	// blockName starts the names of the program's own structures and buffers.
	blockName = "s"
	// roomySize is for those whose size is not declared. It is that of the usual buffer, and more than nearly any structure.
	roomySize = 64 << 10
	// maxLiteral is more than an option or a version has.
	maxLiteral = 200
)

func (c *call) isMapped(word uint64) bool { return c.mapped.At(word).Read }

// integer reads one of 1, 2 or 4 bytes.
func (c *call) integer(addr uint64, size int) (n uint64) {
	bytes := c.Read(addr, size)
	if c.Processor.Order == binary.LittleEndian {
		slices.Reverse(bytes)
	}
	for _, b := range bytes {
		n = n<<8 | uint64(b)
	}
	return n
}

// value names a word that is passed as some type, after some other values.
func (c *call) value(word uint64, t api.Type, before []calllist.Value) calllist.Value {
	if t.Kind == api.End && t.Of < len(before) && before[t.Of].Kind == calllist.Data {
		return calllist.Value{Kind: calllist.End}
	}
	isNumber := t.Kind.IsNumber() && t.Size <= 4
	if !c.isMapped(word) || isNumber && c.holders[word] == "" {
		return c.number(word, t, before)
	}
	if name := c.holders[word]; name != "" && t.Kind != api.StdString {
		return variable(name)
	}
	if v, ok := c.inputAt(word, t); ok {
		return v
	}
	code, _ := c.Processor.Split(word)
	m, text := c.mapped.At(word), c.Text(word)
	isText := len(text) <= maxLiteral && !slices.ContainsFunc([]rune(text), func(r rune) bool { return r > '~' || !unicode.IsPrint(r) && !unicode.IsSpace(r) })
	switch {
	case c.Exports[code] != "":
		return calllist.Value{Kind: calllist.Symbol, Text: c.Exports[code]}
	case t.Kind == api.Callback, m.Exec && !m.Write && (!isText || text == ""):
		return calllist.Value{Kind: calllist.Returns}
	case t.Kind == api.StdString:
		return c.stdString(word)
	case t.Kind == api.Stream && t.Output:
		return calllist.Value{Kind: calllist.OutStream}
	case t.Kind == api.Stream:
		return calllist.Value{Kind: calllist.Stream}
	case t.Kind == api.Path && t.Output:
		return calllist.Value{Kind: calllist.OutPath}
	case isText && (t.Kind == api.String || t.Kind == api.Path || !m.Write && text != ""):
		return calllist.Value{Kind: calllist.Literal, Text: text}
	case t.Kind == api.Out:
		return c.address(word)
	}
	size := int64(roomySize)
	if t.Kind == api.Struct && t.Name != "" && t.Fields != nil {
		size = int64(t.Size)
	}
	name := c.newName(blockName)
	c.holders[word] = name
	c.before = append(c.before, calllist.Step{To: calllist.Place{Name: name}, Args: []calllist.Value{{Kind: calllist.New, N: size}}})
	return variable(name)
}

// stdString goes by the characters, which the first word of either kind points to.
func (c *call) stdString(addr uint64) calllist.Value {
	switch v, _ := c.inputAt(c.Word(addr), api.Type{}); v.Kind {
	case calllist.Data:
		return calllist.Value{Kind: calllist.StdString}
	case calllist.Path:
		return calllist.Value{Kind: calllist.StdPath}
	default:
		text := c.Text(c.Word(addr))
		return calllist.Value{Kind: calllist.StdText, Text: text[:min(len(text), maxLiteral)]}
	}
}

func variable(name string) calllist.Value {
	return calllist.Value{Kind: calllist.Variable, Place: calllist.Place{Name: name}}
}

func (c *call) number(word uint64, t api.Type, before []calllist.Value) calllist.Value {
	n := int64(word)
	if t.Size <= 4 && t.Kind.IsNumber() || word>>31 == 1 {
		n = int64(int32(word))
	}
	var last calllist.Value
	if len(before) > 0 {
		last = before[len(before)-1]
	}
	switch {
	case last.Kind == calllist.Data && n > 0:
		return calllist.Value{Kind: calllist.Size}
	case (t.Kind == api.Descriptor || t.Kind == api.Unknown && n > 2) && c.IsInput(c.Proc.Descriptor(uint64(n))):
		return calllist.Value{Kind: calllist.Descriptor}
	case t.Kind == api.Descriptor && n > 0:
		return calllist.Value{Kind: calllist.OutDescriptor}
	case t.Kind == api.Length && last.Kind == calllist.Variable:
		n = min(n, roomySize)
	}
	return calllist.Value{N: n}
}

// inputAt names a pointer that leads to the input, or to a file.
func (c *call) inputAt(addr uint64, t api.Type) (_ calllist.Value, ok bool) {
	// glibc's FILE starts with this mark, and has its descriptor after so many words.
	const fileMark, descriptorAt = 0xfbad, 14
	const compared = 64 // bytes: the program may have read only the input's start
	head, start := c.input[:min(len(c.input), compared)], c.Read(addr, compared)
	kind := calllist.OutFile
	switch {
	case c.integer(addr, 4)>>16 == fileMark:
		if c.IsInput(c.Proc.Descriptor(c.integer(addr+descriptorAt*c.Processor.Word, 4))) {
			kind = calllist.File
		}
	case t.Kind != api.Out && t.Kind != api.Struct && len(head) > 0 && bytes.HasPrefix(start, head):
		if kind = calllist.Data; t.Kind == api.String {
			kind = calllist.String
		}
	case c.Text(addr) != "" && c.IsInput(c.Proc.Absolute(c.Text(addr))):
		kind = calllist.Path
	default:
		return calllist.Value{}, false
	}
	return calllist.Value{Kind: kind}, true
}

// address names a pointer to one of the program's variables, which may hold an earlier result.
func (c *call) address(addr uint64) calllist.Value {
	held := c.Word(addr)
	if name := c.holders[held]; name != "" && name[0] != blockName[0] {
		c.variables[addr] = name
	} else {
		c.variables[addr] = c.newName("out")
	}
	return calllist.Value{Kind: calllist.Address, Place: calllist.Place{Name: c.variables[addr]}}
}
