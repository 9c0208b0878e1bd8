// Package converse gives a list of messages to a program on the real kernel, over
// real sockets in the program's own network namespace.
//
// It keeps the rules of the simulated conversation in the agent's conversation.c:
// a message is sent only once the last has been read and the program waits for more, a
// closed connection is opened again for the next message, and the last is followed by EOF.
package converse

import (
	"errors"
	"math"
	"os"
	"slices"
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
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
	observer
	list     [][]byte
	observe  func(Event)
	answered bool // the program has spoken since the last message
	polls    bool // it does not wait on its socket, but looks now and then

	timeout time.Duration
	// patience is how long a program that never rests is given for each message.
	patience time.Duration
}

// Prepare is called before the program is executed, in the folder dir, since a client
// must find its server listening. Observe may be nil.
func Prepare(host Host, dir string, socket messages.Socket, in input.Input, observe func(Event)) (*Conversation, error) {
	c := &Conversation{link: link{host: host, dir: dir, socket: socket}, observe: observe}
	for _, part := range in.Parts {
		c.list = append(c.list, part.Data)
	}
	if observe == nil {
		c.observe = func(Event) {}
	}
	if err := c.prepare(len(c.list)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Hold sends the messages. It returns when the program is at rest after the last, when it has
// worked for timeout since it was ready for the first, or when pids lists no more processes.
func (c *Conversation) Hold(timeout time.Duration, pids func() []int) (Ending, error) {
	c.list = slices.DeleteFunc(c.list, func(message []byte) bool {
		return len(message) == 0 && !c.datagrams() // a reader would take it for EOF, or never see it
	})
	c.listPids, c.lookAt, c.busy = pids, time.Now(), true
	c.timeout, c.patience = StartUp, min(timeout/10, abi.LastPause)
	err := c.start()
	if errors.Is(err, errOverdue) && c.conn == nil {
		return Unreachable, nil
	}
	if err == nil {
		c.timeout, c.worked, c.rested = timeout, 0, 0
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

// start returns when the program has our connection, and waits to read it.
func (c *Conversation) start() error {
	began := time.Now()
	if !c.socket.Client {
		if err := c.awaitAttention(); err != nil {
			return err
		}
	}
	err := c.until(func() (bool, error) {
		if time.Since(began) > StartUp {
			return false, errOverdue
		}
		return c.connect()
	})
	if err != nil {
		return err
	}
	c.polls = false
	return c.awaitAttention()
}

func (c *Conversation) connect() (bool, error) {
	ok, err := c.open()
	if ok {
		c.observe(Event{Kind: Connected})
		if !c.socket.Client && !c.datagrams() {
			c.listeners = c.sockets()
		}
	}
	return ok, err
}

func (c *Conversation) sendAll() error {
	for ; len(c.list) > 0; c.list = c.list[1:] {
		if err := c.awaitTurn(); err != nil {
			return err
		}
		if c.before, c.answered = c.waits, false; c.usual == nil {
			c.usual = append([]wait{}, c.waits...)
		}
		c.observe(Event{Sent, c.list[0]})
		rest := c.list[0]
		if err := c.unlessDeaf(func() (bool, error) { return c.write(&rest) }); err != nil {
			c.list = c.list[1:]
			return err
		}
	}
	if err := c.settle(abi.LastPause); err != nil {
		return err
	}
	c.sayEOF()
	return c.awaitRest(abi.LastPause, func() bool { return false })
}

// awaitTurn returns when the program is ready for the next message, on a new connection if need be.
func (c *Conversation) awaitTurn() error {
	if err := c.settle(abi.MessagePause); err != nil || !c.closed {
		return err
	}
	c.hangUp()
	if err := c.unlessDeaf(c.connect); err != nil {
		return err
	}
	if err := c.settle(abi.MessagePause); err != nil || !c.closed {
		return err
	}
	return errDeaf
}

// settle waits until the program has read all that it was sent, and waits for more.
func (c *Conversation) settle(pause time.Duration) error {
	const quickReply = 20 * time.Millisecond
	began, asked := time.Now(), -1
	// Reading TCP's queue lengths from /proc takes milliseconds. It is skipped if the program only
	// waits on its socket, and so has read all, or if it has not run since we last asked.
	hasRead := func() (bool, error) {
		switch rests := !c.busy; {
		case c.closed || rests && c.attends() && !c.wakesWithin(abi.LongestPause):
			return true, nil
		case rests && asked == c.stirs || !rests && time.Since(began) < quickReply:
			return false, nil
		}
		asked = c.stirs
		return !c.unread(), nil
	}
	if err := c.unlessDeaf(hasRead); err != nil {
		return err
	}
	if err := c.awaitAttention(); err != nil {
		return err
	}
	return c.awaitRest(pause, c.spinning())
}

// awaitRest waits until the program rests or spins. One that has set a short timer
// may yet reply, so it is given a pause in which to do so.
func (c *Conversation) awaitRest(pause time.Duration, spins func() bool) error {
	rested := c.rested
	return c.until(func() (bool, error) {
		if c.busy {
			return spins(), nil
		}
		waited := c.rested - rested
		isDue := waited <= pause && c.hasNewTimer(0, pause)
		return !isDue || c.answered && len(c.list) > 0, nil
	})
}

// awaitAttention lets a program finish a sleep or its start-up before it is given more.
func (c *Conversation) awaitAttention() error {
	if c.polls {
		return nil
	}
	spins, stirs := c.spinning(), c.stirs
	ok, err := c.await(mostStirs, func() (bool, error) {
		return c.closed || c.attends() || spins() || !c.busy && c.deferred(), nil
	})
	c.polls = !ok && c.usual == nil && c.stirs > stirs
	return err
}

// unlessDeaf is await that returns errDeaf if it gives up.
func (c *Conversation) unlessDeaf(done func() (bool, error)) error {
	ok, err := c.await(math.MaxInt, done)
	if !ok && err == nil {
		return errDeaf
	}
	return err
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
