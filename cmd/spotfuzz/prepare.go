package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/feed"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/inject"
	"spotfuzz/rewrite"
)

// prepareTarget makes the workspace's program ready for its executor: rewritten
// if it is new or has changed, and with its way of taking input known.
func prepareTarget(w *workspace.Workspace) error {
	lock, err := w.LockTarget()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	sum, err := hashFile(w.Program.Path)
	if err != nil {
		return fmt.Errorf("cannot read the program: %w; if it has moved, name it again after --", err)
	}
	changed := w.SHA256 != sum
	if changed && w.SHA256 != "" {
		w.Fallback, w.FallbackReason = "", ""
	}
	w.SHA256 = sum
	if executorName(w) != executors.Qemu && isStale(w) {
		if err := rewriteOrFallBack(w); err != nil {
			return err
		}
		changed = true
	}
	if w.Executor == "" && w.Fallback != "" {
		notef("using the %s executor: %s", w.Fallback, w.FallbackReason)
	}
	if !w.ArgsKnown && w.Function == "" && w.Program.InputPath == "" {
		if w.Program.Args, err = feed.Discover(w.Config(), starter(w)); err != nil {
			return err
		}
		w.ArgsKnown, changed = true, true
		how := "from stdin"
		if len(w.Program.Args) > 1 {
			how = "from a file argument"
		}
		notef("the program reads its input %s: %s", how, safetext.Shell(w.Program.Args...))
	}
	if !changed {
		return nil
	}
	return w.Save()
}

// startExecutor rewrites the program if that is still to do, and starts it.
func startExecutor(w *workspace.Workspace) (exec.Executor, error) {
	if err := prepareTarget(w); err != nil {
		return nil, err
	}
	return starter(w)(w.Config())
}

func starter(w *workspace.Workspace) feed.Starter {
	return func(config exec.Config) (exec.Executor, error) { return executors.Start(executorName(w), config) }
}

// isStale reports whether the target must be made, and says why if there was one.
func isStale(w *workspace.Workspace) bool {
	manifest, err := target.Open(w.TargetDir())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true
	case err != nil || manifest.Runtime != inject.ID():
		notef("the rewritten program is damaged or from another release; rewriting it")
		return true
	case manifest.Modules[0].Path != w.Program.Path:
		notef("the workspace was for %s; rewriting %s, and keeping the queue", manifest.Modules[0].Path, w.Program.Path)
		return true
	case manifest.TablesOnly && executorName(w) != executors.Ptrace:
		return true
	}
	for _, module := range manifest.Modules {
		if sum, _ := hashFile(module.Path); sum != module.SHA256 {
			notef("%s has changed; rewriting, and keeping the queue", module.Path)
			return true
		}
	}
	return false
}

// rewriteOrFallBack makes the target. Under auto, a program that cannot be
// rewritten goes to an executor that runs it as it is.
func rewriteOrFallBack(w *workspace.Workspace) error {
	tablesOnly := executorName(w) == executors.Ptrace
	notef("rewriting %s", filepath.Base(w.Program.Path))
	_, err := rewriteTarget(w, tablesOnly)
	switch {
	case err == nil || w.Executor != "":
		return err
	case errors.Is(err, rewrite.ErrCannotRewrite):
		w.Fallback, w.FallbackReason = executors.Qemu, err.Error()
		return nil
	case tablesOnly || errors.As(err, new(*fs.PathError)): // a full disk is no fault of the program
		return err
	}
	if _, again := rewriteTarget(w, true); again != nil {
		return err
	}
	w.Fallback, w.FallbackReason = executors.Ptrace, err.Error()
	return nil
}

// targetIdentity changes with anything that decides which edges an input takes, or their ids.
func targetIdentity(w *workspace.Workspace) string {
	config, ids := w.Config(), executorName(w)
	config.TargetDir, config.Timeout = "", 0
	if ids == executors.Snapshot {
		ids = executors.Fork
	}
	manifest, _ := target.Open(w.TargetDir()) // under QEMU there is none
	described, _ := json.Marshal([]any{version(), w.SHA256, w.Rewrite, config, ids, manifest})
	return fmt.Sprintf("%x", sha256.Sum256(described))
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
