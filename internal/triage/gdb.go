package triage

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// GDB returns a shell command that runs the program on a file under gdb. For a
// finding of the checking allocator, it writes that library into the target folder.
// What only the checked build shows is run on that.
func (x *Examiner) GDB(crash *Crash, file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	p, before := x.config.Program, ""
	if p.Dir != "" {
		before = safetext.Shell("cd", p.Dir) + " && "
	}
	if p.InputPath != "" || p.InputExt != "" {
		path := cmp.Or(p.InputPath, launch.InputName(p))
		before, file = before+safetext.Shell("cp", "-i", file, path)+" && ", path
	}
	if p.InputArg {
		before += fmt.Sprintf(`export input="$(head -c %d %s | head -z -n 1 | tr -d '\0'; echo .)" && `, abi.MaxArgument, safetext.Shell(file))
	}
	if x.emulator != nil {
		return before + x.remoteGDB(file), nil
	}
	env := slices.Clone(p.Env)
	if crash.checked && crash.Confirmed != byGuardPages {
		p.Path = x.checked.manifest.File(abi.Checked, 0)
	} else if crash.Heap != nil {
		library := filepath.Join(x.config.TargetDir, target.MetaDir, heapcheck.Name)
		if err := os.MkdirAll(filepath.Dir(library), 0o755); err != nil {
			return "", err
		}
		if err := renameio.WriteFile(library, heapcheck.Library, 0o644); err != nil {
			return "", err
		}
		env = append(env, "LD_PRELOAD="+library, heapcheck.Setting(crash.heapMode))
	}
	command, run := []string{"gdb", "-q"}, "run"
	if len(env) > 0 {
		command = append(command, "-ex", "set exec-wrapper env "+safetext.Shell(env...))
	}
	run += arguments(p, file)
	if launch.OnStdin(p) && p.Socket == "" {
		run += " < " + safetext.Shell(file)
	}
	return before + safetext.Shell(append(command, "-ex", run, p.Path)...), nil
}

// arguments is the program's arguments for a shell, each after a space.
func arguments(p exec.Program, file string) (text string) {
	for i, arg := range launch.Args(p, file)[1:] {
		before, after, isInput := strings.Cut(p.Args[i+1], "@@")
		if !p.InputArg || !isInput {
			text += " " + safetext.Shell(arg)
			continue
		}
		// A command substitution drops the newlines at its end, so a dot is added and taken off.
		text += fmt.Sprintf(` %s"${input%%.}"%s`, safetext.Shell(before), safetext.Shell(after))
	}
	return text
}

// remoteGDB starts QEMU with its gdb server on a socket, and gdb on that.
func (x *Examiner) remoteGDB(file string) string {
	const socket = "./spotfuzz-gdb.sock"
	p := x.config.Program
	qemu := safetext.Shell(slices.Concat([]string{"env"}, p.Env, x.emulator.Command(), []string{"-g", socket, p.Path})...) + arguments(p, file)
	if launch.OnStdin(p) {
		qemu += " < " + safetext.Shell(file)
	}
	gdb := safetext.Shell("gdb-multiarch", "-q", "-ex", "target remote "+socket, "-ex", "continue", p.Path)
	return "{ " + qemu + " & sleep 1; " + gdb + "; rm " + socket + "; }"
}
