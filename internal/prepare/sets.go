package prepare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/beside"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// findSets says which of the user's files belong together. Those that a fuzzer has stored are whole as they are.
func (c Converter) findSets(files []string) (sets []beside.Set, _ error) {
	var loose []string
	d := delivery.For(c.w.Program)
	for _, path := range files {
		_, isEntry := workspace.ParseName(filepath.Base(path))
		if info, err := os.Stat(path); !d.Form.Beside || c.w.Function != "" || isEntry || err != nil || !info.Mode().IsRegular() || isMarked(path) {
			sets = append(sets, beside.Set{Origin: path, Main: path})
		} else {
			loose = append(loose, path)
		}
	}
	if len(d.Names) > 0 {
		more, err := beside.ByFolder(d, loose, c.user.Note)
		return append(sets, more...), err
	}
	more, ending := beside.ByStem(c.w.Program, loose)
	setEnding(c.w, c.user, ending)
	if i := slices.IndexFunc(more, hasExtras); i >= 0 {
		names := []string{filepath.Base(more[i].Main)}
		for _, m := range more[i].Extras {
			names = append(names, filepath.Base(m.Path))
		}
		c.user.Note("the program reads files beside its input, so those with one stem make one input, as %s do", safetext.Shell(names...))
	}
	return append(sets, more...), nil
}

func hasExtras(s beside.Set) bool { return len(s.Extras) > 0 }

// join stores each set of several files as one input.
func (c Converter) join(files []string) (_ *InputFiles, err error) {
	sets, err := c.findSets(files)
	if err != nil {
		return nil, err
	}
	in := &InputFiles{origins: map[string]string{}}
	if slices.ContainsFunc(sets, hasExtras) {
		c.w.Format = workspace.PartsVersion
		if in.scratch, err = launch.New(exec.Program{Path: c.w.Program.Path}); err != nil {
			return nil, err
		}
	}
	form := delivery.For(c.w.Program).Form
	for i, set := range sets {
		path := set.Main
		if hasExtras(set) {
			origin, _ := filepath.Abs(set.Origin) // so that "." has a name; it has just been listed
			path = filepath.Join(in.scratch.Scratch(), strconv.Itoa(i), filepath.Base(origin))
			if err := storeSet(form, set, path); err != nil {
				in.Remove()
				return nil, err
			}
			in.origins[path] = set.Origin
		}
		in.Paths = append(in.Paths, path)
	}
	return in, nil
}

func storeSet(form input.Form, set beside.Set, path string) error {
	left := input.MaxSize
	joined, err := set.Read(form, func(path string) ([]byte, error) {
		data, cut, err := corpus.ReadInput(nil, path, left)
		if left -= len(data); cut {
			err = fmt.Errorf("the files of %s are over the limit of %d bytes for an input; cut them down first", set.Origin, input.MaxSize)
		}
		return data, err
	})
	if err == nil {
		err = os.Mkdir(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, form.Bytes(joined), 0o644)
}
