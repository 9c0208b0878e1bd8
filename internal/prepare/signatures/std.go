package signatures

import (
	"debug/dwarf"
	"regexp"
	"strings"

	"spotfuzz/internal/target/api"
)

const anyByte = `(signed char|unsigned char|char|std::byte)`

// standard has the types that a list can make, by their names.
var standard = []struct {
	name *regexp.Regexp
	api.Type
}{
	{regexp.MustCompile(`^(_IO_FILE|FILE|__STDIO_FILE_STRUCT)$`), api.Type{Kind: api.File}},
	{regexp.MustCompile(`^std::string$|^(std::(__cxx11::)?)?basic_string<char,`), api.Type{Kind: api.StdString}},
	{regexp.MustCompile(`^std::istream$|^(std::)?basic_istream<char,`), api.Type{Kind: api.Stream}},
	{regexp.MustCompile(`^std::ostream$|^(std::)?basic_ostream<char,`), api.Type{Kind: api.Stream, Output: true}},
	{regexp.MustCompile(`^std::vector<` + anyByte + `, std::allocator<`), api.Type{Kind: api.Vector}},
	{regexp.MustCompile(`^std::basic_string_view<char,`), api.Type{Kind: api.View}},
	// Many libraries have a view of their own.
	{regexp.MustCompile(`(?i)^[\w:]*(string_?(view|piece|ref)(<char.*)?$|span<` + anyByte + ` const(>|, (18446744073709551615|4294967295)))`), api.Type{Kind: api.Span}},
}

func standardType(name string) api.Type {
	for _, s := range standard {
		if s.name.MatchString(name) {
			return s.Type
		}
	}
	return api.Type{}
}

// isContainer reports a class of which zeros are an empty object.
func isContainer(name string) bool { return strings.HasPrefix(name, "std::vector<") }

// viewFields returns the structure that a View or a Span is, when it is passed by value.
func (r *reader) viewFields(kind api.Kind) *dwarf.StructType {
	word := int64(r.Word)
	first := &dwarf.StructField{Name: "data", Type: &dwarf.PtrType{Type: &dwarf.QualType{Qual: "const", Type: &dwarf.UcharType{BasicType: basic(1)}}}}
	second := &dwarf.StructField{Name: "size", Type: &dwarf.UintType{BasicType: basic(word)}}
	if kind == api.View {
		first, second = second, first
	}
	second.ByteOffset = word
	return &dwarf.StructType{CommonType: dwarf.CommonType{ByteSize: 2 * word}, Field: []*dwarf.StructField{first, second}}
}

func basic(size int64) dwarf.BasicType {
	return dwarf.BasicType{CommonType: dwarf.CommonType{ByteSize: size}}
}
