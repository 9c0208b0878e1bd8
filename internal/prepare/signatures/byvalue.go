package signatures

import (
	"debug/dwarf"
	"slices"

	"spotfuzz/internal/binary/isa"
	"spotfuzz/internal/target/api"
)

// spread returns the words as which a structure is passed after some parameters, or none if a list cannot pass it.
func (r *reader) spread(s *dwarf.StructType, name string, before []api.Param) (words []api.Param) {
	if inner, ok := r.wrapped(s, name); ok {
		return []api.Param{{Type: inner}}
	}
	for i, field := range s.Field {
		t := r.convert(field.Type, maxNesting)
		if field.ByteOffset != int64(i*r.Word) || t.Size > r.Word || !t.Kind.IsNumber() && t.Name != "char" && t.Name != "byte" && t.Kind != api.Bytes {
			return nil
		}
		words = append(words, api.Param{Name: field.Name, Type: t})
	}
	if len(words) == 2 && words[0].Kind == api.Integer && words[1].Kind == api.Bytes { // the next parameter is not its length
		words[0].Kind, words[0].Of = api.Length, len(before)+1
	}
	// With 64 bits, a structure goes whole into two registers, or else into memory.
	if at := r.positions(append(slices.Clone(before), api.Param{})); int(s.ByteSize) != len(words)*r.Word || r.Word == 8 && (len(words) > 2 || at[len(before)] == r.code.Registers()-1) {
		return nil
	}
	return words
}

// wrapped returns what a structure of one word stands for: a handle, or a number.
func (r *reader) wrapped(s *dwarf.StructType, name string) (_ api.Type, ok bool) {
	if s.ByteSize <= 0 || int(s.ByteSize) > r.Word {
		return api.Type{}, false
	}
	for _, field := range s.Field {
		if _, isPointer := strip(field.Type).Type.(*dwarf.PtrType); isPointer {
			return api.Type{Kind: api.Handle, Name: name}, true
		} else if !r.convert(field.Type, maxNesting).Kind.IsNumber() {
			return api.Type{}, false
		}
	}
	return api.Type{Kind: api.Integer, Size: int(s.ByteSize)}, true
}

// returnStructure gives a function that result, or a first parameter for it. Of one in two registers, a list gets nothing.
func (r *reader) returnStructure(f *api.Function, s *dwarf.StructType, name string) {
	inner, isWord := r.wrapped(s, name)
	f.Result = api.Type{Kind: api.Void}
	hasFloat := slices.ContainsFunc(s.Field, func(field *dwarf.StructField) bool { return r.convert(field.Type, maxNesting).Kind == api.Float })
	switch p := r.code.Processor; {
	case hasFloat && (p == isa.ARM || p == isa.ARM64):
		f.Unfit = "it may return a structure in floating-point registers"
	case isWord && (r.Word == 8 || p == isa.ARM):
		f.Result = inner
	case r.Word == 4 || s.ByteSize > 16:
		room := api.Param{Name: resultName, IsResult: true, Type: api.Type{Kind: api.Struct, Name: name, Size: int(s.ByteSize)}}
		if inner.Kind == api.Handle {
			room.Type.Name, room.To = "", &inner
		}
		f.Params = append(f.Params, room)
	}
}
