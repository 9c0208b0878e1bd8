package api

// Kind says what to pass for a parameter, or what a result is.
type Kind uint8

// The kinds.
const (
	// Unknown is a word that may be a number or a pointer.
	Unknown Kind = iota
	Void
	// Integer has a Size, which is 1 for a bool. Values may suggest some.
	Integer
	// Enum is an integer that should be one of Values.
	Enum
	// Float has a Size of 4 or 8.
	Float
	// Bytes points to data that the function reads, and Buffer to room that it fills.
	Bytes
	Buffer
	// Length is an integer: the size of the Bytes or Buffer whose position is Of.
	Length
	// End points past the Bytes whose position is Of.
	End
	// String ends with a NUL. Texts may suggest some, such as the version that the library expects.
	String
	// Path, File (a FILE *) and Descriptor are read, unless Output is set.
	Path
	File
	Descriptor
	// Handle points to an object that the library makes. Handles of one Name are alike. With no Name, it may be any object.
	Handle
	// Out points to a variable of the type To, which the function sets, and may read first.
	Out
	// Struct points to Size bytes that the caller may provide, with Fields. The library may also return one of that Name.
	// From machine code, Size is only the least that it can be.
	Struct
	// Callback points to a function, whose Signature may be known.
	Callback
	// Context is a void * that the library only hands back to callbacks.
	Context
	// StdString points to a std::string, and Stream to a std::istream, or a std::ostream if Output is set.
	StdString
	Stream
	// StdPath points to a std::string that names a file.
	StdPath
	// Vector points to a std::vector of bytes, View to a std::string_view, and Span to an address of bytes and their number.
	Vector
	View
	Span
)

var kindNames = [...]string{
	"unknown", "void", "integer", "enum", "float", "bytes", "buffer", "length", "end", "string", "path", "file", "descriptor",
	"handle", "out", "struct", "callback", "context", "std::string", "stream", "std::string of a path", "vector", "view", "span",
}

func (k Kind) String() string { return kindNames[k] }

// IsNumber reports whether a kind is some integer.
func (k Kind) IsNumber() bool { return k == Integer || k == Enum || k == Length || k == Descriptor }

// IsObject reports whether a kind points to a structure, whoever provides it.
func (k Kind) IsObject() bool { return k == Handle || k == Struct }

// Type is that of a parameter, result or field. Each Kind says which of the rest it has.
type Type struct {
	Kind Kind
	// Name is that of the structure, class or enum. A void * has that of its typedef.
	Name string
	// Size is in bytes, or 0 if it is not known.
	Size      int
	Of        int
	Output    bool
	Values    []int64
	Texts     []string
	To        *Type
	Fields    []Field
	Signature *Function
}

// Field is a member of a structure. Those of a nested structure are listed as the outer one's. Of counts fields.
// A structure that a field points to lists its own fields, but those go no deeper.
type Field struct {
	Name   string
	Offset int
	Type
}
