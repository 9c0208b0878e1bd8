package sysroot

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/internal/binary/elfimage"
	"spotfuzz/internal/run/rooted"
)

// Complete checks that a guest's loader will find its libraries, given the folders of LD_LIBRARY_PATH. A device's
// start-up scripts often add to those, so it returns the further folders of the root that hold a missing one.
func Complete(path string, root rooted.Root, given []string) (more []string, err error) {
	image, err := elfimage.OpenAny(path)
	if err != nil || image.Interpreter() == "" {
		return nil, nil // what is wrong with a program is said when it is started
	}
	real, err := filepath.EvalSymlinks(path)
	for err == nil {
		s := newSearch(root, image)
		s.addGiven(slices.Concat(given, more))
		var missing *missingError
		if err = s.walk(image, real, true); !errors.As(err, &missing) {
			break
		}
		if folder := s.folderWith(missing.name); folder != "" && !slices.Contains(more, folder) {
			more, err = append(more, folder), nil
		}
	}
	return more, err
}

// folderWith looks all over the root for a library, unless that is this machine's.
func (s *search) folderWith(name string) (folder string) {
	if s.root == "/" {
		return ""
	}
	_ = filepath.WalkDir(string(s.root), func(path string, entry fs.DirEntry, err error) error { // what cannot be read holds none
		if err == nil && entry.Name() == name && s.fitting(s.root.Resolve(path, true)) != nil {
			folder = strings.TrimPrefix(filepath.Dir(path), string(s.root))
			return fs.SkipAll
		}
		return nil
	})
	return folder
}
