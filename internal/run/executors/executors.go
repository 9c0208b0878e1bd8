// Package executors lists the executors, says what each can do, and starts one by name.
package executors

import (
	"errors"
	"fmt"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/executors/ptrace"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// The executors' names.
const (
	Snapshot = "snapshot"
	Fork     = "fork"
	Ptrace   = "ptrace"
	Qemu     = "qemu"
)

type kind struct {
	name string
	// start starts one build.
	start func(exec.Config, abi.Build) (exec.Executor, error)
	can   exec.Abilities
}

// kinds is in the order in which auto falls back, fastest first.
var kinds = []kind{
	{Snapshot, forkserver.StartSnapshot, exec.Abilities{Rewritten: true, Tables: true, Simulated: true, Points: true, Compares: true, Checks: true, Snapshots: true, Shortcuts: true, Orders: true}},
	{Fork, forkserver.StartFork, exec.Abilities{Rewritten: true, Tables: true, Simulated: true, Points: true, Compares: true, Checks: true, Orders: true}},
	{Ptrace, ptrace.Start, exec.Abilities{Tables: true}},
	{Qemu, forkserver.StartEmulated, exec.Abilities{Emulated: true, Simulated: true, Snapshots: true, Compares: true, Points: true, Checks: true, Shortcuts: true, Orders: true}},
}

func find(name string) (kind, bool) {
	for _, k := range kinds {
		if k.name == name {
			return k, true
		}
	}
	return kind{}, false
}

// Names lists the executors, fastest first.
func Names() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// First names the fastest executor whose abilities fit. There must be one.
func First(fits func(exec.Abilities) bool) string {
	return kinds[slices.IndexFunc(kinds, func(k kind) bool { return fits(k.can) })].name
}

// Emulates fits the executor that runs a program under QEMU.
func Emulates(can exec.Abilities) bool { return can.Emulated }

// Can says what the named executor does for a program that suits it.
func Can(name string) exec.Abilities {
	k, _ := find(name)
	return k.can
}

// For says what it does for one prepared program.
func For(name string, config exec.Config) exec.Abilities {
	can := Can(name)
	if can.Rewritten {
		manifest, err := target.Open(config.TargetDir) // without one, starting the program says why
		can.Checks = can.Checks && err == nil && manifest.Checked
		can.Shortcuts = can.Shortcuts && err == nil && forkserver.HasShortcuts(manifest)
	}
	if can.Emulated {
		can.Orders = emulator.Foreign(config.Program.Path) // triage runs an x86-64 program as it is, which has no such blocks
		can.Checks = emulator.CanCheck(config.Program.Path)
		can.Shortcuts = emulator.HasShortcuts(config.Program.Path)
	}
	return can
}

// New returns the named executor, which starts each build at the first request for it.
func New(name string, config exec.Config) (exec.Executor, error) {
	k, ok := find(name)
	d := delivery.For(config.Program)
	switch {
	case !ok:
		return nil, fmt.Errorf("there is no executor named %q", name)
	case d.Serves && !k.can.Simulated:
		return nil, fmt.Errorf("the %s executor cannot run a server or a client, whose sockets are simulated in the rewritten program", name)
	case config.HasPoints() && !k.can.Points:
		return nil, fmt.Errorf("the %s executor takes no --entry, --exit or --function", name)
	}
	b := builds{kind: k, config: config, checksAll: config.Program.HeapCheck}
	if b.checksAll && For(name, config).Checks {
		b.usual, b.config.Program.HeapCheck = abi.Checked, false
	}
	if d.Form.Takes(input.Order) {
		return withOrdering(b)
	}
	return withDialing(b), nil
}

// Start is New, and starts the fast build.
func Start(name string, config exec.Config) (exec.Executor, error) {
	e, err := New(name, config)
	if err == nil {
		_, err = e.Run(exec.Request{})
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// builds passes each request to the build that it names.
type builds struct {
	kind
	config exec.Config
	// With HeapCheck, checksAll is set, and the usual build serves for both the fast and the checked one. It is
	// the checked one if there is any. Otherwise config keeps HeapCheck, for which an allocator is preloaded.
	checksAll bool
	usual     abi.Build
	started   [abi.Gauged + 1]exec.Executor
}

// serving is the build that runs a request for one.
func (b *builds) serving(build abi.Build) abi.Build {
	if build == abi.Fast || build == abi.Checked && b.checksAll {
		return b.usual
	}
	return build
}

func (b *builds) Run(r exec.Request) (_ exec.Response, err error) {
	if r.Build = b.serving(r.Build); b.started[r.Build] == nil {
		if r.Build == abi.Cmp && !b.can.Compares || r.Build == abi.Checked && !b.can.Checks || r.Build == abi.Gauged && !b.can.Rewritten {
			return exec.Response{}, fmt.Errorf("the %s executor has no %s build", b.name, r.Build)
		}
		if b.started[r.Build], err = b.start(b.config, r.Build); err != nil {
			return exec.Response{}, err
		}
	}
	return b.started[r.Build].Run(r)
}

func (b *builds) Info() (info exec.Info) {
	if usual := b.started[b.usual]; usual != nil {
		info = usual.Info()
	}
	if info.Name = b.name; info.Forks && b.name == Snapshot {
		info.Name = Fork
	}
	return info
}

func (b *builds) Close() (err error) {
	for _, build := range b.started {
		if build != nil {
			err = errors.Join(err, build.Close())
		}
	}
	return err
}
