package feed

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
)

// Stuck reports whether the program neither ends nor touches its input within limit.
// It returns as soon as it does either.
func Stuck(p exec.Program, limit time.Duration) bool {
	l, err := launch.New(p)
	if err != nil {
		return false // whatever runs it next will say why
	}
	defer func() { _ = l.Close() }()
	if l.SetInput(probes[0]) != nil {
		return false
	}
	events, err := watchInput(l)
	if err != nil {
		return false
	}
	defer func() { go func() { _ = unix.Close(events) }() }()
	process, err := l.Start(launch.Options{Private: true})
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
	fds := []unix.PollFd{{Fd: int32(events), Events: unix.POLLIN}, {Fd: int32(ended), Events: unix.POLLIN}}
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if n, _ := unix.Poll(fds, int(time.Until(deadline).Milliseconds())+1); n > 0 {
			return false
		}
	}
	return true
}

// watchInput returns a descriptor that can be read once the input has been opened or read.
func watchInput(l *launch.Launcher) (events int, err error) {
	if events, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		return 0, err
	}
	if _, err := unix.InotifyAddWatch(events, l.InputPath(), unix.IN_OPEN|unix.IN_ACCESS); err != nil {
		return 0, errors.Join(err, unix.Close(events))
	}
	return events, nil
}
