package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/input"
)

// storeFiles writes an input's extra files, and takes away those that only the last one had.
// A named file that it lacks is empty.
func (l *Launcher) storeFiles(in input.Input) error {
	files := l.Delivery.Files(in)
	for _, name := range l.Delivery.Form.Files {
		if named := (input.Part{Kind: input.File, Name: name}); !slices.ContainsFunc(files, named.IsLike) {
			files = append(files, named)
		}
	}
	for _, old := range l.files {
		if !slices.ContainsFunc(files, old.IsLike) {
			if err := removeFolder(filepath.Join(l.scratch.dir, old.Name)); err != nil {
				return err
			}
		}
	}
	l.files = l.files[:0]
	for _, file := range files {
		l.files = append(l.files, input.Part{Kind: file.Kind, Name: file.Name})
		if err := storeFile(filepath.Join(l.scratch.dir, file.Name), file.Data); err != nil {
			return fmt.Errorf("storing the input: %w", err)
		}
	}
	return nil
}

// storeFile writes in place if it can, since start-up may have the file open.
func storeFile(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && info.Mode() != fs.FileMode(inputMode()) { // the program may have left anything here
		if err := removeFolder(path); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Chmod(fs.FileMode(inputMode())), file.Close())
}

// PartAt returns the name of the file that an input could have at a path, or "".
func (l *Launcher) PartAt(path string) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == l.scratch.dir || path == l.inputPath {
		return name
	}
	if stem := l.Delivery.Stem; stem == "" || dir != filepath.Dir(l.inputPath) || !strings.HasPrefix(name, stem) {
		return ""
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) { // it is the user's
		return ""
	}
	return name
}

// besideFixed has the files of the present input that belong beside its fixed path.
func (l *Launcher) besideFixed() (files map[string][]byte) {
	for _, file := range l.Delivery.Files(l.current) {
		if l.PartAt(filepath.Join(filepath.Dir(l.inputPath), file.Name)) == "" {
			continue
		}
		if files == nil {
			files = map[string][]byte{}
		}
		files[file.Name] = file.Data
	}
	return files
}

// IsInput reports whether a path is that of one of the input's files, as the program has it.
func (l *Launcher) IsInput(path string) bool {
	return path == l.inputPath || len(l.files) > 0 && slices.ContainsFunc(l.files, input.Part{Kind: input.File, Name: l.PartAt(path)}.IsLike)
}
