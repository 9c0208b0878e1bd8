package beside

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/marks"
)

// ByFolder is for a command that names files. It makes an input of each folder that some of the files lie in.
// If the command also has "@@", each file there that it does not name gives an input, as the main part.
func ByFolder(d delivery.Delivery, files []string, note func(string, ...any)) (sets []Set, _ error) {
	listed := map[string][]string{}
	for _, path := range files {
		listed[filepath.Dir(path)] = append(listed[filepath.Dir(path)], path)
	}
	dirs := slices.Sorted(maps.Keys(listed))
	seeds := slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !isSeed(d, dir, listed[dir]) })
	for _, dir := range dirs {
		lacking := lacks(d, dir)
		switch _, isSeed := slices.BinarySearch(seeds, dir); {
		case isSeed && len(lacking) == 0:
			more, err := setsIn(d, dir, listed[dir])
			if err != nil {
				return nil, err
			}
			sets = append(sets, more...)
		case !isSeed && slices.ContainsFunc(seeds, func(seed string) bool { return isNested(seed, dir) }):
			note("leaving out the files in %s, which has none that the command names", dir)
		case len(seeds) == 0 && len(d.Form.Files) == 0: // the command names one file, and any will do for it
			if len(lacking) > 0 && len(listed[dir]) > 1 {
				note("%s has no %s, so each file in it is taken as that file", dir, safetext.Shell(lacking...))
			}
			for _, path := range listed[dir] {
				sets = append(sets, Set{Origin: path, Main: path})
			}
		case len(lacking) == 0:
			return nil, fmt.Errorf("%s is none of the files that the command names; give its folder, %s", listed[dir][0], dir)
		default:
			return nil, fmt.Errorf("the folder %s lacks %s; the command has %s, so a seed is a folder with a file for each name",
				dir, safetext.Shell(lacking...), marks.Of(strings.Join(d.Names, "}, @{")))
		}
	}
	return sets, nil
}

func lacks(d delivery.Delivery, dir string) []string {
	return slices.DeleteFunc(slices.Clone(d.Names), func(name string) bool { return isFile(filepath.Join(dir, name)) })
}

// isSeed reports whether a folder is meant as one.
func isSeed(d delivery.Delivery, dir string, listed []string) bool {
	if d.MainIsNamed() {
		return slices.ContainsFunc(listed, func(path string) bool { return slices.Contains(d.Names, filepath.Base(path)) })
	}
	return len(lacks(d, dir)) < len(d.Names)
}

func isNested(a, b string) bool {
	a, _ = filepath.Abs(a) // without a working folder they could not have been listed
	b, _ = filepath.Abs(b)
	return paths.Within(a, b) || paths.Within(b, a)
}

// setsIn is for a folder that has all the named files.
func setsIn(d delivery.Delivery, dir string, listed []string) (sets []Set, _ error) {
	var named []Member
	for _, name := range d.Form.Files {
		named = append(named, Member{name, filepath.Join(dir, name)})
	}
	isNoOther := func(name string) bool { return slices.Contains(d.Names, name) || strings.HasPrefix(name, ".") }
	if d.MainIsNamed() {
		for _, name := range slices.DeleteFunc(folders{}.startingWith(dir, ""), isNoOther) {
			named = append(named, Member{name, filepath.Join(dir, name)})
		}
		return []Set{{dir, filepath.Join(dir, d.Form.Name), named}}, nil
	}
	for _, path := range listed {
		if !isNoOther(filepath.Base(path)) {
			sets = append(sets, Set{path, path, named})
		}
	}
	if len(sets) == 0 {
		return nil, fmt.Errorf("the folder %s has only %s; it lacks one more file, of any name, for @@ or -f", dir, safetext.Shell(d.Names...))
	}
	return sets, nil
}
