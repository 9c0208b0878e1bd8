// Package markers sees whether a traced run of the original executes, reads or writes one of the markers that
// package abi names, which shows command injection or path traversal. The markers are real files, in the run's
// overlays. The simulated kernel has the same ones in fs/markers.c, and an export in markers.sh.
package markers

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/target/abi"
)

//go:embed markers.sh
var script string

// Script provides and watches the markers for contain.sh.
var Script = strings.NewReplacer("@command@", abi.MarkerCommand, "@file@", abi.MarkerFile, "@new@", abi.MarkerNew, "@text@", abi.MarkerText,
	"@command folders@", strings.Join(CommandFolders, " ")).Replace(script)

// CommandFolders need an overlay. The files' folders have one in any run.
var CommandFolders = []string{"/" + abi.CommandFolder, "/" + abi.OtherCommandFolder}

// Named reports whether a text has the name of a marker.
func Named(text string) bool {
	return slices.ContainsFunc([]string{abi.MarkerCommand, abi.MarkerFile, abi.MarkerNew, abi.MarkerBox}, func(name string) bool { return strings.Contains(text, name) })
}

// Folders lists those of the marker files: this machine's, and those of a guest's root, which may be empty. The latter need not exist.
func Folders(root rooted.Root) (folders []string) {
	for _, folder := range []string{"/" + abi.MarkerFolder, "/" + abi.OtherMarkerFolder} {
		folders = append(folders, folder)
		if real, _ := root.Find(folder); root != "" && root != "/" && root.Holds(real) {
			folders = append(folders, real)
		}
	}
	return folders
}

// view is the files as a run sees them. No link leads out of it, to the real ones, and all but its overlays is read-only.
type view struct {
	*os.Root
	// folders have been given the markers.
	folders []string
	// names are those of the markers in each, with the endings that the run has asked for.
	names []string
}

// fileName matches the end of a path that names a marker file.
var fileName = regexp.MustCompile(`(?:^|/)((?:` + abi.MarkerFile + `|` + abi.MarkerNew + `|` + abi.MarkerBox + `/+[^/.]|` + abi.MarkerBox + `/+\.[^/.])[^/]*)$`)

func isNew(name string) bool { return strings.HasPrefix(name, abi.MarkerNew) }

func relative(path ...string) string { return filepath.Join(append([]string{"."}, path...)...) }

// provide passes over a folder that has no overlay. A run that needs it then finds no marker.
func (v *view) provide(folders []string) {
	for _, folder := range CommandFolders {
		_ = v.Chmod(relative(folder), 0o755) // an ordinary user's overlay has the top folder read-only
		_ = v.write(relative(folder, abi.MarkerCommand), "#!/bin/sh\n", 0o755)
	}
	for _, folder := range folders {
		if v.Mkdir(relative(folder), 0o777) == nil {
			_ = v.Chmod(relative(folder), 0o777) // for a program that gives up root
		}
		if v.lay(folder, abi.MarkerFile) == nil {
			v.folders = append(v.folders, folder)
			_ = v.Mkdir(relative(folder, abi.MarkerBox), 0o777)
			_ = v.Chmod(relative(folder, abi.MarkerBox), 0o777)
		}
	}
	v.names = []string{abi.MarkerFile}
	v.expect(abi.MarkerNew)
}

func (v *view) lay(folder, name string) error {
	if isNew(name) {
		return v.RemoveAll(relative(folder, name)) // a run outside the sandbox may have left it
	}
	return v.write(relative(folder, name), abi.MarkerText, 0o666)
}

// expect provides the marker that a path is about to name, if it names one.
func (v *view) expect(path string) {
	const most = 16 // each is looked at after every call
	found := fileName.FindStringSubmatch(path)
	if found == nil || len(v.names) == most || slices.Contains(v.names, found[1]) {
		return
	}
	for _, folder := range v.folders {
		if v.lay(folder, found[1]) != nil {
			return
		}
	}
	v.names = append(v.names, found[1])
}

// longAgo is the time of a marker that nothing has changed.
var longAgo = time.Unix(0, 0)

func (v *view) write(path, text string, mode os.FileMode) error {
	return errors.Join(v.WriteFile(path, []byte(text), mode), v.Chmod(path, mode), v.Chtimes(path, longAgo, longAgo))
}

// isWritten reports whether a marker file has been made, changed or removed.
func (v *view) isWritten(name string) bool {
	return slices.ContainsFunc(v.folders, func(folder string) bool {
		file, missing := v.Lstat(relative(folder, name))
		if isNew(name) {
			return missing == nil
		}
		return missing != nil || !file.ModTime().Equal(longAgo)
	})
}

// isMarker reports whether one of our paths leads to the marker with a name in one of some folders.
func (v *view) isMarker(path string, folders []string, name string) bool {
	file, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(folders, func(folder string) bool {
		marker, err := v.Stat(relative(folder, name))
		return err == nil && os.SameFile(file, marker)
	})
}
