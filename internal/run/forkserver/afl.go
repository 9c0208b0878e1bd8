package forkserver

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"spotfuzz/exec"
	"spotfuzz/internal/run/edgemap"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// AFL++'s words, beyond those that our runtime uses.
const (
	aflDefaultMap = 1 << 16
	aflOldError   = 0xf800008f
	aflNewError   = 0xeffe0000
	aflNewHello   = 0x41464c01 // from 4.20 on

	aflNewMapSize = 1 << 0 // the only option of afl-qemu-trace, unless it is given hooks
)

// StartAFL starts a program in a wrapper that has AFL's fork server.
func StartAFL(cfg exec.Config, options launch.Options) (*Server, error) {
	s, err := newServer(cfg, cfg.Program, abi.AFLMaxMap)
	if err != nil {
		return nil, err
	}
	s.options = options
	s.options.Env = append(options.Env, s.log.setting(abi.AFLMapEnv))
	if err := s.Ready(nil); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) word() (word uint32, err error) {
	err = s.replies.receive(bytesOf(&word), s.timeout+grace)
	return word, err
}

// greetAFL finishes either handshake.
func (s *Server) greetAFL(hello uint32) (err error) {
	size := uint32(aflDefaultMap)
	switch {
	case hello == aflNewHello:
		size, err = s.greetNewAFL()
	case hello&aflOldError == aflOldError || hello&0xffff0000 == aflNewError:
		err = fmt.Errorf("reports AFL++ error %#x; run it under afl-showmap for the meaning", hello)
	case hello&(abi.AFLOptions|abi.AFLHasMapSize) == abi.AFLOptions|abi.AFLHasMapSize:
		size = hello>>1&(abi.AFLMaxMap-1) + 1
	}
	if size > abi.AFLMaxMap {
		return fmt.Errorf("has %d edges, over the limit of %d", size, abi.AFLMaxMap)
	}
	if s.agent == nil && s.mapSize == 0 {
		s.mapSize = wholeLines(size)
	}
	return err
}

func wholeLines(size uint32) int { return (int(size) + edgemap.Line - 1) &^ (edgemap.Line - 1) }

func (s *Server) greetNewAFL() (size uint32, err error) {
	next := func() (word uint32) {
		if err == nil {
			word, err = s.word()
		}
		return word
	}
	answer := ^uint32(aflNewHello)
	err = s.commands.send(bytesOf(&answer))
	size, options := aflDefaultMap, next()
	if options&aflNewMapSize != 0 {
		size = next()
	}
	if next() != aflNewHello && err == nil {
		err = errors.New("speaks a version of AFL++'s protocol that spotfuzz does not know")
	}
	return size, err
}

func (s *Server) forkAFL() (status syscall.WaitStatus, overdue bool, err error) {
	if err := s.commands.send(bytesOf(&s.aflKilled)); err != nil {
		return 0, false, err
	}
	child, err := s.word()
	if err != nil {
		return 0, false, err
	}
	s.aflKilled = 0
	if err = s.replies.receive(bytesOf(&status), s.timeout); !errors.Is(err, errLate) {
		return status, false, err
	}
	// The number came from the program, so only a process of its group is ours to kill.
	if group, err := unix.Getpgid(int(child)); err == nil && child > 0 && group == s.process.Pid {
		_ = unix.Kill(int(child), unix.SIGKILL) // it may have just ended
	}
	s.aflKilled = 1
	return status, true, s.replies.receive(bytesOf(&status), grace)
}
