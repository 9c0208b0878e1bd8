package header

import (
	"cmp"
	"debug/dwarf"
	"maps"
	"slices"

	"modernc.org/cc/v4"
)

// collect gives the parser's types the form that debug information has, so that one reader serves both.
func (h *Header) collect(tree *cc.AST) {
	structures := converter{}
	for _, name := range slices.Sorted(maps.Keys(tree.Scope.Nodes)) {
		for _, node := range tree.Scope.Nodes[name] {
			d, ok := node.(*cc.Declarator)
			if !ok || d.IsStatic() {
				continue
			}
			if f, ok := d.Type().(*cc.FunctionType); ok && len(f.Parameters()) == 0 { // f() may take anything
				h.Unread[name] = true
			} else if ok && !d.IsTypename() {
				h.Functions[name] = structures.function(f)
			} else if t, ok := d.Type().(aggregate); ok && d.IsTypename() {
				s := structures.structure(t)
				s.StructName = cmp.Or(s.StructName, name)
			}
		}
	}
}

// converter has the structures that are begun, by their first field, since they may lead to themselves.
type converter map[*cc.Field]*dwarf.StructType

func (c converter) function(f *cc.FunctionType) Declaration {
	d := Declaration{Type: &dwarf.FuncType{ReturnType: c.convert(f.Result())}}
	for _, p := range f.Parameters() {
		if p.Type().Kind() != cc.Void {
			d.Names, d.Type.ParamType = append(d.Names, p.Name()), append(d.Type.ParamType, c.convert(p.Type().Decay()))
		}
	}
	if f.IsVariadic() {
		d.Type.ParamType = append(d.Type.ParamType, &dwarf.DotDotDotType{})
	}
	return d
}

func (c converter) convert(t cc.Type) dwarf.Type {
	plain := c.plain(t)
	if a := t.Attributes(); a != nil && a.IsConst() {
		plain = &dwarf.QualType{Qual: "const", Type: plain}
	}
	if d := t.Typedef(); d != nil {
		plain = &dwarf.TypedefType{CommonType: dwarf.CommonType{Name: d.Name()}, Type: plain}
	}
	return plain
}

type aggregate interface {
	cc.Type
	Tag() cc.Token
	FieldByIndex(int) *cc.Field
}

func (c converter) plain(t cc.Type) dwarf.Type {
	switch t := t.(type) {
	case *cc.PointerType:
		return &dwarf.PtrType{Type: c.convert(t.Elem())}
	case *cc.FunctionType:
		return c.function(t).Type
	case *cc.ArrayType:
		return &dwarf.ArrayType{Type: &dwarf.UcharType{BasicType: sized(1)}, Count: t.Size()}
	case *cc.EnumType:
		tag := t.Tag()
		enum := &dwarf.EnumType{CommonType: sized(t.Size()).CommonType, EnumName: tag.SrcStr()}
		for _, e := range t.Enumerators() {
			switch n := e.Value().(type) {
			case cc.Int64Value:
				enum.Val = append(enum.Val, &dwarf.EnumValue{Val: int64(n)})
			case cc.UInt64Value:
				enum.Val = append(enum.Val, &dwarf.EnumValue{Val: int64(n)})
			}
		}
		return enum
	case aggregate:
		return c.structure(t)
	}
	switch kind := t.Kind(); {
	case kind == cc.Void:
		return &dwarf.VoidType{}
	case kind == cc.Bool:
		return &dwarf.BoolType{BasicType: sized(1)}
	case kind == cc.Char:
		return &dwarf.CharType{BasicType: sized(1)}
	case kind == cc.UChar || kind == cc.SChar:
		return &dwarf.UcharType{BasicType: sized(1)}
	case kind == cc.Float || kind == cc.Double:
		return &dwarf.FloatType{BasicType: sized(t.Size())}
	case cc.IsIntegerType(t):
		return &dwarf.IntType{BasicType: sized(t.Size())}
	}
	return &dwarf.UnspecifiedType{}
}

func sized(size int64) dwarf.BasicType {
	return dwarf.BasicType{CommonType: dwarf.CommonType{ByteSize: size}}
}

func (c converter) structure(t aggregate) *dwarf.StructType {
	tag := t.Tag()
	s := &dwarf.StructType{StructName: tag.SrcStr(), Kind: "struct", Incomplete: t.IsIncomplete()}
	if s.Incomplete {
		return s
	}
	if begun := c[t.FieldByIndex(0)]; begun != nil {
		return begun
	}
	if c[t.FieldByIndex(0)], s.ByteSize = s, t.Size(); t.Kind() == cc.Union {
		s.Kind = "union"
	}
	for i := 0; t.FieldByIndex(i) != nil; i++ {
		if f := t.FieldByIndex(i); !f.IsBitfield() {
			s.Field = append(s.Field, &dwarf.StructField{Name: f.Name(), ByteOffset: f.Offset(), Type: c.convert(f.Type())})
		}
	}
	return s
}
