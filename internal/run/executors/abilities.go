package executors

import "spotfuzz/exec"

var abilities = map[string]exec.Abilities{
	Snapshot: {Rewritten: true, Tables: true, Simulated: true, Points: true, Compares: true, Checks: true, Snapshots: true, Shortcuts: true},
	Fork:     {Rewritten: true, Tables: true, Simulated: true, Points: true, Compares: true, Checks: true},
	Ptrace:   {Tables: true},
	Qemu:     {Emulated: true},
}

// Can says what the named executor does for a program that suits it.
func Can(name string) exec.Abilities { return abilities[name] }
