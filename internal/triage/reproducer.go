package triage

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/paths"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/heapcheck"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// script reproduces a bug on a machine that has no spotfuzz.
type script struct {
	Text string
	// Input is the name of the input beside it, About says how that arrives, and Shows what it will do.
	Input, About, Shows string
	// Calls is the function whose buffer the input is, if any. Alone says that its library runs with no program.
	Calls string
	Alone bool
	// Source names the C program that makes the calls into a library, and Data the file that it takes. Calls is then their text.
	Source, Data string

	dir  string
	errs []error
}

func (s *script) line(format string, args ...any) { s.Text += fmt.Sprintf(format+"\n", args...) }

// add writes a file that the script needs, and returns the word for its path.
func (s *script) add(name string, data []byte, mode os.FileMode) string {
	path := filepath.Join(s.dir, name)
	s.errs = append(s.errs, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, mode))
	return `"$here"/` + safetext.Shell(name)
}

// write writes the script, with its input and the report about it.
func (s *script) write(input, report []byte) error {
	return errors.Join(
		os.WriteFile(filepath.Join(s.dir, s.Input), input, 0o644),
		os.WriteFile(filepath.Join(s.dir, "reproduce.sh"), []byte(s.Text), 0o755),
		os.WriteFile(filepath.Join(s.dir, "report.md"), report, 0o644))
}

// partsFolder has, as plain files, the parts of an input that is not stored as one.
const partsFolder = "parts"

// preamble avoids command substitutions for paths, since they drop a newline at the end.
const preamble = `fail() { printf '%s\n' "$*" >&2; exit 2; }
is_build() { [ "$(sha256sum <"$2")" = "$1  -" ]; }
case $0 in /*) here=$0 ;; *) here=$PWD/$0 ;; esac
here=${here%/*}
case $1 in /*) program=$1 ;; ?*) program=$PWD/$1 ;; esac
[ -f "$program" ] || fail "$program is missing; give its path"
scratch=$(mktemp -d /tmp/reproduce.XXXXXX) || exit 2
trap 'rm -rf "$scratch"' EXIT`

// way is how the script makes a bug show.
type way int

const (
	byItself way = iota
	underQEMU
	guardedUnderQEMU
	unsteered
	withGuardPages
	underValgrind
	onCheckedCopy
	byItsReport
	byMarkers
)

var shows = map[way]string{
	byItself:         "The program crashes.",
	byItsReport:      "The program lives through the panic, so the script gives it ten seconds, and exits with status 101 if its standard error names the line.",
	byMarkers:        "The script lays out a command that does nothing and a file, in namespaces of its own. It exits with status 101 when the program runs, reads or writes one of these markers.",
	underQEMU:        "The program crashes under QEMU.",
	guardedUnderQEMU: "The program need not crash by itself, so the script runs it under QEMU with a malloc that guards each block of the size that is misused.",
	unsteered:        "Only spotfuzz's own run has shown the error, so the program may survive here. `spotfuzz replay` shows it.",
	withGuardPages:   "The program need not crash by itself, so the script preloads a malloc that puts each block between unmapped pages.",
	underValgrind:    "The program need not crash by itself, so the script runs it under Valgrind, which reports the error and exits with status 99.",
	onCheckedCopy:    "The program need not crash by itself, so the script runs a copy of it that checks each access, and aborts at this one.",
}

func (x *Examiner) wayToShow(c *Crash, f *callee) way {
	switch {
	case c.Breakout != nil:
		return byMarkers
	case x.guest != nil && c.Confirmed != "" && c.Confirmed != byGuardPages:
		return unsteered
	case x.emulated != nil && c.checked:
		return guardedUnderQEMU
	case x.emulated != nil:
		return underQEMU
	case c.Heap != nil && (!c.checked || c.Confirmed == byGuardPages):
		return withGuardPages
	// Valgrind cannot run a program whose call is taken over.
	case c.Heap != nil && (f == nil && c.Heap.Misuse == uninitialised || f != nil && f.alone):
		return underValgrind
	case c.checked:
		return onCheckedCopy
	case c.livesThrough() && c.Source != "":
		return byItsReport
	}
	return byItself
}

