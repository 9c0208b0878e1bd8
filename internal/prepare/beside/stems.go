package beside

import (
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// mostTried is how many files are tried as the main one of their set. Formats have a few files each, and each try is a run or two.
const mostTried = 6

// ByStem makes one input of the files that share a stem, as a.shp and a.shx do, if the program reads one
// beside another. Each other file is a set of its own. The ending, if any, is one that the program needs.
func ByStem(p exec.Program, files []string) (sets []Set, ending string) {
	f := folders{}
	mainExt, ending, ok := f.findMain(p, files)
	if ending != "" {
		p.InputExt = ending
	}
	mainName, taken := delivery.For(p).FileName, map[string]bool{}
	for _, path := range files {
		set := Set{Origin: path, Main: path}
		if ok && filepath.Ext(path) == mainExt {
			set = f.setOf(path, mainName)
		}
		for _, m := range set.Extras {
			taken[m.Path] = filepath.Ext(m.Path) != mainExt
		}
		sets = append(sets, set)
	}
	return slices.DeleteFunc(sets, func(s Set) bool { return taken[filepath.Clean(s.Main)] }), ending
}

// findMain tries one file of each ending that has others beside it. The best makes the program read the most, and itself first.
func (f folders) findMain(p exec.Program, files []string) (mainExt, ending string, ok bool) {
	var tried []string
	best := 0
	if typed := func(path string) bool { return filepath.Ext(path) == "."+p.InputExt }; slices.ContainsFunc(files, typed) {
		files = slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !typed(path) })
	}
	for _, path := range files {
		ext := filepath.Ext(path)
		if slices.Contains(tried, ext) || len(tried) == mostTried || len(f.setOf(path, input.MainName).Extras) == 0 {
			continue
		}
		tried = append(tried, ext)
		named := p
		score := f.score(named, path)
		if score == 0 && ext != "" && delivery.For(p).LacksEnding() {
			named.InputExt = strings.TrimPrefix(ext, ".")
			score = f.score(named, path)
		}
		if score > best {
			best, mainExt, ending = score, ext, strings.TrimPrefix(named.InputExt, p.InputExt)
		}
	}
	return mainExt, ending, best > 0
}

// score is 0 unless the program reads a file and another of its set.
func (f folders) score(p exec.Program, path string) int {
	d := delivery.For(p)
	set := f.setOf(path, d.FileName)
	in, err := set.Read(d.Form, func(path string) ([]byte, error) {
		data, _, err := corpus.ReadInput(nil, path, input.UsualSize)
		return data, err
	})
	if err != nil {
		return 0 // whoever reads it next says why
	}
	read := slices.DeleteFunc(Watch(p, in).Read, func(name string) bool {
		return name != d.FileName && !slices.ContainsFunc(set.Extras, func(m Member) bool { return m.Name == name })
	})
	switch at := slices.Index(read, d.FileName); {
	case at < 0 || len(read) == 1:
		return 0
	case at == 0:
		return 2*len(read) + 1
	}
	return 2 * len(read)
}
