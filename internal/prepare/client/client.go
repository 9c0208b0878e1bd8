// Package client learns how to call a library from a program that does.
//
// The program runs traced and in the sandbox. Each argument of its calls is named by what it is at that moment: an
// earlier result, the input, a constant, or memory of the program's own. The calls from one place in the program become
// one step, and a loop if they go on until the result changes.
package client

import (
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/shlex"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/evidence"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/rooted"
	"spotfuzz/internal/target/api"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/marks"
)

// Record runs a command, under the conditions of a library's driver, and returns its calls. It corrects the API by them.
// The seed goes to its "@@". Without that, its input is the last file that it names, or else the seed on stdin.
func Record(command string, driver exec.Program, a *api.API, seed []byte) (calllist.List, error) {
	p, seed, err := program(command, driver, seed)
	if err != nil {
		return nil, err
	}
	r := newRecorder(a, seed)
	switch err := evidence.WatchCalls(p, seed, driver.Library, r.enter); {
	case errors.Is(err, evidence.ErrNotLoaded):
		return nil, fmt.Errorf("%s does not load %s; name a program that is linked with it dynamically", p.Args[0], filepath.Base(driver.Library))
	case err != nil:
		return nil, err
	case len(r.steps) == 0:
		return nil, fmt.Errorf("%s made no call into the library; give it a valid input, and the arguments that make it read that", p.Args[0])
	}
	return r.list(), nil
}

func program(command string, driver exec.Program, seed []byte) (p exec.Program, input []byte, err error) {
	p = exec.Program{Dir: driver.Dir, Env: slices.Clone(driver.Env), NoSandbox: driver.NoSandbox, AllowWrite: driver.AllowWrite, Sysroot: driver.Sysroot}
	if p.Args, err = shlex.Split(command); err != nil || len(p.Args) == 0 {
		return p, nil, fmt.Errorf("cannot split %q into words; check its quotes", command)
	}
	inDir := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(p.Dir, path)
	}
	if p.Path = p.Args[0]; strings.Contains(p.Path, "/") {
		p.Path = inDir(p.Path)
	}
	for _, folder := range []string{"", "/usr/bin/", "/bin/", "/usr/sbin/", "/sbin/"} {
		if real, found := rooted.Root(p.Sysroot).Find(folder + p.Args[0]); p.Sysroot != "" && found && filepath.IsAbs(folder+p.Args[0]) {
			p.Path = real
			break
		}
	}
	if p.Path, err = osexec.LookPath(p.Path); err != nil {
		return p, nil, fmt.Errorf("cannot find the program: %w", err)
	}
	p.Env = append(p.Env, "LD_LIBRARY_PATH="+marks.Escape(strings.TrimSuffix(filepath.Dir(driver.Library)+":"+launch.Setting(driver, "LD_LIBRARY_PATH"), ":")))
	if strings.Contains(command, marks.Main) {
		return p, seed, nil
	}
	for i := len(p.Args) - 1; i > 0; i-- {
		if info, err := os.Stat(inDir(p.Args[i])); err == nil && info.Mode().IsRegular() {
			input, err = os.ReadFile(inDir(p.Args[i]))
			p.Args[i], p.InputExt = marks.Main, strings.TrimPrefix(filepath.Ext(p.Args[i]), ".")
			return p, input, err
		}
	}
	return p, seed, nil
}