// reproducer makes the script, and writes into dir any helper that it needs.
func (x *Examiner) reproducer(c *Crash, input []byte, dir string) (*script, error) {
	p, d := x.config.Program, x.launcher.Delivery
	in := d.Parse(input)
	f, err := x.callee(false)
	if err != nil {
		return nil, err
	}
	how := x.wayToShow(c, f)
	s := &script{Input: "input", Shows: cmp.Or(c.shows, shows[how]), Calls: x.config.Function, Alone: f != nil && f.alone, dir: dir}
	if c.Rung == StoredWorld {
		s.Shows = "The crash depends on " + c.DependsOn + ". The script runs the program without them, so it may survive."
	}
	if ext, ok := strings.CutPrefix(d.FileName, "input."); ok && !notInName.MatchString(strings.ToLower(ext)) {
		s.Input = d.FileName
	}
	named, what := p.Path, "program"
	if s.Alone {
		named, what = f.module, "library"
	} else if p.Library != "" {
		named, what = p.Library, "library"
	}
	s.line("#!/bin/sh\n# Reproduces bug %s. The argument, if any, is where the %s is.\n# %s", c.ID, what, s.Shows)
	s.line("# Exit status 2 is the script's own, when it cannot run the %s.", what)
	s.line("program=%s\n%s", safetext.Shell(named), preamble)
	env := append(ownSettings(p), d.Environment(in)...)
	if how == onCheckedCopy {
		x.copyChecked(s, named, c.checkSite)
	}
	if p.Library != "" {
		x.exportCalls(s, &d, in, how)
	}
	file, caller := `"$here"/`+s.Input, ""
	if !d.IsItsFile(in) {
		file = s.add(filepath.Join(partsFolder, d.FileName), d.Contents(in), 0o644)
	}
	if f != nil {
		caller = x.callFunction(s, &p, f, how, file)
		if !s.Alone {
			file = s.add("start-input", x.config.StartInput, 0o644)
		}
	}
	s.line(`case $program in *=*) ln -s "$program" "$scratch/program" && program=$scratch/program ;; esac # env would take it for a variable`)

	runner, redirect := "", ""
	switch {
	case x.emulated != nil:
		runner, file = x.exportGuest(s, &p, c, file, x.exportSteering(s, c, how, false))
	case how == withGuardPages: // the loader takes no path with a space or a colon
		s.line(`cp %s "$scratch" || exit 2`, s.add(heapcheck.Name, heapcheck.Library, 0o644))
		runner = fmt.Sprintf(` LD_PRELOAD="$scratch"/%s%s %s`, heapcheck.Name, otherPreloads(p), heapcheck.Setting(c.heapMode))
	case how == underValgrind:
		runner = " valgrind -q --error-exitcode=99 --track-origins=yes --soname-synonyms=somalloc=NONE"
	}
	if x.emulated == nil {
		runner += x.exportSteering(s, c, how, f != nil)
	}
	if how == byMarkers {
		x.exportMarkers(s, c.Breakout)
	}
	place := `"$scratch"/` + s.Input
	if len(d.Names)+len(d.Files(in)) > 0 {
		place = s.addFiles(d, in)
	}
	if d.FixedPath != "" {
		place = safetext.Shell(d.FixedPath)
	}
	shell, sender := d.Shell(file, place), ""
	if s.About += shell.About; shell.Variable != "" {
		s.line("%s", shell.Variable)
	}
	if shell.Helper != nil {
		helper, err := shell.Helper(in)
		s.errs, redirect = append(s.errs, err), " </dev/null"
		path := s.add(delivery.HelperName, helper, 0o755)
		sender = " sh -c " + safetext.Shell(shell.StartHelper+` exec "$@"`) + " " + path
		s.line("export SENDER=%s # it knows which addresses the network needs", path)
		if c.inChild && how != underValgrind && how != byItsReport && !x.needsTracer(input) {
			sender = " python3 " + s.add("follow.py", followScript, 0o755) + sender
		}
	}
	switch {
	case d.Stdin == delivery.Silent: // a pipe whose reader is also its writer never ends
		s.line(`mkfifo "$scratch/stdin" || exit 2`)
		redirect = ` <>"$scratch/stdin"`
	case delivery.For(p).Stdin == delivery.InputFile: // a driver takes a file, whatever the program does
		s.line(`cp %s "$scratch/stdin" || exit 2`, file)
		redirect = ` <"$scratch/stdin"`
	}
	if p.MemoryMB != 0 && !c.checked {
		s.line("ulimit -v %d", p.MemoryMB<<10)
	}
	limit := ""
	if how == byItsReport {
		redirect += ` 2>"$scratch/stderr"`
		limit = "timeout 10 " // a server goes on, and so may threads that wait for the one that has ended
	}
	at := shellPlaces(shell.Word, filesFolder)
	args, placed := arguments(p, in, at), at.Env(p)
	if len(d.Files(in)) > 0 { // as in a campaign
		placed = append(placed, "TMPDIR="+filesFolder)
	}
	if s.Alone && caller == "" {
		args = ` "$module" "$function" ` + place
	}
	s.line("%s%s%s%s \\\n\t%s%s \"$program\"%s%s", limit, x.contained(s.add("contain.sh", containScript, 0o755)+strictFor(in), file, place), sender, caller,
		withSettings(env, placed, ""), runner, args, redirect)
	if how == byItsReport {
		s.line(`status=$?`+"\n"+`cat "$scratch/stderr" >&2`+"\n"+`! grep -qF -e %s "$scratch/stderr" || status=101`+"\nexit $status", safetext.Shell(c.Source))
	}
	return s, errors.Join(s.errs...)
}

