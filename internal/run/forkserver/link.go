package forkserver

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"syscall"
	"time"

	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/abi"
)

// grace is how long a server may take to start or answer, beyond a run's time.
// Like AFL's, it is ample for a slow start-up on a busy machine.
const grace = 10 * time.Second

// A link is one life of a fork server: its process, and the pipes to it.
type link struct {
	process           *launch.Process
	commands, replies pipe
	workerCommands    pipe
	hasWorker         bool
	// afl is set if no agent has taken over from the program's own fork server.
	afl *aflProtocol
	// answerTLS is for each abi.ReplyTLS.
	answerTLS func()
}

// connect launches a program with its pipes.
func connect(launcher *launch.Launcher, options launch.Options) (l *link, err error) {
	l = new(link)
	theirs := map[int]*os.File{}
	var failures [3]error
	l.commands, theirs[abi.CommandFD], failures[0] = newPipe(true)
	l.workerCommands, theirs[abi.WorkerFD], failures[1] = newPipe(true)
	l.replies, theirs[abi.ReplyFD], failures[2] = newPipe(false)
	if err = errors.Join(failures[:]...); err == nil {
		files := maps.Clone(theirs)
		maps.Copy(files, options.Files)
		options.Files = files
		l.process, err = launcher.Start(options)
	}
	for _, file := range theirs {
		_ = file.Close() // the program has its own now
	}
	if err != nil {
		l.closePipes()
		return nil, err
	}
	return l, nil
}

// greet waits for the server's hello.
func (l *link) greet(limit time.Duration) (err error) {
	var hello abi.Reply
	if err := l.replies.receive(bytesOf(&hello.Kind), limit); err != nil {
		return err
	}
	switch hello.Kind {
	case abi.ReplyTLS:
		if err := l.replies.receive(bytesOf(&hello.Value), grace); err != nil {
			return err
		}
		l.answerTLS()
		return l.greet(limit)
	case abi.ThreadsHello:
		return errThreads
	case abi.AgentHello, abi.RealHello:
		if err = l.replies.receive(bytesOf(&hello.Value), grace); err == nil && hello.Kind == abi.RealHello {
			return realCall(hello.Value)
		}
		return err
	}
	l.afl = &aflProtocol{link: l}
	return nil
}

func (l *link) send(command abi.Command) error { return l.commands.send(bytesOf(&command)) }

func (l *link) receive(limit time.Duration) (reply abi.Reply, err error) {
	for {
		if err = l.replies.receive(bytesOf(&reply), limit); err != nil || reply.Kind != abi.ReplyTLS {
			return reply, err
		}
		l.answerTLS()
	}
}

var errFork = errors.New("the fork server cannot fork")

// fork runs one child. A warm one has its memory paged in first.
func (l *link) fork(warm bool, timeout time.Duration) (status syscall.WaitStatus, overdue bool, err error) {
	if l.afl != nil {
		return l.afl.fork(timeout)
	}
	command := abi.Command{Kind: abi.CommandFork, Limit: uint64(timeout)}
	if warm {
		command.Kind = abi.CommandForkWarm
	}
	if err := l.send(command); err != nil {
		return 0, false, err
	}
	for {
		switch reply, err := l.receive(2*timeout + grace); {
		case err != nil:
			return 0, false, err
		case reply.Kind == abi.ReplyWorkerGone:
			l.hasWorker = false
		case reply.Kind == abi.ReplyFailed:
			return 0, false, fmt.Errorf("%w: %w", errFork, syscall.Errno(reply.Value))
		default:
			return syscall.WaitStatus(reply.Value), reply.Kind == abi.ReplyOverdue, nil
		}
	}
}

// close ends the program, and returns how it ended.
func (l *link) close() syscall.WaitStatus {
	l.process.Kill()
	defer l.closePipes()
	return l.process.Wait()
}

func (l *link) closePipes() {
	l.commands.close()
	l.workerCommands.close()
	l.replies.close()
}
