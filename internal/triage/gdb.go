package triage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// debugFolder, in a workspace, has what the gdb commands need. No campaign can have its name.
const debugFolder = ".debug"

// debugDir is a temporary folder if the workspace cannot be written to.
func (x *Examiner) debugDir() (string, error) {
	dir := filepath.Join(filepath.Dir(x.config.TargetDir), debugFolder)
	if filepath.IsAbs(dir) && os.MkdirAll(dir, 0o755) == nil && unix.Access(dir, unix.W_OK) == nil {
		return dir, nil
	}
	return os.MkdirTemp("", "spotfuzz-debug")
}

// GDB returns a shell command that runs the program on a file under gdb, where it changes no
// file of the user's. More of gdb's options may follow. What only the checked build shows is run on that.
func (x *Examiner) GDB(crash *Crash, file string) (string, error) {
	dir, err := x.debugDir()
	if err != nil {
		return "", err
	}
	var errs []error
	helper := func(name string, data []byte) string {
		errs = append(errs, renameio.WriteFile(filepath.Join(dir, name), data, 0o755))
		return filepath.Join(dir, name)
	}
	file, err = filepath.Abs(file)
	if err != nil {
		return "", err
	}
	p, checked := x.config.Program, crash.checked && crash.Confirmed != byGuardPages
	env := ownSettings(p)
	if checked {
		p.Path = x.checked.manifest.File(abi.Checked, 0)
	} else if crash.Heap != nil && x.emulator == nil {
		preloads := strings.TrimSuffix(helper(heapcheck.Name, heapcheck.Library)+":"+launch.Setting(p, "LD_PRELOAD"), ":")
		env = append(env, "LD_PRELOAD="+preloads, heapcheck.Setting(crash.heapMode))
	}
	f, err := x.callee(checked)
	if err != nil {
		return "", err
	}
	given := file
	if f != nil {
		given = helper("start-input", x.config.StartInput)
	}
	before, place, word := "", cmp.Or(p.InputPath, launch.InputName(p)), `"$TMPDIR"/`+safetext.Shell(launch.InputName(p))
	if p.InputPath != "" {
		word = safetext.Shell(p.InputPath)
	}
	if p.InputArg { // a command substitution drops the newlines at its end, so a dot is added and taken off
		before = fmt.Sprintf(`export text="$(head -c %d %s | head -z -n 1 | tr -d '\0'; echo .)" && `, abi.MaxArgument, safetext.Shell(file))
		word = `"${text%.}"`
	}
	args, stdin := arguments(p, word), ""
	if launch.OnStdin(p) && p.Socket == "" {
		stdin = " < " + word
	}
	command := []string{"gdb", "-q"}
	if p.Socket != "" { // nothing outside reaches its network
		command = append(command, "-ex", "shell "+safetext.Shell("sh", "-c", sendLine(p.Socket), x.sendScriptPath(crash.ID)))
		given, place = "", ""
	}
	switch {
	case x.emulator != nil:
		command = x.remoteGDB(p, env, args+stdin)
	case f != nil:
		caller := safetext.Shell(helper("caller", callerProgram), "-g", f.module, fmt.Sprintf("%#x", f.addr), fmt.Sprint(f.dataArg), fmt.Sprint(f.sizeArg), file)
		command = []string{"sh", "-c", fmt.Sprintf(`exec %s %s %s%s -- "$@"%s`, caller, withSettings(env, p.Path), safetext.Shell(p.Path), args, stdin), "sh"}
	case len(env) > 0:
		command = append(command, "-ex", "set exec-wrapper "+withSettings(env, p.Path))
		fallthrough
	default:
		command = append(append(command, gdbRun(crash, args+stdin)...), p.Path)
	}
	start := x.contained(safetext.Shell(helper("contain.sh", containScript)), safetext.Shell(given), safetext.Shell(place))
	return before + start + " " + safetext.Shell(command...), errors.Join(errs...)
}

// remoteGDB starts QEMU with its gdb server on a socket, and gdb on that.
func (x *Examiner) remoteGDB(p exec.Program, env []string, args string) []string {
	const socket = `"$TMPDIR"/gdb.sock`
	qemu := x.emulator.Command()
	path := safetext.Shell(p.Path)
	script := fmt.Sprintf(`%s %s -g %s %s%s & sleep 1; gdb-multiarch -q -ex 'target remote '%s -ex continue %s "$@"`,
		withSettings(env, qemu[0]), safetext.Shell(qemu...), socket, path, args, socket, path)
	return []string{"sh", "-c", script, "sh"}
}
