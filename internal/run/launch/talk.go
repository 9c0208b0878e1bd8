package launch

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/abi"
)

// talk gives the input to a private process over its socket, and then ends the process.
type talk struct {
	peer         *delivery.Peer
	conversation *converse.Conversation
	done         chan struct{}
	ending       converse.Ending
	err          error
}

// startTalking is Start for a private process of a program that has a socket.
func (l *Launcher) startTalking(o Options, peer *delivery.Peer) (*Process, error) {
	if err := l.CheckNetwork(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(l.program.Dir)
	if err != nil {
		return nil, err
	}
	o.Covered = append(o.Covered, peer.Folders()...)
	if slices.Contains(peer.Socket().Descriptors(), abi.ListenFD) { // or the stage would use that number itself
		placeholder := map[int]*os.File{abi.ListenFD: l.input}
		maps.Copy(placeholder, o.Files)
		o.Files = placeholder
	}
	t := &talk{peer: peer, done: make(chan struct{})}
	o.BeforeExec = func(n *Network) (err error) {
		t.conversation, err = peer.Prepare(n, dir, l.current, o.Listen)
		return err
	}
	p, err := l.startProcess(o)
	if err != nil {
		if t.conversation != nil {
			t.conversation.Close()
		}
		return nil, err
	}
	p.talk = t
	go t.hold(p, cmp.Or(o.Timeout, converse.StartUp), o.Waiting)
	return p, nil
}

func (t *talk) hold(p *Process, timeout time.Duration, waiting converse.Waiting) {
	defer close(t.done)
	defer t.conversation.Close()
	t.ending, t.err = t.conversation.Hold(timeout, waiting, p.Pids)
	p.KillAll()
}

// runTalking is the end of Run for a program with a socket. Its replies count as output.
func (l *Launcher) runTalking(o Options, timeout time.Duration, stdout, stderr *Capture) (Outcome, error) {
	var replies []byte
	o.Timeout, o.Listen = timeout, func(e converse.Event) {
		if e.Kind == converse.Received && len(replies) < MaxOutput {
			replies = append(replies, e.Data...)
		}
	}
	p, err := l.Start(o)
	if err != nil {
		return Outcome{}, err
	}
	start := time.Now()
	<-p.talk.done
	result, err := p.JudgeTalk(l.program, p.Wait())
	result.Duration = time.Since(start)
	return Outcome{result, append(replies, stdout.Finish()...), stderr.Finish()}, err
}

// Talks reports whether the process is given messages. If so it needs no timer: it
// is killed, with all that it has started, when the conversation is over.
func (p *Process) Talks() bool { return p.talk != nil }

// JudgeTalk is Judge for a process that Talks. A program at rest after the last message has exited with status 0.
func (p *Process) JudgeTalk(program exec.Program, status syscall.WaitStatus) (exec.Result, error) {
	<-p.talk.done
	switch t := p.talk; {
	case t.err != nil:
		return exec.Result{}, t.err
	case t.ending == converse.Unreachable:
		return exec.Result{}, fmt.Errorf("the program did not open %s within %v; if its settings have changed, name it again after --", t.peer.Where(), converse.StartUp)
	case t.ending == converse.Overdue:
		return exec.Result{Status: exec.TimedOut}, nil
	case t.ending == converse.Finished && status.Signal() == syscall.SIGKILL:
		return exec.Result{}, nil
	}
	return Judge(program, status, false), nil
}
