package sysroot

import (
	"maps"
	"path/filepath"
	"slices"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/rooted"
)

// Unresolved returns the symbols that one of a program's libraries needs and none of them defines, given the folders of LD_LIBRARY_PATH.
func Unresolved(program []byte, library *elfimage.Image, root rooted.Root, given []string) ([]elfimage.Need, error) {
	defined, err := Defined(program, root, given)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(library.Needs(), func(need elfimage.Need) bool { return defined[need.Name] }), nil
}

// Defined returns the symbols of all of a program's libraries.
func Defined(program []byte, root rooted.Root, given []string) (map[string]bool, error) {
	image, err := elfimage.ParseAny(program)
	if err != nil {
		return nil, err
	}
	s := newSearch(root, image)
	s.addGiven(given)
	if err := s.walk(image, "", true); err != nil {
		return nil, err
	}
	loader, _ := root.Find(image.Interpreter())
	defined := map[string]bool{}
	for _, file := range append(slices.Collect(maps.Values(s.found)), loader) {
		if image, err := elfimage.OpenAny(file); err == nil {
			for _, symbol := range image.Symbols() {
				defined[symbol.Name] = true
			}
		}
	}
	return defined, nil
}

func (s *search) addGiven(folders []string) {
	for _, folder := range folders {
		if folder, err := filepath.Abs(folder); err == nil {
			s.path = append(s.path, s.root.Resolve(folder, true))
		}
	}
}
