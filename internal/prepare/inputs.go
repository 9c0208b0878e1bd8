package prepare

import (
	"cmp"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/store/dialogs"
	"spotfuzz/internal/target/messages"
)

// InputFiles are files that each hold one input, made from the files that the user named.
type InputFiles struct {
	Paths   []string
	origins map[string]string
	scratch *launch.Launcher // its folder holds them, and goes even if we are killed
}

// Convert gives the inputs in some files. For a server or a client they are lists of
// messages, cut to limit bytes. For any other program they are the same files.
func (t *Target) Convert(files []string, limit int) (_ *InputFiles, err error) {
	if t.Program.Socket == "" {
		return &InputFiles{Paths: files}, nil
	}
	socket, err := messages.ParseSocket(t.Program.Socket)
	if err != nil {
		return nil, err
	}
	in := new(InputFiles)
	if in.scratch, err = launch.New(exec.Program{Path: t.Program.Path}); err != nil {
		return nil, err
	}
	reader := dialogs.Reader{Socket: socket, Split: t.split, Workspace: t.Dir, Notef: t.Note}
	if in.Paths, in.origins, err = reader.Convert(files, in.scratch.Scratch(), limit); err != nil {
		in.Remove()
		return nil, err
	}
	return in, nil
}

// ConvertOne is Convert for a command that runs one input, which is at Paths[0].
func (t *Target) ConvertOne(file string) (*InputFiles, error) {
	in, err := t.Convert([]string{file}, exec.MaxInput)
	if err == nil && len(in.Paths) > 1 {
		t.Note("%s holds %d conversations; taking the first", file, len(in.Paths))
	}
	return in, err
}

// Origin is the user's file that one of Paths was made from.
func (in *InputFiles) Origin(path string) string { return cmp.Or(in.origins[path], path) }

// Remove deletes the files that Convert made.
func (in *InputFiles) Remove() {
	if in.scratch != nil {
		_ = in.scratch.Close() // nothing in it is of value
	}
}
