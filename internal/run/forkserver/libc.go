package forkserver

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
)

// extended returns the program's setting of a variable that holds a list, with more at its end.
func extended(p exec.Program, name string, more ...string) string {
	var list []string
	if given := launch.Setting(p, name); given != "" {
		list = []string{given}
	}
	return name + "=" + strings.Join(append(list, more...), ":")
}

// HasShortcuts reports whether a program calls into a glibc that is not covered. In one that is, the work that they skip takes edges.
func HasShortcuts(manifest *target.Manifest) bool {
	const glibc = "libc.so.6"
	program, err := elf.Open(manifest.File(abi.Fast, 0))
	if err != nil {
		return false // starting it will say why
	}
	defer func() { _ = program.Close() }()
	needed, _ := program.ImportedLibraries()
	return slices.Contains(needed, glibc) && !slices.ContainsFunc(manifest.Modules, func(m target.Module) bool { return m.Name == glibc })
}

// maxPreloaded is more name services than a system has, and bounds the restarts.
const maxPreloaded = 16

// libcModule matches the modules that can be loaded early with no effect on the
// program. The path comes from its memory, so nothing else is taken.
var libcModule = regexp.MustCompile(`^/[\w/.+-]+/(lib(nss_\w+|gcc_s)[\w.-]*|gconv/[\w.-]+\.so)$`)

// morePreloaded returns all that the program is to start with, if a run has made glibc load another
// name service, its unwinder, or a guest's character set. Loading one takes ten times as long as a typical run.
func (s *server) morePreloaded() []string {
	a := s.agent
	if a.shared.Notes.Module[0] == 0 || !s.isWorthRestarting() {
		return nil
	}
	path := unix.ByteSliceToString(a.shared.Notes.Module[:])
	a.shared.Notes.Module[0] = 0
	if !libcModule.MatchString(path) || slices.Contains(a.preloaded, path) || len(a.preloaded) >= maxPreloaded {
		return nil
	}
	a.preloaded = append(a.preloaded, path)
	return a.preloaded
}
