package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/run/sandbox"
)

// Warn is told, once, what the sandbox cannot stop on this machine.
var Warn = func(string) {}

// isolation tries each level, since what is allowed depends on sysctls, seccomp
// profiles and security modules.
var isolation = sync.OnceValue(func() sandbox.Level {
	level := sandbox.OwnMounts
	for level > sandbox.Shared && !works(level) {
		level--
	}
	if gaps := sandbox.Gaps(level); gaps != "" {
		Warn(gaps)
	}
	return level
})

func works(level sandbox.Level) bool {
	scratch, err := newScratch(sandbox.OwnMounts)
	if err != nil {
		return false
	}
	defer func() { _ = scratch.remove() }()
	rules := &sandbox.Rules{Level: level, Scratch: scratch.dir, Covered: []string{filepath.Dir(filepath.Dir(scratch.dir)), os.TempDir()}, OwnIPC: true}
	p, err := start(stage{Trial: true, Sandbox: rules}, nil, nil)
	return err == nil && p.Wait().ExitStatus() == 0
}

// level is how far the launcher's processes are isolated.
func (l *Launcher) level() sandbox.Level {
	if l.program.NoSandbox {
		return sandbox.Shared
	}
	return isolation()
}

// WritesSucceed reports whether a private process of a program can write to its working folder on this machine.
func WritesSucceed(p exec.Program) bool { return p.NoSandbox || isolation() == sandbox.OwnMounts }

var maxTasks = sync.OnceValue(sandbox.MaxTasks)

// contain adds the sandbox to a stage.
func (l *Launcher) contain(s *stage, o Options) {
	if l.program.NoSandbox {
		return
	}
	s.MaxTasks = maxTasks()
	s.Sandbox = &sandbox.Rules{Level: l.level(), Scratch: l.scratch.dir, OwnIPC: o.Private && !o.SharedIPC}
	for _, path := range l.program.AllowWrite {
		absolute, _ := filepath.Abs(path) // without a working folder, the stage says that it is missing
		s.Sandbox.Writable = append(s.Sandbox.Writable, absolute)
	}
	if o.Private && l.level() == sandbox.OwnMounts {
		s.Dir, _ = filepath.Abs(cmp.Or(s.Dir, "."))
		s.Sandbox.Covered = slices.Concat(sandbox.UsualFolders(), o.Covered, []string{s.Dir})
	}
	switch {
	case l.program.InputPath == "":
	case s.Sandbox.Covered != nil:
		s.Sandbox.Covered = append(s.Sandbox.Covered, filepath.Dir(l.inputPath))
	default:
		s.Sandbox.Writable = append(s.Sandbox.Writable, l.inputPath)
	}
}
