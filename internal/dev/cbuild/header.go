package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/build"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"strings"
)

// abiHeader translates the exported constants and structs of the package in
// dir: MaxInput becomes ABI_MAX_INPUT, and Module becomes struct abi_module.
func abiHeader(dir string) ([]byte, error) {
	pkg, err := typeCheck(dir)
	if err != nil {
		return nil, err
	}
	h := header{done: map[string]bool{}}
	h.text.WriteString("#pragma once\n#include <stdint.h>\n")
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			value := object.Val().ExactString()
			if object.Val().Kind() == constant.Int {
				if _, fits := constant.Int64Val(object.Val()); !fits {
					value += "u"
				}
			}
			fmt.Fprintf(&h.text, "#define ABI_%s (%s)\n", strings.ToUpper(snake(name)), value)
		case *types.TypeName:
			h.declare(object.Type(), "")
		}
	}
	return h.text.Bytes(), nil
}

func typeCheck(dir string) (*types.Package, error) {
	listing, err := build.ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	fset := token.NewFileSet()
	var files []*ast.File
	for _, name := range listing.GoFiles {
		file, err := parser.ParseFile(fset, filepath.Join(dir, name), nil, 0)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: importer.Default(), IgnoreFuncBodies: true}
	return config.Check("abi", fset, files, nil)
}

type header struct {
	text bytes.Buffer
	done map[string]bool
}

// declare returns the C declaration of a variable, after defining the structs that it needs.
func (h *header) declare(t types.Type, variable string) string {
	switch u := t.Underlying().(type) {
	case *types.Array:
		return h.declare(u.Elem(), fmt.Sprintf("%s[%d]", variable, u.Len()))
	case *types.Struct:
		name := "struct abi_" + snake(t.(*types.Named).Obj().Name())
		if !h.done[name] {
			h.done[name] = true
			var fields strings.Builder
			for i := range u.NumFields() {
				field := snake(u.Field(i).Name())
				if field == "_" {
					field = fmt.Sprint("pad", i)
				}
				fmt.Fprintf(&fields, "\t%s;\n", h.declare(u.Field(i).Type(), field))
			}
			fmt.Fprintf(&h.text, "%s {\n%s};\n_Static_assert(sizeof(%[1]s) == %[3]d, \"as in Go\");\n",
				name, &fields, types.SizesFor("gc", "amd64").Sizeof(u))
		}
		return name + " " + variable
	case *types.Basic:
		return types.Typ[u.Kind()].Name() + "_t " + variable
	}
	return t.String() + " " + variable // not C, so gcc names the culprit
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

func snake(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}
