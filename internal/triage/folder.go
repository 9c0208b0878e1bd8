package triage

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// crashFolders starts the names of the folders in which AFL++, AFLNet, Go's and other fuzzers keep crashes.
var crashFolders = []string{"crashes", "replayable-crashes", "crashers"}

// crashNames starts the names that libFuzzer and honggfuzz give crashes, among other files.
var crashNames = []string{"crash-", "SIG"}

func startsWithAny(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// LiesAmongCrashes reports whether a file is in a fuzzer's folder of crashes.
func LiesAmongCrashes(path string) bool {
	path, _ = filepath.Abs(path) // without a working folder, it cannot be read either
	return startsWithAny(filepath.Base(filepath.Dir(path)), crashFolders)
}

// ListFiles replaces each folder among paths by the crashes below it: those in a
// fuzzer's crash folders if it has any, or else its files.
func ListFiles(paths []string) (files []string, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		found := []string{path}
		if info.IsDir() {
			found, err = listFolder(path)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func listFolder(root string) ([]string, error) {
	var all, sorted, named []string
	var fuzzersOutput, hasOutputFiles bool
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return err
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir():
			fuzzersOutput = fuzzersOutput || startsWithAny(entry.Name(), crashFolders) && name != "."
			return nil
		case hidden || entry.Name() == "README.txt": // AFL++ leaves one among its crashes
			return nil
		}
		path := filepath.Join(root, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil //nolint:nilerr // a broken link is no crash
		}
		all = append(all, path)
		hasOutputFiles = hasOutputFiles || entry.Name() == "HONGGFUZZ.REPORT.TXT" || strings.HasPrefix(entry.Name(), "fuzz-") && strings.HasSuffix(name, ".log")
		if slices.ContainsFunc(strings.Split(filepath.Dir(name), "/"), func(dir string) bool { return startsWithAny(dir, crashFolders) }) {
			sorted = append(sorted, path)
		} else if startsWithAny(entry.Name(), crashNames) {
			named = append(named, path)
		}
		return nil
	})
	switch {
	case fuzzersOutput:
		return append(sorted, named...), err
	case hasOutputFiles:
		return named, err
	}
	return all, err
}
