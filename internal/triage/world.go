package triage

import (
	"strings"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/inworld"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/world"
)

// storedWorld is the ladder's last rung. A crash on it is a bug only if another world
// does not have it, since otherwise the tracer's own changes may be the cause.
var storedWorld = &rung{
	name:         StoredWorld,
	checksMemory: true,
	decides:      true,
	applies:      func(x *Examiner) bool { return x.config.World != (exec.World{}) && !x.isSteered() },
	observer: func(x *Examiner) observer {
		run := inworld.New(abi.World(x.config.World))
		return observer{born: run.Born, syscall: run.Syscall, signal: run.Signalled}
	},
}

// exitsInWorld reports whether the original exits with a code in the stored world.
func (x *Examiner) exitsInWorld(input []byte, code int) bool {
	if !storedWorld.applies(x) {
		return false
	}
	defer x.standOn(storedWorld)()
	found, err := x.run(trial{input: input})
	return err == nil && found.Status == exec.Exited && found.ExitCode == code
}

// worldParts give the n-th other value, from 0, of one part of a world.
var worldParts = []struct {
	name   string
	change func(w *exec.World, n uint64)
}{
	{"random bytes", func(w *exec.World, n uint64) { w.Seed += (n + 1) << 32 }},
	// The present, and then ever later times that differ in each digit.
	{"clock", func(w *exec.World, n uint64) {
		const step = uint64(25*time.Hour + 61*time.Second + 111_111*time.Microsecond)
		later := step * n * n * n * n * n
		w.Clock, w.Uptime = world.New().Clock+later, w.Uptime+later
	}},
	{"process id", func(w *exec.World, n uint64) { w.Pid += (n + 1) * 1111 }},
}

// neededOfWorld names the parts of the world without which a crash goes away, or returns "".
func (x *Examiner) neededOfWorld(input []byte, c *Crash) string {
	// A crash that half of all worlds have survives five other values one time in 32, and is then missed.
	const others = 5
	stored := x.config.World
	defer func() { x.config.World = stored }()
	var needed []string
	for _, part := range worldParts {
		for n := range uint64(others) {
			x.config.World = stored
			part.change(&x.config.World, n)
			if other, err := x.examine(trial{input: input, quick: true}); err == nil && (other.Crash == nil || other.Crash.ID != c.ID) {
				needed = append(needed, part.name)
				break
			}
		}
	}
	if needed == nil {
		return ""
	}
	return "the " + strings.Join(needed, " and the ") + " that the workspace stores; `spotfuzz replay` supplies them"
}
