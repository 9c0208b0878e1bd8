package bench

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/beside"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
)

// prepare rewrites a target once for all its trials, and learns which libraries
// spotfuzz covers, so that the peers can be given the same.
func (b *bench) prepare(ctx context.Context, t *Target) error {
	home := filepath.Join(b.Dir, "targets", folderName(t.Name, t.Name, t.program, t.Command, t.Libs))
	t.workspace = filepath.Join(home, "workspace")
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	if t.Copy {
		original := t.program
		t.program = filepath.Join(home, "bin", filepath.Base(original))
		data, err := os.ReadFile(original)
		if err == nil {
			err = writeFile(t.program, data, 0o755)
		}
		if err != nil {
			return err
		}
	}
	if t.OneSpace {
		t.Seeds = filepath.Join(home, "seeds")
		if err := writeFile(filepath.Join(t.Seeds, "space"), []byte(corpus.DefaultSeed), 0o644); err != nil {
			return err
		}
	}
	if err := t.findRoomToWrite(filepath.Join(home, "cwd")); err != nil {
		return err
	}
	log := filepath.Join(home, "log")
	if len(t.Libs) > 0 {
		if err := t.rewriteWith(b.Self, t.workspace).run(ctx, log); err != nil {
			return t.blame("libs", err)
		}
	}
	first := slices.Concat([]string{b.Self, "fuzz", "-o", t.workspace, "-E", "1"}, t.ownFlags(), t.commandWith(t.program))
	err := command{args: first, dir: t.Dir, contains: true}.run(ctx, log)
	if err == nil && t.Seeds == "" {
		err = t.adoptSeeds(filepath.Join(home, "generated"))
	}
	if err := errors.Join(err, os.RemoveAll(instanceIn(t.workspace).Dir)); err != nil {
		return t.blame("command", err)
	}
	return t.describe()
}

// adoptSeeds gives all contenders the seeds that a first campaign chose for itself. Those
// of an earlier run stay, since a choice that came out otherwise would outdate its trials.
func (t *Target) adoptSeeds(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		t.Seeds = dir
		return nil
	}
	queue, err := instanceIn(t.workspace).Entries(workspace.Queue)
	unfinished := dir + ".new"
	errs := []error{err, os.RemoveAll(unfinished), os.Mkdir(unfinished, 0o755)}
	for _, entry := range queue {
		if entry.Orig != "" {
			errs = append(errs, os.Rename(entry.Path, filepath.Join(unfinished, entry.Orig)))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	t.Seeds = dir
	return os.Rename(unfinished, dir)
}

// findRoomToWrite moves the commands of a suite that is read-only to a folder of links to its files.
// A program that cannot make its output would give up at once, and every fuzzer would look alike.
func (t *Target) findRoomToWrite(dir string) error {
	from, err := filepath.Abs(t.Dir)
	if err != nil || unix.Access(from, unix.W_OK) == nil {
		return err
	}
	entries, err := os.ReadDir(from)
	errs := []error{err, os.RemoveAll(dir), os.Mkdir(dir, 0o755)}
	for _, entry := range entries {
		errs = append(errs, os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(dir, entry.Name())))
	}
	t.Dir = dir
	return errors.Join(errs...)
}

// rewriteWith is the command by which a spotfuzz binary rewrites the target into a workspace.
func (t *Target) rewriteWith(binary, dir string) command {
	args := []string{binary, "rewrite", "-o", dir}
	for _, lib := range t.Libs {
		args = append(args, "--lib", lib)
	}
	return command{args: append(args, t.program), dir: t.Dir, contains: true}
}

// describe fills in the libraries and the digest of a prepared target.
func (t *Target) describe() error {
	w, err := workspace.Open(t.workspace)
	if err != nil {
		return err
	}
	t.delivery, t.ending = delivery.For(w.Program), w.Program.InputExt
	t.hasParts = w.Format == workspace.PartsVersion || t.delivery.Form.Beside && len(beside.Watch(w.Program, t.delivery.Blank).Missed) > 0
	var modules []target.Module
	if manifest, err := target.Open(w.TargetDir()); err == nil {
		modules = manifest.Modules[1:]
	} else if executors.Can(ownMeasure(w)).Tables {
		return err
	}
	for _, module := range modules {
		// QEMU matches the names in /proc/self/maps.
		path, err := filepath.EvalSymlinks(module.Path)
		if err != nil {
			return err
		}
		t.libraries = append(t.libraries, path)
	}
	// A dictionary's name may end in @LEVEL.
	dict, _, _ := strings.Cut(filepath.Base(t.Dict), "@")
	inputs := slices.Concat([]string{t.program, t.Seeds}, t.libraries, []string{t.CmpLog})
	if t.Dict != "" {
		inputs = append(inputs, filepath.Join(filepath.Dir(t.Dict), dict))
	}
	t.digest, err = digestOf(inputs...)
	return err
}

func targetIn(dir string) string { return (&workspace.Workspace{Dir: dir}).TargetDir() }

func instanceIn(dir string) workspace.Instance {
	return (&workspace.Workspace{Dir: dir}).Instance(workspace.DefaultInstance)
}

func writeFile(path string, data []byte, mode os.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, mode)
}

// digestOf hashes the contents of files and folders. For one file it is the file's SHA-256.
func digestOf(paths ...string) (string, error) {
	hash := sha256.New()
	for _, root := range slices.DeleteFunc(paths, func(path string) bool { return path == "" }) {
		root, err := filepath.EvalSymlinks(root)
		if err != nil {
			return "", err
		}
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			hash.Write(data)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}

// folderName returns a plain name that recalls title, and that changes whenever
// one of the settings does. Work is reused only from a folder of the same name.
func folderName(title string, settings ...any) string {
	plain := strings.NewReplacer(" ", "_", "/", "_", "@", "_", ",", "_").Replace(safetext.Inert(title))
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", settings))
	return fmt.Sprintf("%.40s-%x", plain, sum[:4])
}
