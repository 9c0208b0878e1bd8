package libs

import (
	"os"
	"slices"
)

// starters are the functions that execute a program: Go's, and the C library's.
var starters = []string{"syscall.forkExec", "syscall.Exec", "system", "popen", "posix_spawn", "posix_spawnp", "execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve"}

// helperLibraries returns the direct dependencies of a program that the fuzzed one executes. A library has none.
func (c *Choice) helperLibraries(path string) (found []string) {
	if !c.linksOf(path).program || c.NoDefault {
		return nil
	}
	p := c.program
	p.Path = path
	helper := newLoader(p)
	if helper.path == "" {
		return nil
	}
	loaded, _ := helper.list(path, "LD_PRELOAD=", "AFL_PRELOAD=") // it may be given a search path of its own, and then runs on the originals
	for _, lib := range loaded {
		info, err := os.Stat(lib.path)
		if err == nil && info.Size() <= big && slices.Contains(helper.needed, lib.name) && !isRuntime(lib.path) && !has(c.Unfit, lib.path) && !c.linksOf(lib.path).onlyData {
			found = append(found, lib.path)
		}
	}
	return found
}
