package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/marks"
)

// StdinMark, as the last word of a command that names files, puts the main part on stdin. The program does not get the word.
const StdinMark = "<" + marks.Main

func marksStdin(p exec.Program) bool {
	return len(p.Args) > 1 && p.Args[len(p.Args)-1] == StdinMark && len(namedFiles(p)) > 0
}

// Marked returns the words that may hold marks: the values of a program's variables, and then its arguments.
func Marked(p exec.Program) (words []string) {
	for _, setting := range p.Env {
		_, value, _ := strings.Cut(setting, "=")
		words = append(words, value)
	}
	return append(words, p.Args[min(1, len(p.Args)):]...)
}

// namedFiles has each name once, where it is used last.
func namedFiles(p exec.Program) (names []string) {
	for _, name := range namedIn(Marked(p)...) {
		names = append(slices.DeleteFunc(names, func(earlier string) bool { return earlier == name }), name)
	}
	return names
}

func namedIn(words ...string) []string {
	return slices.DeleteFunc(marks.Names(words...), func(name string) bool { return name == marks.Main })
}

// withFiles gives an input the files that the command names, and lets it have others beside them. All lie in the
// scratch folder. The last named one is the main part, unless the command has another place for that.
func withFiles(p exec.Program, d *Delivery) {
	if d.Form.List {
		return
	}
	d.Names = namedFiles(p)
	d.Form.Files = d.Names
	inScratch := d.Form.Kind == input.File && d.FixedPath == ""
	if d.Form.Kind == input.File && !inScratch {
		d.Stem = cmp.Or(strings.TrimSuffix(d.FileName, filepath.Ext(d.FileName)), d.FileName)
	}
	d.Form.Beside = len(d.Names) > 0 || d.Form.Kind == input.File
	if last := len(d.Names) - 1; last >= 0 && inScratch && !slices.ContainsFunc(Marked(p), holdsMain) {
		d.Form.Files, d.Form.Name, d.FileName = d.Names[:last], d.Names[last], d.Names[last]
	} else if d.TakesEnding = inScratch; inScratch && p.InputExt != "" {
		d.Form.Name = d.FileName // so that a stored input tells its ending
	}
	if len(d.Form.Files) > 0 {
		d.Form.Extras = append(d.Form.Extras, input.File)
	}
	if d.Err == nil {
		d.Err = checkFiles(p, d)
	}
}

func checkFiles(p exec.Program, d *Delivery) error {
	for _, word := range Marked(p) {
		if err := marks.Check(word); err != nil {
			return err
		}
	}
	switch {
	case len(d.Names) > abi.MaxNamedFiles:
		return fmt.Errorf("a command can name at most %d files with @{...}", abi.MaxNamedFiles)
	case slices.Contains(d.Form.Files, d.FileName):
		return fmt.Errorf("the main input's file is called %s, so give %s another name", d.FileName, marks.Of(d.FileName))
	case p.InputExt != "" && d.MainIsNamed():
		return errors.New("-e is for the file that replaces @@; a named file has the ending in its name, as in @{map.shp}")
	}
	return nil
}

// MainIsNamed reports whether the main part is one of the Names.
func (d Delivery) MainIsNamed() bool { return len(d.Names) > len(d.Form.Files) }

// LacksEnding reports whether the main file could be given one.
func (d Delivery) LacksEnding() bool { return d.TakesEnding && d.FileName == input.MainName }

// Places says what the marks of a command stand for.
type Places struct {
	// Main is for "@@", and Folder is where the named files are.
	Main, Folder string
	// Quote, if set, changes all other text. The first two are then words for a shell too.
	Quote func(string) string
}

func (at Places) fill(word string) string {
	return marks.Fill(word, at.Quote, func(name string) string {
		if name == marks.Main {
			return at.Main
		} else if at.Quote != nil {
			name = at.Quote(name)
		}
		return at.Folder + "/" + name
	})
}

// Args returns a program's command line, with its marks filled in.
func (at Places) Args(p exec.Program) []string {
	args := slices.Clone(p.Args)
	if marksStdin(p) {
		args = args[:len(args)-1]
	}
	for i := 1; i < len(args); i++ {
		args[i] = at.fill(args[i])
	}
	return args
}

// Env returns those of a program's KEY=VALUE settings that hold a mark, filled in.
func (at Places) Env(p exec.Program) (env []string) {
	for _, setting := range p.Env {
		if key, value, _ := strings.Cut(setting, "="); len(marks.Names(value)) > 0 {
			if at.Quote != nil {
				key = at.Quote(key)
			}
			env = append(env, key+"="+at.fill(value))
		}
	}
	return env
}

// FixedEnv returns its other settings.
func FixedEnv(p exec.Program) (env []string) {
	for _, setting := range p.Env {
		if key, value, given := strings.Cut(setting, "="); !given {
			env = append(env, key)
		} else if len(marks.Names(value)) == 0 {
			env = append(env, key+"="+Places{}.fill(value))
		}
	}
	return env
}

// Files returns the extra parts of an input that lie in the scratch folder.
func (d Delivery) Files(in input.Input) (files []input.Part) {
	for _, part := range in.Parts[:d.Form.CountExtras(in)] {
		if part.Kind == input.File && part.Name != d.FileName {
			files = append(files, part)
		}
	}
	return append(files, d.callsFile(in)...)
}
