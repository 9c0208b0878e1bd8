// Package converse gives a list of messages to a program on the real kernel, over
// real sockets in the program's own network namespace.
//
// It keeps the rules of the simulated conversation in the agent's conversation.c:
// a message is sent only once the last has been read and the program is at rest, a
// closed connection is opened again for the next message, and the last is followed by EOF.
package converse

import (
	"errors"
	"os"
	"slices"
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// Host is the namespace in which the program runs.
type Host interface {
	// Socket makes a socket inside it, until the program is executed.
	Socket(family, kind int) (*os.File, error)
	// Path is our name for the program's absolute path.
	Path(path string) string
}

// Kind is what happened in one Event.
type Kind uint8

// The kinds of event.
const (
	Connected Kind = iota
	Sent           // a message, to the program
	Received       // bytes, from the program
	Closed         // by the program
	Unsent         // a message that the program never waited for
)

// Event is one step of a conversation.
type Event struct {
	Kind Kind
	Data []byte
}

// Ending is why a conversation ended.
type Ending uint8

// The endings.
const (
	Finished    Ending = iota // the program has nothing more to do
	Overdue                   // it is still at work
	Unreachable               // it never opened its socket
	Ended                     // the program has
)

// StartUp is the time that a program has to open its socket. It is not part of a run's time-out.
const StartUp = 30 * time.Second

// Conversation is one input on its way to one process.
type Conversation struct {
	link
	list     messages.List
	observe  func(Event)
	answered bool // the program has spoken since the last message

	listPids func() []int
	deadline time.Time
	// patience is how long a program that sleeps is given to come back to its socket.
	patience time.Duration
	// sleepers are those of the last look, and usual those from before the first message.
	sleepers, usual []sleeper
}

// Prepare is called before the program is executed, in the folder dir, since a client
// must find its server listening. Observe may be nil.
func Prepare(host Host, dir string, socket messages.Socket, input []byte, observe func(Event)) (*Conversation, error) {
	c := &Conversation{link: link{host: host, dir: dir, socket: socket}, list: messages.Parse(nil, input), observe: observe}
	if observe == nil {
		c.observe = func(Event) {}
	}
	if err := c.prepare(len(c.list)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Hold sends the messages. It returns when the program is at rest after the last, when
// timeout has passed since it opened its socket, or when pids lists no more processes.
func (c *Conversation) Hold(timeout time.Duration, pids func() []int) (Ending, error) {
	c.list = slices.DeleteFunc(c.list, func(message []byte) bool {
		return len(message) == 0 && !c.datagrams() // a reader would take it for EOF, or never see it
	})
	c.deadline, c.patience = time.Now().Add(StartUp), min(timeout/10, abi.LastPause)
	c.listPids = pids
	err := c.until(c.open)
	if errors.Is(err, errOverdue) {
		return Unreachable, nil
	}
	if err == nil {
		c.observe(Event{Kind: Connected})
		c.deadline = time.Now().Add(timeout + c.patience)
		err = c.sendAll()
	}
	c.receive()
	// A process that is ending leaves the list before the kernel closes its sockets.
	if errors.Is(err, errEnded) && c.conn != nil && !c.closed && !c.datagrams() {
		c.observe(Event{Kind: Closed})
	}
	for _, message := range c.list {
		c.observe(Event{Unsent, message})
	}
	switch {
	case errors.Is(err, errOverdue):
		return Overdue, nil
	case errors.Is(err, errEnded):
		return Ended, nil
	case errors.Is(err, errDeaf):
		return Finished, nil
	}
	return Finished, err
}

var (
	errOverdue = errors.New("the time is up")
	errEnded   = errors.New("the program has ended")
	errDeaf    = errors.New("the program takes no more messages")
)

func (c *Conversation) sendAll() error {
	for ; len(c.list) > 0; c.list = c.list[1:] {
		if err := c.awaitTurn(); err != nil {
			return err
		}
		if c.usual == nil {
			c.usual = append([]sleeper{}, c.sleepers...)
		}
		c.observe(Event{Sent, c.list[0]})
		rest := c.list[0]
		c.answered = false
		if err := c.until(func() (bool, error) { return c.write(&rest) }); err != nil {
			c.list = c.list[1:]
			return err
		}
	}
	if err := c.settle(c.patience); err != nil {
		return err
	}
	c.sayEOF()
	return c.until(func() (bool, error) { return c.look() != Busy, nil })
}

// awaitTurn returns when the program is ready for the next message, on a new connection if need be.
func (c *Conversation) awaitTurn() error {
	if err := c.settle(abi.MessagePause); err != nil || !c.closed {
		return err
	}
	c.hangUp()
	if err := c.unlessDeaf(c.open); err != nil {
		return err
	}
	c.observe(Event{Kind: Connected})
	if err := c.settle(abi.MessagePause); err != nil || !c.closed {
		return err
	}
	return errDeaf
}

// settle waits until the program has read all that it was sent, and is at rest. One
// that has set a short timer may yet reply, so it is given a pause in which to do so.
func (c *Conversation) settle(pause time.Duration) error {
	const quickReply = 20 * time.Millisecond
	began := time.Now()
	// Asking what is unread takes milliseconds for TCP. A program that only waits has read all that it will.
	hasRead := func() (bool, error) {
		state := c.look()
		return c.closed || state == Waiting || (state != Busy || time.Since(began) > quickReply) && !c.unread(), nil
	}
	if err := c.unlessDeaf(hasRead); err != nil {
		return err
	}
	since, deadline := time.Now(), c.deadline
	// The time-out is for the program's work, and not for our waiting.
	c.deadline = deadline.Add(max(pause, c.patience))
	defer func() { c.deadline = deadline.Add(min(time.Since(since), pause)) }()
	defer c.receive()
	return c.until(func() (bool, error) {
		switch c.look() {
		case Busy: // one that polls its socket in a loop never rests
			return time.Since(since) > c.patience, nil
		case Sleeping:
			waited := time.Since(since)
			return waited > pause || waited > abi.MessagePause && c.onlyTicks() || c.answered && len(c.list) > 0, nil
		}
		return true, nil
	})
}

// onlyTicks reports whether every timer is one that the program had before it was sent anything.
func (c *Conversation) onlyTicks() bool {
	return !slices.ContainsFunc(c.sleepers, func(s sleeper) bool { return c.usual != nil && !slices.Contains(c.usual, s) })
}

// unlessDeaf is until, but gives up on a program that has rested for all its patience.
func (c *Conversation) unlessDeaf(done func() (bool, error)) error {
	var rested time.Duration
	last := time.Now()
	return c.until(func() (bool, error) {
		if ok, err := done(); ok || err != nil {
			return ok, err
		}
		if c.look() != Busy {
			rested += time.Since(last)
		}
		if last = time.Now(); rested > c.patience {
			return false, errDeaf
		}
		return false, nil
	})
}

// until tries done, at growing intervals, and takes in the program's replies meanwhile.
func (c *Conversation) until(done func() (bool, error)) error {
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		c.receive()
		c.pids = c.listPids()
		if len(c.pids) == 0 {
			return errEnded
		}
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(c.deadline) {
			return errOverdue
		}
		time.Sleep(pause)
	}
}

// look is Look at the program. It may have started a process since they were listed.
func (c *Conversation) look() State {
	state, sleepers := lookClosely(c.pids)
	c.sleepers = sleepers
	if state != Busy && !slices.Equal(c.pids, c.listPids()) {
		return Busy
	}
	return state
}

// receive reports what the program has sent so far.
func (c *Conversation) receive() {
	// The bound keeps a program that never stops talking from holding up the deadline.
	for range 64 {
		wasClosed := c.closed
		data, ok := c.read()
		if c.closed && !wasClosed {
			c.observe(Event{Kind: Closed})
		}
		if !ok {
			return
		}
		c.answered = true
		c.observe(Event{Received, data})
	}
}
