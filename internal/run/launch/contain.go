package launch

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/base/secrets"
	"spotfuzz/internal/run/sandbox"
	"spotfuzz/internal/target/abi"
)

// Warn is told, once each, what the sandbox cannot stop on this machine and that a run was out of memory.
var Warn = func(string) {}

// containment is the best that this machine allows.
type containment struct {
	sandbox.Isolation
	loopback bool
	refusal  error // if that is not enough to run anything
}

// machine tries each way, since what is allowed depends on sysctls, seccomp
// profiles and security modules.
var machine = sync.OnceValue(func() (best containment) {
	for level := sandbox.OwnMounts; level > sandbox.Shared && best.Level == sandbox.Shared; level-- {
		best = try(sandbox.Isolation{Level: level})
		if asRoot && !best.loopback {
			if mapped := try(sandbox.Isolation{Level: level, Mapped: true}); mapped.loopback {
				best = mapped
			}
		}
	}
	var gaps string
	if gaps, best.refusal = sandbox.Gaps(best.Level); gaps != "" {
		Warn(gaps)
	}
	return best
})

// try returns no containment if a way does not work.
func try(way sandbox.Isolation) (c containment) {
	scratch, err := newScratch(sandbox.OwnMounts)
	if err != nil {
		return c
	}
	defer func() { _ = scratch.remove() }()
	rules := &sandbox.Rules{Isolation: way, Scratch: scratch.dir, Covered: []string{filepath.Dir(filepath.Dir(scratch.dir)), os.TempDir()}}
	p, err := start(stage{Trial: true, Sandbox: rules}, nil, nil)
	if err != nil {
		return c
	}
	if status := p.Wait().ExitStatus(); status == 0 || status == exitNoLoopback {
		return containment{Isolation: way, loopback: status == 0}
	}
	return c
}

func containmentOf(p exec.Program) containment {
	if p.NoSandbox {
		return containment{}
	}
	return machine()
}

// level is how far the launcher's processes are isolated.
func (l *Launcher) level() sandbox.Level { return containmentOf(l.program).Level }

// WritesSucceed reports whether a private process of a program can write to its working folder on this machine.
func WritesSucceed(p exec.Program) bool { return p.NoSandbox || machine().Level == sandbox.OwnMounts }

// These say why a server or a client cannot run here.
var (
	ErrNoNetwork = errors.New("a server or a client runs only in a network namespace of its own, and this machine allows none; " +
		"allow user namespaces, or in a container give --cap-add SYS_ADMIN --cap-add NET_ADMIN")
	ErrNoLoopback = errors.New("a server or a client needs the loopback interface of its network namespace, and this machine does not let us bring that up; " +
		"on Ubuntu run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` or give spotfuzz an AppArmor profile with `userns`, and in a container give --cap-add NET_ADMIN")
)

// CheckNetwork fails unless the program's processes get a network of their own that works.
func (l *Launcher) CheckNetwork() error {
	switch c := containmentOf(l.program); {
	case c.Level < sandbox.OwnNetwork:
		return ErrNoNetwork
	case !c.loopback:
		return ErrNoLoopback
	}
	return nil
}

var maxTasks = sync.OnceValue(sandbox.MaxTasks)

// contain adds the sandbox to a stage.
func (l *Launcher) contain(s *stage, o Options) error {
	p := l.program
	if p.NoSandbox {
		return nil
	}
	r := &sandbox.Rules{Isolation: machine().Isolation, Scratch: l.scratch.dir}
	s.MaxTasks, s.Sandbox = maxTasks(), r
	s.Dir, _ = filepath.Abs(cmp.Or(s.Dir, ".")) // without a working folder, the stage says that it is missing
	r.Hidden = secrets.Files(append([]string{p.Path, s.Path, s.Dir, filepath.Dir(l.inputPath)}, p.AllowWrite...)...)
	for _, key := range []string{abi.MapEnv, abi.SharedEnv, abi.AFLMapEnv} {
		if id, err := strconv.Atoi(valueOf(o.Env, key)); err == nil {
			r.Segments = append(r.Segments, id)
		}
	}
	if o.Private && r.Level == sandbox.OwnMounts {
		r.Covered = slices.Concat(sandbox.UsualFolders(), o.Covered, []string{s.Dir})
	}
	writable := p.AllowWrite
	switch {
	case l.inputFile != l.inputPath:
		r.Input = sandbox.Input{File: l.inputFile, Path: l.inputPath, Same: l.watched, Beside: slices.Collect(maps.Keys(l.besideFixed()))}
		r.Covered, s.Meet = append(r.Covered, filepath.Dir(l.inputPath)), true
	case l.Delivery.FixedPath != "":
		writable = append([]string{l.inputPath}, writable...)
	}
	for _, path := range writable {
		if err := r.Allow(path); err != nil {
			return err
		}
	}
	return nil
}

// ReadOnlyMounts lists where the program could not write even outside the sandbox, and gets no overlay in it.
func (l *Launcher) ReadOnlyMounts() []sandbox.Mount {
	dir, _ := filepath.Abs(l.program.Dir) // without a working folder, no program starts
	covered := append(sandbox.UsualFolders(), dir, filepath.Dir(l.inputPath))
	return sandbox.ReadOnlyMounts(append(covered, l.Delivery.Peer.Folders()...))
}
