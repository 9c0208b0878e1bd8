package beside

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/target/input"
)

// Set is some of the user's files that make one input.
type Set struct {
	// Origin is the file or the folder that the user knows it by.
	Origin string
	Main   string
	Extras []Member
}

// Member is a file, and the name that it has in an input.
type Member struct{ Name, Path string }

// Read makes a set's input. It reads a file with read.
func (s Set) Read(form input.Form, read func(path string) ([]byte, error)) (in input.Input, _ error) {
	for _, m := range append(slices.Clone(s.Extras), Member{form.Name, s.Main}) {
		data, err := read(m.Path)
		if err != nil {
			return in, err
		}
		in.Parts = append(in.Parts, input.Part{Kind: input.File, Name: m.Name, Data: data})
	}
	in.Parts[len(in.Parts)-1].Kind = form.Kind
	return in, nil
}

// folders has the sorted names in each folder that has been listed.
type folders map[string][]string

// startingWith returns the regular files of a folder whose names start so.
func (f folders) startingWith(dir, start string) (names []string) {
	if _, listed := f[dir]; !listed {
		entries, _ := os.ReadDir(dir) // a file in it can be used by itself all the same
		f[dir] = nil
		for _, entry := range entries {
			f[dir] = append(f[dir], entry.Name())
		}
	}
	first, _ := slices.BinarySearch(f[dir], start)
	for _, name := range f[dir][first:] {
		if !strings.HasPrefix(name, start) || len(names) == mostFiles {
			break
		}
		if isFile(filepath.Join(dir, name)) {
			names = append(names, name)
		}
	}
	return names
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// setOf is a file with those that share its stem, named as a program would name them from the main file's name.
func (f folders) setOf(path, mainName string) Set {
	dir, base := filepath.Dir(path), filepath.Base(path)
	set, stem := Set{Origin: path, Main: path}, strings.TrimSuffix(base, filepath.Ext(base))
	for _, name := range f.startingWith(dir, cmp.Or(stem, base)+".") {
		given := strings.TrimSuffix(mainName, filepath.Ext(mainName)) + name[len(stem):]
		if strings.HasPrefix(name, base) {
			given = mainName + name[len(base):]
		}
		if name != base && given != mainName && input.IsFileName(given) && !slices.ContainsFunc(set.Extras, func(m Member) bool { return m.Name == given }) {
			set.Extras = append(set.Extras, Member{given, filepath.Join(dir, name)})
		}
	}
	return set
}
