package prepare

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/beside"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/marks"
)

// completedFile, in a campaign's folder, is the input with which the checks before it get past a missing file.
const completedFile = ".completed"

// watchFiles sees which files the program uses. If it does not read its input for want of
// a file beside that, or of an ending, the checks that follow get what it wants.
func (p *preflight) watchFiles() error {
	d := p.Delivery()
	if p.Function != "" || d.Serves || argsUnknown(p.Workspace) {
		return nil
	}
	seed, err := readSeed(cmp.Or(p.inputs...))
	if err != nil {
		return err
	}
	p.watched = beside.Completion{Input: d.Parse(seed)}
	if p.watched.Use = beside.Watch(p.Program, p.watched.Input); !d.Form.Beside || p.watched.Use.InputReads > 0 || len(p.watched.Use.Missed) == 0 {
		return nil
	}
	completed, ok := beside.Complete(p.Program, p.watched.Input, p.watched.Use)
	if !ok {
		return nil // a later check says that it ignores its input
	}
	setEnding(p.Workspace, p.User, completed.Ending)
	if p.watched = completed; len(completed.Input.Parts) == 1 {
		return nil
	}
	path := filepath.Join(p.Instance(p.Builds.instance).Dir, completedFile)
	p.inputs = append([]string{path}, p.inputs...)
	p.Builds.Cover(p.inputs)
	return os.WriteFile(path, p.Delivery().Form.Bytes(completed.Input), 0o644)
}

// suggestFiles says how to fuzz one more file that the program parses.
func (p *preflight) suggestFiles() error {
	const mostTried = 3             // each takes a start of the program
	if len(p.generated.Paths) > 0 { // they get further than the blank did
		if err := p.watchFiles(); err != nil {
			return err
		}
	}
	d := p.Delivery()
	if p.watched.Use.ReadsStdin && len(d.Names) > 0 && d.Stdin == delivery.Empty && d.MainIsNamed() {
		p.Note("the program also reads stdin, which is empty; to fuzz that too, end the command with '%s', and add a file for it to each seed's folder", delivery.StdinMark)
	}
	tried := 0
	for _, path := range p.watched.Use.Read {
		if !filepath.IsAbs(path) || strings.Contains(filepath.Base(path), ".so") || paths.Same(path, p.Program.Path) || tried == mostTried {
			continue
		}
		if variant, how := withFileAsInput(p.Program, path); how != "" && delivery.For(variant).Err == nil {
			if tried++; p.isParsed(variant, path) {
				p.Note("the program also parses %s; to fuzz that too, %s", safetext.Shell(filepath.Base(path)), how)
				break
			}
		}
	}
	return nil
}

// withFileAsInput returns a program for which a file is a part of the input, and says how to type it. That is empty
// unless the command names the file or it lies in the working folder, since others are the program's own.
func withFileAsInput(p exec.Program, path string) (_ exec.Program, how string) {
	d, mark := delivery.For(p), marks.Of(filepath.Base(path))
	p.Args, p.Env = slices.Clone(p.Args), slices.Clone(p.Env)
	const toSeeds = ", and put a copy of it among the seeds"
	isNamed := false
	for _, words := range [][]string{p.Args[1:], p.Env} {
		for i, word := range words {
			// It is the word, what follows an "=", or the value of a short option.
			for _, at := range []int{0, strings.IndexByte(word, '=') + 1, min(len("-x"), len(word))} {
				if given := word[at:]; given != "" && (paths.Same(filepath.Join(p.Dir, given), path) || filepath.IsAbs(given) && paths.Same(given, path)) {
					words[i], isNamed = word[:at]+mark, true
					break
				}
			}
		}
	}
	switch {
	case slices.Contains(d.Names, filepath.Base(path)):
	case isNamed && d.Stdin == delivery.InputFile && len(d.Names) == 0:
		p.Args = append(p.Args, delivery.StdinMark)
		return p, "write " + safetext.Shell(mark) + " in its place, end the command with '" + delivery.StdinMark + "'" + toSeeds
	case isNamed:
		return p, "write " + safetext.Shell(mark) + " in its place" + toSeeds
	case d.TakesEnding && paths.Same(filepath.Dir(path), p.Dir) && !strings.HasPrefix(filepath.Base(path), "."):
		for i, arg := range p.Args {
			p.Args[i] = strings.ReplaceAll(arg, marks.Main, marks.Of(d.FileName))
		}
		p.InputPath, p.InputExt = path, ""
		return p, fmt.Sprintf("give -f %s, write %s in place of @@, and make each seed a folder with a copy of it and a file called %s",
			safetext.Shell(filepath.Base(path)), safetext.Shell(marks.Of(d.FileName)), safetext.Shell(d.FileName))
	}
	return p, ""
}

// isParsed reports whether a file's bytes change the edges that the variant takes. Their number stays, since reading alone depends on that.
func (p *preflight) isParsed(variant exec.Program, path string) bool {
	data, cut, err := corpus.ReadInput(nil, path, input.UsualSize)
	if err != nil || cut {
		return false
	}
	config, form, before := p.Config(), delivery.For(variant).Form, p.Delivery()
	config.Program = variant
	known := map[string][]byte{before.FileName: before.Contents(p.watched.Input)}
	for _, part := range before.Files(p.watched.Input) {
		known[part.Name] = part.Data
	}
	var inputs [][]byte
	half := len(data) / 2
	for _, changed := range [][]byte{data, make([]byte, len(data)), append(data[:half:half], bytes.Repeat([]byte("A"), len(data)-half)...)} {
		known[filepath.Base(path)] = changed
		in := form.Of(known[delivery.For(variant).FileName])
		for i, name := range form.Files {
			in.Parts[i].Data = known[name]
		}
		inputs = append(inputs, form.Bytes(in))
	}
	varying, err := feed.EdgesBetween(config, p.Runner.Start, inputs)
	return err == nil && varying > fewEdges
}

// FilesBeside returns what judges the files that a campaign's inputs look for, or nil if they can have none.
func (t *Target) FilesBeside(examples []string) *beside.Finder {
	if !t.Delivery().Form.Beside || t.Function != "" {
		return nil
	}
	note := func(format string, args ...any) { t.Note(format, args...) } // the screen takes over later
	return &beside.Finder{Program: t.Program, Examples: examples, Gained: t.AllowParts, Note: note}
}
