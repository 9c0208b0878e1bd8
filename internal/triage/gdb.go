package triage

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
)

// GDB returns a shell command that runs the program on a file under gdb. For a
// finding of the checking allocator, it writes that library into the target folder.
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
	if x.emulator != nil {
		return before + x.remoteGDB(file), nil
	}
	env := slices.Clone(p.Env)
	if crash.Heap != nil {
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
	if args := launch.Args(p, file)[1:]; len(args) > 0 {
		run += " " + safetext.Shell(args...)
	}
	if launch.OnStdin(p) {
		run += " < " + safetext.Shell(file)
	}
	return before + safetext.Shell(append(command, "-ex", run, p.Path)...), nil
}

// remoteGDB starts QEMU with its gdb server on a socket, and gdb on that.
func (x *Examiner) remoteGDB(file string) string {
	const socket = "./spotfuzz-gdb.sock"
	p := x.config.Program
	qemu := safetext.Shell(slices.Concat([]string{"env"}, p.Env, x.emulator.Command(), []string{"-g", socket, p.Path}, launch.Args(p, file)[1:])...)
	if launch.OnStdin(p) {
		qemu += " < " + safetext.Shell(file)
	}
	gdb := safetext.Shell("gdb-multiarch", "-q", "-ex", "target remote "+socket, "-ex", "continue", p.Path)
	return "{ " + qemu + " & sleep 1; " + gdb + "; rm " + socket + "; }"
}
