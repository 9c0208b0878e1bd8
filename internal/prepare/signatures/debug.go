package signatures

import (
	"debug/dwarf"
	"debug/elf"

	"spotfuzz/internal/prepare/signatures/header"
)

// readDebug returns the functions that a file's debug information defines, by symbol. What is damaged is left out.
func readDebug(path string) map[string]header.Declaration {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := file.DWARF()
	if err != nil {
		return nil
	}
	all, entries := map[string]header.Declaration{}, data.Reader()
	for {
		e, err := entries.Next()
		if e == nil || err != nil {
			return all
		}
		if e.Tag != dwarf.TagSubprogram {
			continue
		}
		// A C++ symbol has the parameters already, and names classes in full. An entry with no type of any kind may be of assembly.
		if name, _ := e.Val(dwarf.AttrName).(string); e.Val(dwarf.AttrExternal) != nil && e.Val(dwarf.AttrDeclaration) == nil && e.Val(dwarf.AttrLinkageName) == nil {
			if d, ok := readSubprogram(data, entries, e); ok && (e.Val(dwarf.AttrPrototyped) != nil || len(d.Names) > 0) {
				all[name] = d
			}
		} else {
			entries.SkipChildren()
		}
	}
}

// readSubprogram reads on to the end of a function's entry.
func readSubprogram(data *dwarf.Data, entries *dwarf.Reader, e *dwarf.Entry) (d header.Declaration, ok bool) {
	ok = true
	typeOf := func(e *dwarf.Entry) dwarf.Type {
		offset, has := e.Val(dwarf.AttrType).(dwarf.Offset)
		if !has {
			return nil
		}
		t, err := data.Type(offset)
		ok = ok && err == nil
		return t
	}
	d.Type = &dwarf.FuncType{ReturnType: typeOf(e)}
	for e.Children {
		child, err := entries.Next()
		if child == nil || err != nil || child.Tag == 0 {
			break
		}
		switch name, _ := child.Val(dwarf.AttrName).(string); child.Tag {
		case dwarf.TagFormalParameter:
			d.Names, d.Type.ParamType = append(d.Names, name), append(d.Type.ParamType, typeOf(child))
		case dwarf.TagUnspecifiedParameters:
			d.Type.ParamType = append(d.Type.ParamType, &dwarf.DotDotDotType{})
		}
		entries.SkipChildren()
	}
	return d, ok
}
