package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"spotfuzz/exec"
	"spotfuzz/internal/prepare/host"
	"spotfuzz/internal/store/workspace"
)

// conditions are the flags that say how the program runs. The workspace remembers them.
type conditions struct {
	flags *pflag.FlagSet
	given workspace.Settings

	timeout, memory string
	env, preload    []string
}

func addConditions(flags *pflag.FlagSet) *conditions {
	c := &conditions{flags: flags}
	p := &c.given.Program
	flags.StringVarP(&c.timeout, "timeout", "t", "", "time-out of one run, in `ms` (default: from the seeds)")
	flags.StringVarP(&c.memory, "memory", "m", "", "the program's memory limit, in `MB` (default none)")
	flags.StringVarP(&p.InputPath, "input-file", "f", "", "the fixed `path` at which the program reads its input")
	flags.StringVarP(&p.InputExt, "extension", "e", "", "the `extension` of the file that replaces @@")
	flags.StringArrayVar(&c.env, "env", nil, "set `KEY=VALUE` for the program alone")
	flags.StringArrayVar(&c.preload, "preload", nil, "load a `library` into the program alone, as AFL_PRELOAD does")
	flags.IntVar(&p.CrashExitCode, "crash-exit-code", 0, "count this exit `code` as a crash")
	flags.BoolVar(&p.HeapCheck, "heap-check", false, "catch heap overflows, use after free and double free")
	flags.StringArrayVar(&p.AllowWrite, "allow-write", nil, "let the program write below this `folder`")
	flags.BoolVar(&p.NoSandbox, "no-sandbox", false, "run the program uncontained")
	flags.StringVar(&p.Sysroot, "sysroot", "", "the `folder` in which QEMU finds another architecture's libraries")
	flags.StringVar(&c.given.Entry, "entry", "", "start each run at this `place`, as [MODULE+]NAME or 0xADDR (default: just before the input is read)")
	flags.StringVar(&c.given.Exit, "exit", "", "end each run at this `place`")
	flags.StringVar(&c.given.Function, "function", "", "fuzz the (data, size) function at this `place`")
	flags.IntVar(&c.given.DataArg, "data-arg", 0, "which argument of the function is the buffer, from 1 (default 1)")
	flags.IntVar(&c.given.SizeArg, "size-arg", 0, "which argument of the function is the length (default 2)")
	return c
}

// parse checks the flags, and completes c.given.
func (c *conditions) parse() (err error) {
	p := &c.given.Program
	// AFL++ takes "1000+" and "none".
	if c.given.TimeoutMS, err = amount(strings.TrimSuffix(c.timeout, "+")); err != nil {
		return fmt.Errorf("-t takes milliseconds, such as 1000, not %q", c.timeout)
	}
	if p.MemoryMB, err = amount(c.memory); err != nil {
		return fmt.Errorf("-m takes megabytes, such as 500, or none, not %q", c.memory)
	}
	if p.CrashExitCode < 0 || p.CrashExitCode > 255 {
		return errors.New("--crash-exit-code takes a number from 1 to 255")
	}
	if p.InputExt = strings.TrimPrefix(p.InputExt, "."); strings.Contains(p.InputExt, "/") {
		return errors.New("-e takes an extension, such as png; -f takes a whole path")
	}
	for _, setting := range c.env {
		if strings.Index(setting, "=") < 1 {
			return fmt.Errorf("--env takes KEY=VALUE, not %q", setting)
		}
	}
	if p.Env, err = withPreloads(c.env, c.preload); err != nil {
		return err
	}
	paths := []*string{&p.InputPath, &p.Sysroot}
	for i := range p.AllowWrite {
		paths = append(paths, &p.AllowWrite[i])
	}
	for _, path := range paths {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	return nil
}

func amount(text string) (int, error) {
	if text == "" || text == "none" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err
}

// withPreloads adds LD_PRELOAD to env. Paths become absolute, since the setting
// is remembered; bare names are the loader's to find.
func withPreloads(env, libraries []string) ([]string, error) {
	libraries = append(strings.FieldsFunc(os.Getenv("AFL_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' }), libraries...)
	for i, library := range libraries {
		_, err := os.Stat(library)
		if err != nil && strings.Contains(library, "/") {
			return nil, fmt.Errorf("cannot preload: %w", err)
		}
		if err == nil {
			if libraries[i], err = filepath.Abs(library); err != nil {
				return nil, err
			}
		}
		if strings.ContainsAny(libraries[i], ": ") {
			return nil, fmt.Errorf("the loader cannot preload %q; move it to a path with no space or colon", libraries[i])
		}
	}
	if len(libraries) == 0 {
		return env, nil
	}
	return append(env, "LD_PRELOAD="+strings.Join(libraries, ":")), nil
}

// open opens a workspace in one of the two ways, under the conditions that were typed.
func (c *conditions) open(how func(string, []string) (*workspace.Workspace, error), dir string, command []string) (*workspace.Workspace, error) {
	if err := c.parse(); err != nil {
		return nil, usageError{err}
	}
	w, err := how(dir, command)
	if err != nil {
		return nil, err
	}
	c.apply(w, len(command) > 0)
	return w, host.Adopt(w)
}

// apply changes the remembered conditions that were typed. With a whole command
// line, as in AFL++, what was typed is all there is.
func (c *conditions) apply(w *workspace.Workspace, whole bool) {
	from, to := &c.given.Program, &w.Program
	if whole {
		*to = exec.Program{Path: to.Path, Args: to.Args, Dir: to.Dir}
	}
	for name, set := range map[string]func(){
		"timeout":         func() { w.TimeoutMS = c.given.TimeoutMS },
		"memory":          func() { to.MemoryMB = from.MemoryMB },
		"input-file":      func() { to.InputPath = from.InputPath },
		"extension":       func() { to.InputExt = from.InputExt },
		"crash-exit-code": func() { to.CrashExitCode = from.CrashExitCode },
		"heap-check":      func() { to.HeapCheck = from.HeapCheck },
		"allow-write":     func() { to.AllowWrite = from.AllowWrite },
		"no-sandbox":      func() { to.NoSandbox = from.NoSandbox },
		"sysroot":         func() { to.Sysroot = from.Sysroot },
		"entry":           func() { w.Entry = c.given.Entry },
		"exit":            func() { w.Exit = c.given.Exit },
		"function":        func() { w.Function = c.given.Function },
		"data-arg":        func() { w.DataArg = c.given.DataArg },
		"size-arg":        func() { w.SizeArg = c.given.SizeArg },
	} {
		if whole || c.flags.Changed(name) {
			set()
		}
	}
	for _, setting := range from.Env {
		key, _, _ := strings.Cut(setting, "=")
		to.Env = append(slices.DeleteFunc(to.Env, func(old string) bool { return strings.HasPrefix(old, key+"=") }), setting)
	}
}
