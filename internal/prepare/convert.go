package prepare

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/delivery/dialogs"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// InputFiles are files that each hold one input, made from the files that the user named.
type InputFiles struct {
	Paths   []string
	origins map[string]string
	scratch *launch.Launcher // its folder holds them, and goes even if we are killed
}

// Converter turns the user's files, which may be captures, into inputs.
type Converter struct {
	w     *workspace.Workspace
	user  *User
	split messages.Split
}

// Files gives the inputs in some files. For a server or a client they are lists of
// messages, cut to limit bytes. For any other program, files that belong together become one.
func (c Converter) Files(files []string, limit int) (_ *InputFiles, err error) {
	d := delivery.For(c.w.Program)
	if d.Err == nil {
		d.Err = c.checkParts(files)
	}
	if d.Err == nil && d.Check != nil {
		c.warnOfMisfits(d, files)
	}
	if d.Err != nil {
		return nil, d.Err
	} else if d.Import == nil {
		return c.join(files)
	}
	in := new(InputFiles)
	if in.scratch, err = launch.New(exec.Program{Path: c.w.Program.Path}); err != nil {
		return nil, err
	}
	reader := d.Import(dialogs.Reader{Split: c.split, Workspace: c.w.Dir, Notef: c.user.Note})
	if in.Paths, in.origins, err = reader.Convert(files, in.scratch.Scratch(), limit); err != nil {
		in.Remove()
		return nil, err
	}
	return in, nil
}

// warnOfMisfits names the files that are not what the program takes. A campaign's own finds may well be damaged, and are not named.
func (c Converter) warnOfMisfits(d delivery.Delivery, files []string) {
	for _, file := range files {
		if strings.HasPrefix(filepath.Base(file), "id:") {
			continue
		}
		in, _, err := new(corpus.Buffer).Read(d.Form, file, input.UsualSize)
		if err != nil {
			continue // other readers name the files that cannot be read
		}
		if err := d.Check(in.Parts[len(in.Parts)-1].Data); err != nil {
			c.user.Note("warning: %s: %v", file, err)
		}
	}
}

// checkParts refuses a stored input of which the program would not get all. Other readers name the files that cannot be read.
func (c Converter) checkParts(files []string) error {
	for _, file := range files {
		if !isMarked(file) {
			continue
		}
		stored, _, _ := corpus.ReadInput(nil, file, input.MaxSize+input.MaxOverhead)
		setEnding(c.w, c.user, input.Ending(stored))
		err := delivery.For(c.w.Program).Form.Check(stored)
		if untaken, ok := errors.AsType[input.UntakenError](err); ok && untaken.Part.Kind.IsSetting() {
			err = fmt.Errorf("%w; add --vary %s", err, delivery.VaryWord(untaken.Part.Kind))
		}
		if err != nil {
			return fmt.Errorf("cannot use %s: %w", file, err)
		}
	}
	return nil
}

// isMarked reports whether a file holds an input of several parts. It leaves a pipe unread.
func isMarked(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	head, _, _ := corpus.ReadInput(nil, path, len(input.Mark))
	return string(head) == input.Mark
}

// One is Files for a command that runs one input, which is at Paths[0]. A folder must hold just one.
func (c Converter) One(file string) (*InputFiles, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		return c.oneIn(file)
	}
	in, err := c.Files([]string{file}, input.MaxSize)
	if err == nil && len(in.Paths) > 1 {
		c.user.Note("%s holds %d conversations; taking the first", file, len(in.Paths))
	}
	return in, err
}

func (c Converter) oneIn(dir string) (*InputFiles, error) {
	files, err := corpus.ListSeeds(dir)
	if err != nil {
		return nil, err
	}
	in, err := c.Files(files, input.MaxSize)
	if err == nil && len(in.Paths) != 1 {
		in.Remove()
		return nil, fmt.Errorf("%s is a folder of %d inputs; name one", dir, len(in.Paths))
	}
	return in, err
}

// Origin is the user's file that one of Paths was made from.
func (in *InputFiles) Origin(path string) string { return cmp.Or(in.origins[path], path) }

// Remove deletes the files that a Converter made.
func (in *InputFiles) Remove() {
	if in.scratch != nil {
		_ = in.scratch.Close() // nothing in it is of value
	}
}
