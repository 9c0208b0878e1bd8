package triage

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/triage/shim"
)

// needsShim reports whether a guest's crash has been seen with one.
func (x *Examiner) needsShim(c *Crash) bool {
	return c.guarded.Guard != shim.NoGuard || x.config.Function != "" && x.emulated.hasCalled && c.Confirmed != bySimulation
}

// remoteGDB starts QEMU with its gdb server on a socket, and gdb on that with some options. Helper saves a file, and returns its path.
func (x *Examiner) remoteGDB(c *Crash, steered *steered, helper func(string, []byte) string, input string, options, env, placed []string, args string) []string {
	const socket = `"$TMPDIR"/gdb.sock`
	e, wrapper, path := x.emulated, helper("rooted", rooted.Wrapper), x.config.Program.Path
	g := e.plain(c.guarded)
	command := g.QEMU
	if x.needsShim(c) {
		s, _ := x.shimFor(c.guarded) // it has served
		command = slices.Concat(command, s.options())
		if args += fmt.Sprintf(" %d<%s %d<%s", shim.FD, safetext.Shell(helper(c.ID+"-shim", s.shim)), shim.InputFD, safetext.Shell(input)); s.program != nil {
			path = helper(x.realName(), s.program)
		}
	}
	words := []string{wrapper}
	if steered != nil {
		words = steered.command(c, helper)
	}
	options = append(options, "-ex", "set sysroot "+string(g.Root), "-ex", "set solib-search-path "+strings.Join(e.libraryFolders(path), ":"))
	script := fmt.Sprintf(`%s %s -g %s %s%s & until [ -S %[3]s ] || ! kill -0 $!; do sleep 0.1; done; gdb-multiarch %[6]s -ex 'target remote '%[3]s -ex continue %[4]s "$@"; kill $! 2>/dev/null; :`,
		x.starter(c, env, placed, wrapper), safetext.Shell(append(words, g.Words(command)...)...), socket, safetext.Shell(path), args,
		safetext.Shell(options...))
	return []string{"sh", "-c", script, "sh"}
}

// libraryFolders says where the files that have been seen really are, since gdb cannot follow the root's absolute links.
func (e *emulated) libraryFolders(path string) (folders []string) {
	g := e.qemu.Plain()
	if image := e.modules.Image(path); image != nil && image.Interpreter() != shim.Path {
		folders = append(folders, filepath.Dir(g.Root.Resolve(cmp.Or(image.Interpreter(), path), true)))
	}
	for file := range e.modules {
		if g.Root.Holds(file) {
			folders = append(folders, filepath.Dir(file))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// exportRunner adds the lines that find QEMU and the root on any machine, and returns the words that run $program under them.
// The program gets a copy of the root, which it may change. Steering, if any, does the work of the wrapper.
func exportRunner(s *script, p exec.Program, g rooted.Guest, steering string) string {
	name := filepath.Base(g.QEMU[0])
	s.line(`qemu=$(command -v %s) || fail '%[1]s is missing; on Debian and Ubuntu it is in the package qemu-user'`, name)
	real, _ := filepath.EvalSymlinks(p.Path) // it has just been run
	switch rest := safetext.Shell(strings.TrimPrefix(real, string(g.Root))); {
	case p.Sysroot == "" || g.Root == "/":
		s.line("root=%s", safetext.Shell(string(g.Root)))
	case g.Root.Holds(real):
		s.line(`case $program in *%s) root=${program%%%[1]s} ;; *) fail "give the program's path in its root, which ends in "%[1]s ;; esac`, rest)
		s.line(`cp -a "$root/." "$scratch/root" 2>/dev/null; root=$(realpath "$scratch/root") program=$scratch/root%s`, rest)
	default:
		s.line(`cp -a %s/. "$scratch/root" 2>/dev/null; root=$(realpath "$scratch/root")`, safetext.Shell(string(g.Root)))
	}
	words := g.Words(g.QEMU)
	for i, word := range words {
		if words[i] = safetext.Shell(word); word == string(g.Root) {
			words[i] = `"$root"`
		} else if word == g.QEMU[0] {
			words[i] = `"$qemu"`
		}
	}
	if steering != "" {
		return steering + " " + strings.Join(words, " ")
	}
	s.line(`cp %s "$scratch" && chmod +x "$scratch/rooted" || exit 2 # it makes the root stand for /`, s.add("rooted", rooted.Wrapper, 0o755))
	return ` "$scratch/rooted" ` + strings.Join(words, " ")
}

// exportGuest adds the lines that prepare QEMU and the shim. It returns the words that run $program, and the one for the program's own input.
func (x *Examiner) exportGuest(s *script, p *exec.Program, c *Crash, input, steering string) (runner, given string) {
	e := x.emulated
	if steering != "" && !e.qemu.IsLibrary() {
		defer s.line(`[ "$(basename "$(realpath "$program")")" = %s ] || { mkdir "$scratch/named" && cp "$program" "$scratch"/named/%[1]s && program=$scratch/named/%[1]s; } # places go by that name`, safetext.Shell(x.realName()))
	}
	runner, given = exportRunner(s, *p, e.plain(c.guarded), steering), input
	if !x.needsShim(c) {
		if e.qemu.IsLibrary() {
			e.exportDriver(s, p)
		}
		return runner, given
	}
	if x.config.Function != "" && x.config.StartInput != nil && !e.qemu.IsLibrary() {
		given = s.add("start-input", x.config.StartInput, 0o644)
	}
	with, shimErr := x.shimFor(c.guarded)
	sum, err := launch.Sum(p.Path)
	s.errs = append(s.errs, shimErr, err)
	s.line("exec %d<%s %d<%s # a library that calls the function or guards the heap, and its input", shim.FD, s.add(shim.Name, with.shim, 0o644), shim.InputFD, input)
	s.line("preloads=%s", safetext.Shell(with.preloads))
	switch {
	case e.qemu.IsLibrary():
		host, err := e.qemu.Host(false)
		s.errs = append(s.errs, err)
		s.line(`if is_build %s "$program"; then`, sum)
		s.line(`case $program in *[\ :,]*) ln -s "$program" "$scratch/library" && program=$scratch/library ;; esac # the loader would split its path`)
		s.line(`preloads=$preloads:$program program=$scratch/host`+"\n"+`cp %s "$program" && chmod +x "$program" || exit 2`, s.add("host", host, 0o755))
		s.line("else\npreloads=")
		e.exportDriver(s, p)
		s.line("fi")
	case with.program != nil:
		s.line(`is_build %s "$program" || fail "the copy is of another build, and shows nothing about $program"`, sum)
		s.line(`program=$scratch/copy; cp %s "$program" && chmod +x "$program" || exit 2 # it differs only in naming that library as its loader`, s.add("program", with.program, 0o755))
		return runner, given
	}
	return runner + ` -E LD_PRELOAD="$preloads"`, given
}

// exportDriver adds the lines that build a C program for the call of a guest library's function. That is then $program.
func (e *emulated) exportDriver(s *script, p *exec.Program) {
	c := e.config
	function := c.Function[strings.LastIndexByte(c.Function, '+')+1:]
	s.Alone, p.Args = true, []string{"driver", "@@"}
	s.line(`module=$program function=%s program=$scratch/driver`, safetext.Shell(function))
	s.line(`"${CC:?set it to a cross compiler for the library}" -DDATA_ARG=%d -DSIZE_ARG=%d -o "$program" %s -ldl || exit 2`,
		cmp.Or(c.DataArg, 1), cmp.Or(c.SizeArg, 2), s.add("driver.c", driverSource, 0o644))
}
