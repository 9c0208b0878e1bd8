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
	mainExts, ending := f.findMains(p, files)
	if ending != "" {
		p.InputExt = ending
	}
	mainName, taken := delivery.For(p).FileName, map[string]bool{}
	for _, path := range files {
		set := Set{Origin: path, Main: path}
		if slices.Contains(mainExts, filepath.Ext(path)) {
			set = f.setOf(path, mainName)
		}
		for _, m := range set.Extras {
			taken[m.Path] = !slices.Contains(mainExts, filepath.Ext(m.Path))
		}
		sets = append(sets, set)
	}
	return slices.DeleteFunc(sets, func(s Set) bool { return taken[filepath.Clean(s.Main)] }), ending
}

// findMains tries one file of each ending that has others beside it. It returns all that do best, so that no true seed is lost.
func (f folders) findMains(p exec.Program, files []string) (mainExts []string, ending string) {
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
			best, mainExts, ending = score, []string{ext}, strings.TrimPrefix(named.InputExt, p.InputExt)
		} else if score == best && best > 0 {
			mainExts = append(mainExts, ext)
		}
	}
	return mainExts, ending
}

// score is 0 unless the program reads a file and another of its set. The more it reads the
// better, then that it succeeds, and then that it reads that file first.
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
	use := Watch(p, in)
	read := slices.DeleteFunc(use.Read, func(name string) bool {
		return name != d.FileName && !slices.ContainsFunc(set.Extras, func(m Member) bool { return m.Name == name })
	})
	if len(read) < 2 || !slices.Contains(read, d.FileName) {
		return 0
	}
	score := 4 * len(read)
	if !use.Failed {
		score += 2
	}
	if read[0] == d.FileName {
		score++
	}
	return score
}