// otherPreloads is the program's own, for the end of a list in a shell.
func otherPreloads(p exec.Program) string {
	if own := launch.Setting(p, "LD_PRELOAD"); own != "" {
		return ":" + safetext.Shell(own)
	}
	return ""
}

// callFunction adds the lines that build a C program for the call. That is then $program,
// or else callFunction returns the words that run $program under it.
func (x *Examiner) callFunction(s *script, p *exec.Program, f *callee, how way, input string) (caller string) {
	driven := f.alone && how != onCheckedCopy
	if how == onCheckedCopy {
		checked, err := x.callee(true)
		if s.errs = append(s.errs, err); err == nil {
			s.line(`module="$here"/%s function=%#x`, safetext.Shell(checkedName(checked.module)), checked.addr)
		}
	} else {
		module := safetext.Shell(f.module)
		if f.alone || paths.Same(f.module, p.Path) {
			module = "$program"
		}
		lines, err := f.locate(driven)
		s.errs = append(s.errs, err)
		s.line("module=%s\n%s", module, lines)
	}
	if driven {
		p.Args = []string{"driver", "@@"}
		s.line(`program=$scratch/driver`+"\n"+`cc -DDATA_ARG=%d -DSIZE_ARG=%d -o "$program" %s -ldl || exit 2`, f.dataArg, f.sizeArg, s.add("driver.c", driverSource, 0o644))
		return ""
	}
	s.line(`cc -pthread -o "$scratch/caller" %s || exit 2`, s.add("caller.c", callerSource, 0o644))
	return fmt.Sprintf(` "$scratch/caller"%s "$module" "$function" %d %d %s`, f.callerOptions(), f.dataArg, f.sizeArg, input)
}

// copyChecked makes $program a copy of the checked build, which finds its libraries by a relative path.
func (x *Examiner) copyChecked(s *script, original string, site uint32) {
	m := x.checked.manifest
	sum, err := launch.Sum(original)
	s.errs = append(s.errs, err)
	s.line(`is_build %s "$program" || fail "the copy is of another build, and shows nothing about $program"`, sum)
	program := m.File(abi.Checked, 0)
	libraries, _ := os.ReadDir(m.LibDir(abi.Checked)) // it may have none
	files := []string{program}
	for _, entry := range libraries {
		files = append(files, filepath.Join(m.LibDir(abi.Checked), entry.Name()))
	}
	for _, from := range files {
		data, err := os.ReadFile(from)
		s.errs = append(s.errs, err)
		s.add(checkedName(from), heedingOnly(site, data), 0o755)
	}
	s.line(`program="$here"/%s`, safetext.Shell(checkedName(program)))
}

// heedingOnly makes a file of the checked build pass over the canaries that other sites touch, as in
// a harmless scan of the stack. It fills in only_site, of the checker's frames.c.
func heedingOnly(site uint32, file []byte) []byte {
	afterMagic := func(word uint64) []byte {
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, abi.CheckMagic), word)
	}
	return bytes.ReplaceAll(file, afterMagic(abi.CheckMagic), afterMagic(uint64(site)))
}

// checkedName is where the copy of a file of the checked build goes.
func checkedName(path string) string {
	return filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path))
}
