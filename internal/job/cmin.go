package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// Cmin copies into the folder to a few of the inputs in from, which reach all that the others do.
func Cmin(t *prepare.Target, from []string, to string, edgesOnly bool) error {
	if held, err := os.ReadDir(to); len(held) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in the way; name a new or empty folder for the result", to)
	}
	var files []string
	for _, path := range from {
		listed, err := corpus.ListSeeds(path)
		if err != nil {
			return err
		}
		if len(listed) == 0 {
			return fmt.Errorf("%s holds no input", path)
		}
		files = append(files, listed...)
	}
	converted, err := t.Converter.Files(files, input.MaxSize)
	if err != nil {
		return err
	}
	defer converted.Remove()
	files = converted.Paths
	t.Builds.Cover(files)
	executor, err := t.Start()
	if err != nil {
		return err
	}
	advance, finish := t.Progress("running")
	chosen, err := shrink.Corpus(executor, t.Delivery().Form, files, edgesOnly, advance)
	finish()
	if err = errors.Join(err, executor.Close()); err != nil {
		return err
	}
	for _, left := range []struct {
		count int
		why   string
	}{{chosen.Crashed, "crash"}, {chosen.Hung, "time out (see -t)"}, {chosen.TooLong, fmt.Sprintf("are over %d bytes", input.MaxSize)}} {
		if left.count > 0 {
			t.Note("inputs left out because they %s: %d", left.why, left.count)
		}
	}
	if len(chosen.Kept) == 0 {
		return errors.New("no input runs and reaches instrumented code; check the program's arguments with `spotfuzz replay FILE`")
	}
	if err := copyInto(to, chosen.Kept); err != nil {
		return err
	}
	t.Note("%s has %d of the %d inputs, and all their %d edges", to, len(chosen.Kept), len(files), chosen.Edges)
	return nil
}

// copyInto keeps the files' names, with a number in front of one that is taken.
func copyInto(dir string, files []string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	taken := map[string]bool{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		name := filepath.Base(file)
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%d-%.48s", n, filepath.Base(file))
		}
		taken[name] = true
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
