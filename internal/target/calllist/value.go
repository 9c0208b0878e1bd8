package calllist

// Kind is a kind of value.
type Kind uint8

// The kinds of value, each with its text.
const (
	// Number is N: 12, -1, 0x1f or NULL.
	Number Kind = iota
	// Float32 and Float64 are Real: 1.5f and 1.5.
	Float32
	Float64
	// Literal points to Text and a NUL: "rb".
	Literal
	// StdText points to a new std::string that holds Text: $string("rb").
	StdText
	// Variable is what Place holds: out, or s@8:4.
	Variable
	// Address is that of Place: &out.
	Address
	// Index is N modulo the low 32 bits of what Place holds, and so below that count: 3 % n. It is skipped unless the count is above 0.
	Index

	// Data points to the input's bytes, and Size is their number. End points past the last: data, size, $end.
	Data
	Size
	End
	// String points to a copy of them with a NUL: string.
	String
	// Path names a file that holds them. File and Descriptor open it anew, at each use: path, file, fd.
	Path
	File
	Descriptor
	// StdString and Stream point to a new std::string and std::istream of libstdc++ that hold them: std::string, std::istream.
	StdString
	Stream
	// StdPath points to a new std::string that holds the Path: $path.
	StdPath
	// Vector points to a new std::vector of them, View to a std::string_view, and Span to their address and number: $vector, $view, $span.
	Vector
	View
	Span
	// These are for output, which is thrown away: outpath, outfile, outfd, and $ostream for a std::ostream.
	OutPath
	OutFile
	OutDescriptor
	OutStream

	// New points to N new bytes of 0, or as many as Place holds if it has a name: new(112), new(n).
	New

	// Symbol points to the function named Text: function(free).
	Symbol
	// Returns points to a callback that only returns N: returns(0).
	Returns
	// Echo points to one that returns its Nth argument, counted from 1, as one that writes must: echo(3).
	Echo
	// Reader points to one that copies the input's next bytes to its Nth argument, as many as its Mth asks for or as are
	// left, and returns that number: reader(2, 3). All readers of a run share one position.
	Reader
	// Filler is a Reader that cannot report a short read, and does as Escape does instead: filler(2, 3).
	Filler
	// Escape points to a callback that ends the list and does not return, as a handler of fatal errors must: escape.
	Escape
)

// Value is an argument. Its Kind says which of the rest it has.
type Value struct {
	Kind  Kind
	N, M  int64
	Real  float64
	Text  string
	Place Place
	// OrZero is for a Variable that is passed even if it is 0: out?.
	OrZero bool
	// Wide is for an integer that is passed as 64 bits on any processor: (int64)size.
	Wide bool
}

// words has the text of the kinds that are a word, with or without operands.
var words = map[Kind]string{
	Data: "data", Size: "size", String: "string", Path: "path", File: "file", Descriptor: "fd", StdString: "std::string", Stream: "std::istream",
	OutPath: "outpath", OutFile: "outfile", OutDescriptor: "outfd", Escape: "escape",
	End: "$end", StdPath: "$path", Vector: "$vector", View: "$view", Span: "$span", OutStream: "$ostream", StdText: "$string",
	New: "new", Symbol: "function", Returns: "returns", Echo: "echo", Reader: "reader", Filler: "filler",
}

// kinds is the reverse of words.
var kinds = func() map[string]Kind {
	reverse := map[string]Kind{}
	for kind, word := range words {
		reverse[word] = kind
	}
	return reverse
}()

func (k Kind) hasOperands() bool { return k >= New && k <= Filler || k == StdText }

// GivesInput reports whether a value of this kind leads to the input's bytes.
func (k Kind) GivesInput() bool {
	return k >= Data && k <= Span && k != Size && k != End || k == Reader || k == Filler
}

func isReserved(name string) bool {
	_, isWord := kinds[name]
	return isWord || name == "NULL" || name == string(If) || name == string(While)
}
