package prepare

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/calllist"
	"spotfuzz/internal/target/marks"
	"spotfuzz/internal/target/messages"
)

// Conditions are the flags that say how the program runs. The workspace remembers them.
type Conditions struct {
	Given workspace.Settings
	// These are as typed, and parse adds them to Given.
	Timeout, Memory string
	Split           string
	Env, Preload    []string
	NoTLS           bool
	// Typed reports whether the flag of that name was given.
	Typed func(flag string) bool
}

// parse checks the flags, and completes c.Given.
func (c *Conditions) parse() (err error) {
	p := &c.Given.Program
	if _, err := messages.ParsePort(c.Given.Port); err != nil {
		return err
	}
	if _, err := messages.ParseSplit(c.Split); err != nil {
		return err
	}
	if p.Vary, err = delivery.ParseVary(p.Vary); err != nil {
		return err
	}
	if _, err := calllist.Parse(p.Calls); err != nil && p.Calls != "" {
		return fmt.Errorf("--call: %w", err)
	}
	// AFL++ takes "1000+" and "none".
	if c.Given.TimeoutMS, err = amount(strings.TrimSuffix(c.Timeout, "+")); err != nil {
		return fmt.Errorf("-t takes milliseconds, such as 1000, not %q", c.Timeout)
	}
	if p.MemoryMB, err = megabytes(c.Memory); err != nil {
		return fmt.Errorf("-m takes megabytes, such as 500, a size such as 500M or 2G, or none, not %q", c.Memory)
	}
	p.NoMemoryLimit = c.Memory != "" && p.MemoryMB == 0
	if p.CrashExitCode < 0 || p.CrashExitCode > 255 {
		return errors.New("--crash-exit-code takes a number from 1 to 255")
	}
	if p.InputExt = strings.TrimPrefix(p.InputExt, "."); strings.Contains(p.InputExt, "/") {
		return errors.New("-e takes an extension, such as png; -f takes a whole path")
	}
	for _, setting := range c.Env {
		if _, ours := os.LookupEnv(setting); !ours && strings.Index(setting, "=") < 1 {
			return fmt.Errorf("--env takes KEY=VALUE, or the name of a variable that is set, not %q", setting)
		}
	}
	if p.Env, err = withPreloads(c.Env, c.Preload); err != nil {
		return err
	}
	paths := []*string{&p.InputPath, &p.Sysroot, &p.TLSCert, &p.TLSKey}
	for i := range p.AllowWrite {
		paths = append(paths, &p.AllowWrite[i])
	}
	for i := range c.Given.Headers {
		paths = append(paths, &c.Given.Headers[i])
	}
	for _, path := range paths {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	return c.checkTLS()
}

func amount(text string) (int, error) {
	if text == "" || text == "none" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	return int(n), err
}

// megabytes takes AFL++'s suffixes k, M, G and T, in either case and with B or iB after them.
func megabytes(text string) (int, error) {
	match := sizeWithUnit.FindStringSubmatch(strings.ToUpper(text))
	if match == nil {
		return amount(text)
	}
	n, err := strconv.ParseUint(match[1], 10, 31)
	kilobytes := n << (10 * strings.Index("KMGT", match[2]))
	if err != nil || kilobytes>>10 > math.MaxInt32 {
		return 0, strconv.ErrRange
	}
	return int((kilobytes + 1023) >> 10), nil
}

var sizeWithUnit = regexp.MustCompile(`^(\d+) ?([KMGT])(?:I?B)?$`)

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
	return append(env, "LD_PRELOAD="+marks.Escape(strings.Join(libraries, ":"))), nil
}

// apply stores the typed flags in the settings. With a whole command line,
// the flags that were not typed go back to their defaults, as in AFL++.
func (c *Conditions) apply(w *workspace.Workspace, whole bool) {
	from, to := &c.Given.Program, &w.Program
	// Stored inputs may have any setting that has ever been varied, and would lose it.
	vary, _ := delivery.ParseVary(slices.Concat(to.Vary, from.Vary)) // both have been checked
	kept := *to
	if whole {
		*to = exec.Program{Path: to.Path, Args: to.Args, Dir: to.Dir, Library: to.Library, BestCalls: to.BestCalls}
	}
	c.applyTLS(to, kept)
	to.Vary = vary
	for name, set := range map[string]func(){
		"timeout":         func() { w.TimeoutMS = c.Given.TimeoutMS },
		"memory":          func() { to.MemoryMB, to.NoMemoryLimit = from.MemoryMB, from.NoMemoryLimit },
		"input-file":      func() { to.InputPath = from.InputPath },
		"extension":       func() { to.InputExt = from.InputExt },
		"input-arg":       func() { to.InputArg = from.InputArg },
		"cgi":             func() { to.CGI = from.CGI },
		"crash-exit-code": func() { to.CrashExitCode = from.CrashExitCode },
		"heap-check":      func() { to.HeapCheck = from.HeapCheck },
		"allow-write":     func() { to.AllowWrite = from.AllowWrite },
		"no-sandbox":      func() { to.NoSandbox = from.NoSandbox },
		"sysroot":         func() { to.Sysroot = from.Sysroot },
		"port":            func() { w.Port = c.Given.Port },
		"entry":           func() { w.Entry = c.Given.Entry },
		"exit":            func() { w.Exit = c.Given.Exit },
		"function":        func() { w.Function = c.Given.Function },
		"call":            func() { to.Calls = from.Calls },
		"header":          func() { w.Headers = c.Given.Headers },
		"client":          func() { w.Client = c.Given.Client },
		"data-arg":        func() { w.DataArg = c.Given.DataArg },
		"size-arg":        func() { w.SizeArg = c.Given.SizeArg },
	} {
		if whole || c.Typed(name) {
			set()
		}
	}
	if c.Typed("allocator") { // it is one of the rewrite's choices, which a whole command line leaves as they are
		w.Rewrite.Allocator = c.Given.Rewrite.Allocator
	}
	for _, setting := range from.Env {
		key, _, _ := strings.Cut(setting, "=")
		to.Env = append(slices.DeleteFunc(to.Env, func(old string) bool { return strings.HasPrefix(old+"=", key+"=") }), setting)
	}
}
