package emulator

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
)

// findSysroot tries QEMU's own setting, this machine, and where Debian's cross
// compilers keep their libraries, unless the program has a root.
func (e *Emulator) findSysroot(loader string) error {
	roots := []string{os.Getenv("QEMU_LD_PREFIX"), "/usr/" + e.triplet}
	if e.sysroot != "" {
		roots = []string{e.sysroot}
	}
	for _, root := range roots {
		real, err := filepath.EvalSymlinks(cmp.Or(root, "/"))
		if e.library != nil {
			e.loader = cmp.Or(LoaderIn(real, e.library), "/lib/ld.so")
			loader = e.loader
		}
		if _, found := rooted.Root(real).Find(loader); err == nil && found {
			if real != "/" && (loader != "" || e.sysroot != "") {
				e.sysroot = real
			}
			return nil
		}
	}
	if e.sysroot != "" {
		return fmt.Errorf("its loader %s is not in %s; --sysroot names the folder that stands for /", loader, e.sysroot)
	}
	return fmt.Errorf("its loader %s is missing; name the folder that holds its libraries with --sysroot", loader)
}

// Plain says how to run the program on the real kernel, with more of QEMU's options.
func (e *Emulator) Plain(options ...string) rooted.Guest {
	return rooted.Guest{Root: rooted.Root(cmp.Or(e.sysroot, "/")), QEMU: append(e.Command(), options...), MemoryMB: e.memoryMB}
}

// Launch is launch.New for the original program, of whichever processor. It adapts the options with which
// that is to be started. If they trace a guest, each system call must be shown to the Redirect.
func Launch(p exec.Program, o *launch.Options) (l *launch.Launcher, redirect *rooted.Redirect, err error) {
	if Foreign(p.Path) {
		e, err := Find(p)
		if err == nil && o.Ptrace {
			*o, redirect = e.Plain().Traced(*o)
		} else if err == nil {
			*o, err = e.Plain().Untraced(*o)
		}
		if p = Program(p); err != nil {
			return nil, nil, err
		}
	}
	l, err = launch.New(p)
	return l, redirect, err
}
