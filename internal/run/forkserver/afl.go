package forkserver

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/edgemap"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// AFL++'s words, beyond those that our runtime uses.
const (
	aflDefaultMap = 1 << 16
	aflOldError   = 0xf800008f
	aflNewError   = 0xeffe0000
	aflNewHello   = 0x41464c01 // from 4.20 on

	aflNewMapSize = 1 << 0 // the only option of afl-qemu-trace, unless it is given hooks
)

// StartAFL starts a program in a wrapper that has AFL's fork server. If count is set, it reads each run's Edges from the map.
func StartAFL(cfg exec.Config, options launch.Options, count func(mem []byte) []exec.EdgeTime) (exec.Executor, error) {
	s, err := newServer(cfg, cfg.Program, abi.AFLMaxMap)
	if err != nil {
		return nil, err
	}
	s.options, s.log = options, counters{mem: s.segment.mem}
	s.options.Env = append(options.Env, s.segment.setting(abi.AFLMapEnv))
	if err := s.ready(input.Input{}); err != nil {
		return nil, errors.Join(err, s.close())
	}
	size := wholeLines(s.link.afl.mapSize)
	plain := counters{s.segment.mem[:size], edgemap.New(size)}
	if s.log = (counted{plain, s.segment.mem, count}); count == nil {
		s.log, s.edges = plain, size
	}
	return &executor{server: s, timeout: s.timeout}, nil
}

type counted struct {
	counters
	all   []byte
	count func(mem []byte) []exec.EdgeTime
}

func (c counted) take(_ exec.Want, _ *exec.Result, response *exec.Response) {
	response.Edges = c.count(c.all)
}

// aflProtocol speaks to AFL's fork server. A rewritten program has one for when the agent cannot serve it.
type aflProtocol struct {
	*link
	mapSize uint32
	killed  uint32 // the command word: whether the last run was
}

func (a *aflProtocol) word(limit time.Duration) (word uint32, err error) {
	err = a.replies.receive(bytesOf(&word), limit)
	return word, err
}

// greet finishes either handshake.
func (a *aflProtocol) greet(hello uint32) (err error) {
	a.mapSize = aflDefaultMap
	switch {
	case hello == aflNewHello:
		err = a.greetNew()
	case hello&aflOldError == aflOldError || hello&0xffff0000 == aflNewError:
		err = fmt.Errorf("reports AFL++ error %#x; run it under afl-showmap for the meaning", hello)
	case hello&(abi.AFLOptions|abi.AFLHasMapSize) == abi.AFLOptions|abi.AFLHasMapSize:
		a.mapSize = hello>>1&(abi.AFLMaxMap-1) + 1
	}
	if a.mapSize > abi.AFLMaxMap {
		return fmt.Errorf("has %d edges, over the limit of %d", a.mapSize, abi.AFLMaxMap)
	}
	return err
}

func (a *aflProtocol) greetNew() (err error) {
	next := func() (word uint32) {
		if err == nil {
			word, err = a.word(grace)
		}
		return word
	}
	answer := ^uint32(aflNewHello)
	err = a.commands.send(bytesOf(&answer))
	if next()&aflNewMapSize != 0 {
		a.mapSize = next()
	}
	if next() != aflNewHello && err == nil {
		err = errors.New("speaks a version of AFL++'s protocol that spotfuzz does not know")
	}
	return err
}

func (a *aflProtocol) fork(timeout time.Duration) (status syscall.WaitStatus, overdue bool, err error) {
	if err := a.commands.send(bytesOf(&a.killed)); err != nil {
		return 0, false, err
	}
	child, err := a.word(timeout + grace)
	if err != nil {
		return 0, false, err
	}
	a.killed = 0
	if err = a.replies.receive(bytesOf(&status), timeout); !errors.Is(err, errLate) {
		return status, false, err
	}
	// The number came from the program, so only a process of its group is ours to kill.
	if group, err := unix.Getpgid(int(child)); err == nil && child > 0 && group == a.process.Pid {
		_ = unix.Kill(int(child), unix.SIGKILL) // it may have just ended
	}
	a.killed = 1
	return status, true, a.replies.receive(bytesOf(&status), grace)
}
