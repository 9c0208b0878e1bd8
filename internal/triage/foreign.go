package triage

import (
	"cmp"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/triage/panics"
)

// emulatedSlowdown allows for QEMU's start, and for a callback on each instruction.
const emulatedSlowdown = 10

// emulate runs another architecture's program under QEMU. All that it learns of
// a crash is the signal and the last instruction of the program's own.
func (x *Examiner) emulate(t trial) (Finding, error) {
	kept := x.launcher.Keep("place")
	options, err := x.emulator.Watch(kept)
	if err != nil {
		return Finding{}, err
	}
	options.Context = cmp.Or(t.ctx, x.ctx)
	var tail tail
	finish, err := relayOutput(options.Files, t.stdout, t.stderr, &tail)
	if err != nil {
		return Finding{}, err
	}
	out, err := x.launcher.Run(options, x.launcher.Delivery.Parse(t.input), x.config.Timeout*emulatedSlowdown)
	finish()
	if err != nil || out.Status == exec.TimedOut || out.Status == exec.Exited && out.ExitCode == 0 {
		return Finding{Result: out.Result}, err
	}
	place, ran, err := x.emulator.LastPlace(kept)
	if err == nil && !ran {
		err = x.emulator.NotLoaded(tail.data)
	}
	if p := panics.Printed(x.config.Program.Path, t.input, out.Result, tail.data); p != nil && err == nil {
		return withPanic(Finding{Result: out.Result}, p), nil
	}
	if err != nil || out.Status != exec.Crashed {
		return Finding{Result: out.Result}, err
	}
	site := frameAt(place, place.Addr)
	c := &Crash{Class: signalClass(out.Signal), Signal: unix.SignalName(out.Signal), Stack: []Frame{site}}
	c.identify(c.Signal+assertMessage.FindString(string(tail.data)), site)
	return Finding{Result: out.Result, Crash: c}, err
}
