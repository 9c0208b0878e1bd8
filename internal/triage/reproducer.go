package triage

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// script reproduces a bug on a machine that has no spotfuzz.
type script struct {
	Text string
	// Input is the name of the input beside it, and Shows says what it will do.
	Input, Shows string
	// Sends is set if the input is messages, which send.py gives to the program.
	Sends bool
}

// inputMark stands for the input's path until the arguments have been quoted.
const inputMark = "\x00"

// reproducer makes the script, and writes into dir any helper that it needs.
func (x *Examiner) reproducer(c *Crash, dir string) (s script, err error) {
	p := x.config.Program
	s.Input = "input"
	if p.InputExt != "" && !notInName.MatchString(strings.ToLower(p.InputExt)) {
		s.Input += "." + p.InputExt
	}
	driven, err := x.driver(&p, dir)
	if err != nil {
		return s, err
	}
	var runner string
	runner, s.Shows, err = x.runner(c, dir)
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	line("#!/bin/sh\n# Reproduces bug %s. The argument, if any, is where the program is.\n# %s", c.ID, s.Shows)
	line(`here=$(cd "$(dirname "$0")" && pwd) || exit`)
	line(`program=%s`, safetext.Shell(p.Path))
	line(`[ $# = 0 ] || program=$(realpath "$1") || exit`)
	// The program may change its input, or write beside it.
	line(`scratch=$(mktemp -d) || exit`)
	line(`trap 'rm -rf "$scratch"' EXIT`)
	if p.InputPath != "" {
		line(`file=%s && cp -i "$here/%s" "$file" || exit`, safetext.Shell(p.InputPath), s.Input)
	} else {
		line(`file=$scratch/%[1]s && cp "$here/%[1]s" "$file" || exit`, s.Input)
	}
	if p.InputArg { // a command substitution drops the newlines at its end, so a dot is added and taken off
		line(`file=$(head -c %d "$file" | head -z -n 1 | tr -d '\0'; echo .) && file=${file%%.}`, abi.MaxArgument)
	}
	if driven != "" {
		line("%s", driven)
	}
	line(`cd %s 2>/dev/null || cd "$scratch" || exit`, safetext.Shell(cmp.Or(p.Dir, ".")))
	if p.MemoryMB != 0 && !c.checked {
		line("ulimit -v %d", p.MemoryMB<<10)
	}
	command := safetext.Shell(slices.Concat([]string{"env", "GOTRACEBACK=crash"}, p.Env)...) + " " + runner
	if x.config.Function != "" && driven == "" {
		s.Shows = "The input is the buffer that the function was called with, once the program had reached it. No command line of the program passes it, so the script only says this."
		line("echo %s >&2\nexit 2", safetext.Shell("call "+x.config.Function+" with the bytes of the input"))
	}
	if driven != "" {
		command += ` "$library"`
	}
	for _, arg := range launch.Args(p, inputMark)[1:] {
		var parts []string
		for part := range strings.SplitSeq(arg, inputMark) {
			parts = append(parts, strings.TrimPrefix(safetext.Shell(part), "''"))
		}
		command += " " + cmp.Or(strings.Join(parts, `"$file"`), "''")
	}
	s.Sends = p.Socket != ""
	if s.Sends {
		line("%s", sendLine(p.Socket))
	} else if launch.OnStdin(p) {
		command += ` <"$file"`
	}
	line("%s", command)
	s.Text = text.String()
	return s, err
}

//go:embed driver/driver.c
var driverSource []byte

// driver is for a function of a library: it writes a C program that calls it, makes
// p that program's command, and returns the lines that compile it. It is empty for any other target.
func (x *Examiner) driver(p *exec.Program, dir string) (string, error) {
	i := slices.IndexFunc(x.points, func(at point) bool { return at.role == function && at.path != p.Path })
	if i < 0 || !slices.Contains(p.Args, x.points[i].path) {
		return "", nil
	}
	p.Path, p.Args = x.points[i].path, []string{"driver", fmt.Sprintf("%#x", x.points[i].offset), "@@"}
	lines := fmt.Sprintf("library=$program program=$scratch/driver\n"+`cc -DDATA_ARG=%d -DSIZE_ARG=%d -o "$program" "$here/driver.c" -ldl || exit`,
		cmp.Or(x.config.DataArg, 1), cmp.Or(x.config.SizeArg, 2))
	return lines, os.WriteFile(filepath.Join(dir, "driver.c"), driverSource, 0o644)
}

// runner is the start of the command: the program, under whatever makes the bug show.
func (x *Examiner) runner(c *Crash, dir string) (command, shows string, err error) {
	const program = `"$program"`
	switch {
	case x.emulator != nil:
		return safetext.Shell(x.emulator.Command()...) + " " + program, "The program crashes under QEMU.", nil
	case c.Heap != nil && (!c.checked || c.Confirmed == byGuardPages):
		command = fmt.Sprintf(`LD_PRELOAD=/proc/self/fd/9 %s 9<"$here/%s" %s`, heapcheck.Setting(c.heapMode), heapcheck.Name, program)
		shows = "The program need not crash by itself, so the script preloads a malloc that puts each block between unmapped pages."
		return command, shows, os.WriteFile(filepath.Join(dir, heapcheck.Name), heapcheck.Library, 0o644)
	case c.Heap != nil && (c.Heap.Misuse == uninitialised || x.config.Function != ""):
		command = "valgrind -q --error-exitcode=99 --track-origins=yes --soname-synonyms=somalloc=NONE " + program
		return command, "The program need not crash by itself, so the script runs it under Valgrind, which reports the error and exits with status 99.", nil
	case c.checked && x.config.Function == "":
		command, err = x.copyChecked(dir)
		return command, "The program need not crash by itself, so the script runs a copy of it that checks each access, and aborts at this one.", err
	}
	return program, "The program crashes.", nil
}

// copyChecked copies the checked build, whose program finds its libraries by a relative path.
func (x *Examiner) copyChecked(dir string) (command string, err error) {
	m := x.checked.manifest
	program := m.File(abi.Checked, 0)
	files, _ := filepath.Glob(filepath.Join(globEscaper.Replace(m.LibDir(abi.Checked)), "*")) // the pattern is sound
	for _, from := range append(files, program) {
		to := filepath.Join(dir, filepath.Base(filepath.Dir(from)), filepath.Base(from))
		data, err := os.ReadFile(from)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o755)); err == nil {
			err = os.WriteFile(to, data, 0o755)
		}
		if err != nil {
			return "", err
		}
	}
	return `"$here"/` + safetext.Shell(filepath.Join(abi.Checked.String(), filepath.Base(program))), nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
