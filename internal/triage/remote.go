package triage

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/run/rooted"
)

// remoteGDB starts QEMU with its gdb server on a socket, and gdb on that with some options.
func (e *emulated) remoteGDB(wrapper string, options []string, path string, env, placed []string, args string) []string {
	const socket = `"$TMPDIR"/gdb.sock`
	g := e.qemu.Plain()
	// Gdb cannot follow the root's absolute links, so it is told where the files that have been seen really are.
	var folders []string
	if image := e.modules.Image(path); image != nil {
		folders = append(folders, filepath.Dir(g.Root.Resolve(cmp.Or(image.Interpreter(), path), true)))
	}
	for file := range e.modules {
		if g.Root.Holds(file) {
			folders = append(folders, filepath.Dir(file))
		}
	}
	slices.Sort(folders)
	options = append(options, "-ex", "set sysroot "+string(g.Root), "-ex", "set solib-search-path "+strings.Join(slices.Compact(folders), ":"))
	script := fmt.Sprintf(`%s %s -g %s %s%s & until [ -S %[3]s ] || ! kill -0 $!; do sleep 0.1; done; gdb-multiarch %[6]s -ex 'target remote '%[3]s -ex continue %[4]s "$@"; kill $! 2>/dev/null; :`,
		withSettings(env, placed, wrapper), safetext.Shell(append([]string{wrapper}, g.Words(g.QEMU)...)...), socket, safetext.Shell(path), args,
		safetext.Shell(options...))
	return []string{"sh", "-c", script, "sh"}
}

// exportRunner adds the lines that find QEMU and the root on any machine, and returns the words that run $program under them.
// The program gets a copy of the root, which it may change.
func (e *emulated) exportRunner(s *script, p exec.Program) string {
	g := e.qemu.Plain()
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
	s.line(`cp %s "$scratch" && chmod +x "$scratch/rooted" || exit 2 # it makes the root stand for /`, s.add("rooted", rooted.Wrapper, 0o755))
	return ` "$scratch/rooted" ` + strings.Join(words, " ")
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
