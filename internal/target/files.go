package target

import (
	"io/fs"
	"os"
	"path/filepath"

	"spotfuzz/internal/target/abi"
)

// File is one build, table or link in a target's folder.
type File struct {
	Name string `json:"name"` // relative to the folder
	Size int64  `json:"size"`
	Runs bool   `json:"runs,omitempty"` // its owner may execute it
}

func (m *Manifest) describe(path string) (File, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return File{}, err
	}
	name, err := filepath.Rel(m.Dir, path)
	return File{Name: name, Size: info.Size(), Runs: info.Mode()&0o100 != 0}, err
}

func (m *Manifest) listFiles() (files []File, err error) {
	add := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == m.path() {
			return err
		}
		file, err := m.describe(path)
		files = append(files, file)
		return err
	}
	err = filepath.WalkDir(filepath.Join(m.Dir, MetaDir), add)
	if err == nil && !m.TablesOnly {
		err = filepath.WalkDir(m.File(abi.Fast, 0), add)
	}
	return files, err
}

// Damaged returns the path of a file that is gone, or not as the rewrite left it. It is "" if there is none.
func (m *Manifest) Damaged() string {
	for _, want := range m.Files {
		path := filepath.Join(m.Dir, want.Name)
		got, err := m.describe(path)
		if err != nil || got != want {
			return path
		}
	}
	return ""
}
