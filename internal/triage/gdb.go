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

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/delivery"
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
	if x.emulated != nil && x.config.Function != "" && !x.needsShim(crash) || crash.Breakout != nil { // only the executor can call it, or there is no crash to stop at
		return "", nil
	}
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
	stored, err := ReadFile(file)
	if err != nil {
		return "", err
	}
	d := x.launcher.Delivery
	in := d.Parse(stored)
	if !d.IsItsFile(in) {
		file = helper(crash.ID+"-input", d.Contents(in))
	}
	p, checked := x.config.Program, crash.checked && crash.Confirmed != byGuardPages && x.guest == nil
	env := append(ownSettings(p), d.Environment(in)...)
	if checked {
		p.Path = x.checked.manifest.File(abi.Checked, 0)
	} else if crash.Heap != nil && x.emulated == nil && x.guardable {
		preloads := strings.TrimSuffix(helper(heapcheck.Name, heapcheck.Library)+":"+launch.Setting(p, "LD_PRELOAD"), ":")
		env = append(env, "LD_PRELOAD="+preloads, heapcheck.Setting(crash.heapMode))
	}
	f, err := x.callee(checked)
	if err != nil {
		return "", err
	}
	steered, err := x.steeringOf(crash, checked)
	if err != nil {
		return "", err
	}
	given := file
	if x.config.Function != "" {
		given = helper("start-input", x.config.StartInput)
	}
	before, stdin, place, word := "", "", cmp.Or(d.FixedPath, d.FileName), `"$TMPDIR"/`+safetext.Shell(d.FileName)
	if d.FixedPath != "" {
		word = safetext.Shell(d.FixedPath)
	}
	shell := d.Shell(safetext.Shell(file), word)
	if shell.Variable != "" {
		before = "export " + shell.Variable + " && "
	}
	if d.Stdin == delivery.InputFile {
		stdin = " < " + word
	}
	if files := d.Files(in); len(files) > 0 {
		copies := crash.ID + "-files"
		errs = append(errs, os.RemoveAll(filepath.Join(dir, copies)), os.Mkdir(filepath.Join(dir, copies), 0o755))
		for _, part := range files {
			errs = append(errs, os.WriteFile(filepath.Join(dir, copies, part.Name), part.Data, 0o644))
		}
		if before += "COPIES=" + safetext.Shell(filepath.Join(dir, copies)) + " "; d.Stem != "" {
			before += "SIBLINGS=" + safetext.Shell(filepath.Join(dir, copies)) + " STEM=" + safetext.Shell(d.Stem) + " "
		}
	}
	at := shellPlaces(shell.Word, `"$TMPDIR"`)
	placed := at.Env(p)
	args, command := arguments(p, in, at), []string{"gdb", "-q"}
	sender := ""
	if shell.Helper != nil {
		given, place = "", ""
	}
	if shell.Helper != nil && !shell.Wraps { // gdb starts it, since nothing outside reaches its network
		sender = safetext.Shell("sh", "-c", shell.StartHelper, x.helperPath(crash.ID))
		command = append(command, "-ex", "shell "+sender)
	}
	switch {
	case x.emulated != nil:
		command = x.remoteGDB(crash, steered, helper, file, command[1:], env, placed, args+stdin)
	case f != nil:
		caller := safetext.Shell(helper("caller", callerProgram)) + f.callerOptions() + " " + safetext.Shell("-g", f.module, fmt.Sprintf("%#x", f.addr), fmt.Sprint(f.dataArg), fmt.Sprint(f.sizeArg), file)
		command = []string{"sh", "-c", fmt.Sprintf(`exec %s %s %s%s -- "$@"%s`, caller, withSettings(env, placed, p.Path), safetext.Shell(p.Path), args, stdin), "sh"}
	case steered != nil:
		if sender != "" {
			sender += "; "
		}
		words := safetext.Shell(append(steered.command(crash, helper, "-g"), p.Path)...)
		command = []string{"sh", "-c", fmt.Sprintf(`%sexec %s %s%s -- "$@"%s`, sender, x.starter(crash, env, placed, dir), words, args, stdin), "sh"}
	case len(env)+len(placed) > 0 || shell.Wraps:
		command = append(command, "-ex", "set exec-wrapper "+x.starter(crash, env, placed, p.Path))
		fallthrough
	default:
		command = append(append(command, gdbRun(crash, args+stdin)...), p.Path)
	}
	start := x.contained(safetext.Shell(helper("contain.sh", containScript))+strictFor(in), safetext.Shell(given), safetext.Shell(place))
	return before + start + " " + safetext.Shell(command...), errors.Join(errs...)
}

// starter is withSettings, or the helper in its place if the program gets its socket from that.
func (x *Examiner) starter(c *Crash, env, placed []string, path string) string {
	if !x.launcher.Delivery.Shell("", "").Wraps {
		return withSettings(env, placed, path)
	}
	return strings.Join(append([]string{safetext.Shell(append([]string{"python3", x.helperPath(c.ID), "--start"}, env...)...)}, placed...), " ")
}

// saveHelper puts in the workspace the script that delivers a bug's input, if one is needed, and returns the command that runs it.
func (x *Examiner) saveHelper(id string, input []byte) (string, error) {
	d := x.launcher.Delivery
	helper := d.Shell("", "").Helper
	if helper == nil {
		return "", nil
	}
	path := x.helperPath(id)
	script, err := helper(d.Parse(input))
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return "", err
	}
	return safetext.Shell("python3", path), renameio.WriteFile(path, script, 0o755)
}

func (x *Examiner) helperPath(id string) string {
	return filepath.Join(filepath.Dir(x.config.TargetDir), "send", id+".py")
}
