package prepare

import (
	"fmt"
	"path/filepath"
	"strings"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/prepare/sysroot"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// sysrootDir, in a workspace, has a name that no campaign can have.
const sysrootDir = ".sysroot"

// findStandIn replaces the named file with the program that is run for it:
// the one that a script starts, or a copy that loads from --sysroot.
func findStandIn(w *workspace.Workspace, user *User) error {
	p := &w.Program
	if strings.HasPrefix(p.Path, filepath.Join(w.Dir, sysrootDir)+"/") { // it is made again, in case anything has changed
		p.Path, w.Named = w.Named, ""
	}
	if isScript(p.Path) && p.Sysroot == "" {
		started, ok, err := evidence.Started(*p)
		if err != nil || !ok {
			return nil // the rewriter says that it is a script
		}
		user.Note("%s is a script; taking the program that it starts: %s", p.Path, safetext.Shell(append([]string{started.Path}, started.Args[1:]...)...))
		w.Named, *p = p.Path, started
		return nil
	}
	if emulator.Foreign(p.Path) {
		return settleGuest(p, user)
	}
	if p.Sysroot == "" {
		return nil
	}
	copied, err := sysroot.Copy(p.Path, p.Sysroot, filepath.Join(w.Dir, sysrootDir))
	if err != nil {
		return fmt.Errorf("--sysroot: %w", err)
	}
	if copied != p.Path {
		w.Named, p.Path = p.Path, copied
	}
	return nil
}

func isScript(path string) bool {
	start, _, _ := corpus.ReadInput(nil, path, 2) // a file that cannot be read is none
	return string(start) == "#!"
}
