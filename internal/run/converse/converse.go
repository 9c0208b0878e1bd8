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
	"time"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/target/messages"
)

// Host is the namespace in which the program runs.
type Host interface {
	// Socket makes a socket inside it.
	Socket(family, kind int) (*os.File, error)
	// Path is our name for the program's path.
	Path(path string) string
	// Pids lists the program's processes.
	Pids() []int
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
	Stopped                   // the caller said so, as when the program has ended
)

// StartUp is the time that a program has to open its socket. It is not part of a run's time-out.
const StartUp = 30 * time.Second

// Conversation is one input on its way to one process.
type Conversation struct {
	link
	list    messages.List
	observe func(Event)

	stop     <-chan struct{}
	deadline time.Time
	// patience is how long a program that sleeps is given to come back to its socket.
	patience time.Duration
}

// Prepare is called before the program is executed, since a client must find its server listening.
// Observe may be nil.
func Prepare(host Host, socket messages.Socket, input []byte, observe func(Event)) (*Conversation, error) {
	c := &Conversation{link: link{host: host, socket: socket}, list: messages.Parse(nil, input), observe: observe}
	if observe == nil {
		c.observe = func(Event) {}
	}
	if err := c.prepare(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Hold sends the messages, and returns when the program is at rest after the last,
// when timeout has passed since it opened its socket, or when stop is closed.
func (c *Conversation) Hold(timeout time.Duration, stop <-chan struct{}) (Ending, error) {
	c.stop, c.deadline, c.patience = stop, time.Now().Add(StartUp), min(timeout/10, 2*time.Second)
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
	for _, message := range c.list {
		c.observe(Event{Unsent, message})
	}
	switch {
	case errors.Is(err, errOverdue):
		return Overdue, nil
	case errors.Is(err, errStopped):
		return Stopped, nil
	case errors.Is(err, errDeaf):
		return Finished, nil
	}
	return Finished, err
}

var (
	errOverdue = errors.New("the time is up")
	errStopped = errors.New("the conversation was stopped")
	errDeaf    = errors.New("the program takes no more messages")
)

func (c *Conversation) sendAll() error {
	for ; len(c.list) > 0; c.list = c.list[1:] {
		if len(c.list[0]) == 0 && c.socket.Type != unix.SOCK_DGRAM {
			continue // a reader would take it for EOF, or never see it
		}
		if err := c.awaitTurn(); err != nil {
			return err
		}
		c.observe(Event{Sent, c.list[0]})
		rest := c.list[0]
		if err := c.until(func() (bool, error) { return c.write(&rest) }); err != nil {
			c.list = c.list[1:]
			return err
		}
	}
	if err := c.settle(); err != nil {
		return err
	}
	c.sayEOF()
	return c.awaitEnd()
}

// awaitTurn returns when the program is ready for the next message, on a new connection if need be.
func (c *Conversation) awaitTurn() error {
	if err := c.settle(); err != nil || !c.closed {
		return err
	}
	c.hangUp()
	if err := c.unlessDeaf(c.open); err != nil {
		return err
	}
	c.observe(Event{Kind: Connected})
	if err := c.settle(); err != nil || !c.closed {
		return err
	}
	return errDeaf
}

// settle waits until the program has read all that it was sent, and is at rest.
// One that polls its socket in a loop never rests, so it is not waited for long.
func (c *Conversation) settle() error {
	if err := c.unlessDeaf(func() (bool, error) { return c.closed || !c.unread(), nil }); err != nil {
		return err
	}
	since := time.Now()
	err := c.until(func() (bool, error) { return Look(c.host.Pids()) != Busy || time.Since(since) > c.patience, nil })
	c.receive()
	return err
}

// unlessDeaf is until, but gives up on a program that has rested for all its patience.
func (c *Conversation) unlessDeaf(done func() (bool, error)) error {
	var rested time.Duration
	last := time.Now()
	return c.until(func() (bool, error) {
		if ok, err := done(); ok || err != nil {
			return ok, err
		}
		if Look(c.host.Pids()) != Busy {
			rested += time.Since(last)
		}
		if last = time.Now(); rested > c.patience {
			return false, errDeaf
		}
		return false, nil
	})
}

// awaitEnd waits for the program to rest. A thread in a timed sleep may still have work to do.
func (c *Conversation) awaitEnd() error {
	since := time.Now()
	return c.until(func() (bool, error) {
		state := Look(c.host.Pids())
		return state == Waiting || state == Sleeping && time.Since(since) > c.patience, nil
	})
}

// until tries done, at growing intervals, and takes in the program's replies meanwhile.
func (c *Conversation) until(done func() (bool, error)) error {
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		c.receive()
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(c.deadline) {
			return errOverdue
		}
		select {
		case <-c.stop:
			return errStopped
		case <-time.After(pause):
		}
	}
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
		c.observe(Event{Received, data})
	}
}
