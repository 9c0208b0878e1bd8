package feed

import (
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
)

// Stuck reports whether the program neither ends nor touches its input within limit.
// It returns as soon as it does either.
func Stuck(p exec.Program, limit time.Duration) bool {
	options := launch.Options{Private: true}
	l, _, err := emulator.Launch(p, &options)
	if err != nil {
		return false // whatever runs it next will say why
	}
	defer func() { _ = l.Close() }()
	if l.SetInput(l.Delivery.Parse(probes[0])) != nil {
		return false
	}
	events, err := l.WatchInput(unix.IN_OPEN | unix.IN_ACCESS)
	if err != nil {
		return false
	}
	defer func() { go events.Close() }()
	process, err := l.Start(options)
	if err != nil {
		return false
	}
	defer process.Wait()
	defer process.Kill()
	ended, err := unix.PidfdOpen(process.Pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(ended)
	fds := []unix.PollFd{{Fd: int32(events.Fd()), Events: unix.POLLIN}, {Fd: int32(ended), Events: unix.POLLIN}}
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if n, _ := unix.Poll(fds, int(time.Until(deadline).Milliseconds())+1); n > 0 {
			return false
		}
	}
	return true
}
