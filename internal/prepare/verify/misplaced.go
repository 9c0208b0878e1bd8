package verify

import (
	"os"
	"path/filepath"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target"
)

// MisplacedLibrary is for an input that differs even with no function moved. It finds, by
// bisection, the first library whose copy is to blame, or returns "" if the program's is.
// Rewrite is as a Rewriter, for just these libraries.
func MisplacedLibrary(config exec.Config, input []byte, rewrite func(dir string, libraries, skip []string) error) (string, error) {
	m, err := target.Open(config.TargetDir)
	if err != nil || len(m.Modules) == 1 {
		return "", err
	}
	all, err := functions(config.TargetDir)
	if err != nil {
		return "", err
	}
	good, err := bisect(config, input, len(m.Modules)-1, func(dir string, copied int) error {
		var libraries []string
		for _, module := range m.Modules[1 : 1+copied] {
			libraries = append(libraries, module.Path)
		}
		end := slices.IndexFunc(all, func(f Culprit) bool {
			return slices.ContainsFunc(m.Modules[1+copied:], func(left target.Module) bool { return left.Name == f.Module })
		})
		if end < 0 {
			end = len(all)
		}
		return rewrite(dir, libraries, spans(all[:end]))
	})
	if err != nil || good < 0 {
		return "", err
	}
	return m.Modules[1+good].Path, nil
}

// bisect returns how many of some changes can be made with no difference, given that
// all of them make one, or -1 if there is one even with none. Rewrite makes the first n.
func bisect(config exec.Config, input []byte, all int, rewrite func(dir string, n int) error) (good int, err error) {
	// Beside the target, since the folder for temporary files may forbid running them.
	scratch, err := os.MkdirTemp(filepath.Dir(config.TargetDir), ".narrow-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	config.TargetDir = filepath.Join(scratch, "target")

	good, bad := -1, all
	for n := 0; good+1 < bad; n = (good + bad) / 2 {
		if err := rewrite(config.TargetDir, n); err != nil {
			return 0, err
		}
		difference, err := Compare(config, input)
		if err != nil {
			return 0, err
		}
		if difference == "" {
			good = n
		} else {
			bad = n
		}
	}
	return good, nil
}
