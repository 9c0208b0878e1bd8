package workspace

import (
	"cmp"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"
)

// SetProgram makes the workspace's program the one that name stands for, as a
// shell would find it. The settings of any other program are forgotten.
func (w *Workspace) SetProgram(name string) error {
	path, err := findProgram(name)
	if err != nil {
		return err
	}
	// Users of AFL++ name the instrumented file; it stands for its original.
	if path == w.Program.Path || path == w.Named || path == w.Program.Library || path == filepath.Join(w.TargetDir(), filepath.Base(w.Program.Path)) {
		return nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	w.Settings = Settings{}
	w.Program.Path, w.Program.Args, w.Program.Dir = path, []string{name}, dir
	return nil
}

// SetCommand is SetProgram for a whole command line, which runs in the current folder.
func (w *Workspace) SetCommand(command []string) error {
	if err := w.SetProgram(command[0]); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if path, _ := findProgram(command[0]); w.Named != "" && path == w.Named { // its stand-in is found again
		w.Program.Path, w.Program.Args, w.Program.Dir, w.Named = path, command, dir, ""
	}
	if path, _ := findProgram(command[0]); path == w.Program.Library { // and so is its driver
		w.Program.Path, w.Program.Args, w.Program.Dir, w.Program.Library, w.Named = path, command, dir, "", ""
	}
	argv0 := w.Program.Args[0]
	if dir != w.Program.Dir && strings.Contains(argv0, "/") {
		argv0 = w.Program.Path
	}
	w.Program.Args, w.Program.Dir, w.ArgsKnown = append([]string{argv0}, command[1:]...), dir, true
	return nil
}

// NamedPath is the file that the user named, for which the program may stand in.
func (w *Workspace) NamedPath() string { return cmp.Or(w.Program.Library, w.Named, w.Program.Path) }

// findProgram returns an absolute path whose last element is as typed.
func findProgram(name string) (string, error) {
	if !strings.Contains(name, "/") {
		if path, err := osexec.LookPath(name); err == nil {
			return path, nil
		}
	}
	info, err := os.Stat(name)
	if err != nil {
		return "", fmt.Errorf("cannot find the program: %w; give its path, or a name on PATH", err)
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file; name the program itself", name)
	}
	return filepath.Abs(name)
}
