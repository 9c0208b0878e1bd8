// Package converse gives a list of messages to a program on the real kernel, over
// real sockets in the program's own network namespace.
//
// It keeps the rules of the simulated conversation in the agent's conversation.c:
// a message is sent only once the last has been read and the program waits for more, a
// closed connection is opened again for the next message, and the last is followed by EOF. A message that
// names another connection, or an action, waits only until the program is at rest, as in steps.c.
package converse

import (
	"errors"
	"os"
	"time"

	"spotfuzz/internal/run/tlspeer"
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
	// Give lets the program inherit a socket, under each of some numbers.
	Give(socket *os.File, descriptors []int) error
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
	Listening      // a back end has started
	HungUp         // we have closed a connection
	Reset
	Idling
	Secured    // a TLS handshake is done; Data names the version
	NotSecured // one has failed
)

// Event is one step of a conversation.
type Event struct {
	Kind  Kind
	Link  messages.Link
	Data  []byte
	Pause time.Duration // of Idling
	Err   error         // of NotSecured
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

// Waiting is how much real time a conversation may spend on a program that is at rest.
type Waiting uint8

// The ways of waiting. Each includes the one before.
const (
	// Hasty is for a run that only looks at the program. It ends where a peer would have to wait for more than a moment.
	Hasty Waiting = iota
	// Patient waits for the program's timers as the simulated kernel does.
	Patient
	// Idles also idles for as long as the input says.
	Idles
)

const (
	// hastyPause lets a server take its usual second or two over a login.
	hastyPause = abi.LastPause + abi.MessagePause
	// hastyRests bounds their sum, which for hundreds of connections would hold a campaign up for minutes.
	hastyRests = 4 * hastyPause
)

// StartUp is the time that a program has to open its socket. It is not part of a run's time-out.
const StartUp = 30 * time.Second

// Conversation is one input on its way to one process.
type Conversation struct {
	*site
	observer
	main *link
	// others has the back ends that accept from the start and the links that messages have named so far,
	// and prepared all that they will.
	others   []*link
	prepared map[messages.Link]*link
	late     map[int]latePorts // by the type of socket
	list     []message
	// given is the inode of the socket that the program has been started with, and notices takes what it tells systemd.
	given   uint64
	notices *link
	// replies are for tickets. The last goes on while speaker, which may be nil, sends more.
	replies  [][]byte
	speaker  *link
	idled    time.Duration
	answered bool // the program has spoken since the last message
	polls    bool // it does not wait on its socket, but looks now and then

	timeout time.Duration
	waiting Waiting
	// patience is how long a program that never rests is given for each message.
	patience time.Duration
}

func newConversation(host Host, dir string) *Conversation {
	s := &site{host: host, dir: dir, addresses: OpenAddresses(host), observe: func(Event) {}}
	return &Conversation{site: s, main: &link{site: s}, prepared: map[messages.Link]*link{}, late: map[int]latePorts{}}
}

// Prepare is called before the program is executed, in the folder dir and with the TMPDIR scratch,
// since a client must find its server listening. Observe may be nil.
func Prepare(host Host, dir, scratch string, socket messages.Socket, backEnds []messages.Socket, tls tlspeer.Settings, in input.Input, observe func(Event)) (*Conversation, error) {
	c := newConversation(host, dir)
	c.main.socket, c.settings = socket, tls
	for _, part := range in.Parts {
		if len(part.Data) > 0 || part.Name != "" || c.main.datagrams() { // else a reader would take it for EOF, or never see it
			c.list = append(c.list, message{messages.StepOf(part), part.Data})
		}
	}
	if observe != nil {
		c.observe = observe
	}
	err := errors.Join(c.main.prepare(len(c.list)+1), c.startBackEnds(backEnds, scratch), c.prepareOthers(scratch))
	if err == nil {
		err = c.handOver()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close closes our sockets.
func (c *Conversation) Close() {
	for _, l := range c.prepared {
		l.Close()
	}
	if c.main.Close(); c.notices != nil {
		c.notices.Close()
	}
	c.addresses.Close()
}

func (c *Conversation) links() []*link { return append([]*link{c.main}, c.others...) }

// Hold sends the messages. It returns when the program is at rest after the last, when it has
// worked for timeout since it was ready for the first, or when pids lists no more processes.
func (c *Conversation) Hold(timeout time.Duration, waiting Waiting, pids func() []int) (Ending, error) {
	c.listPids, c.lookAt, c.busy = pids, time.Now(), true
	c.timeout, c.waiting, c.patience = StartUp, Patient, min(timeout/10, abi.LastPause)
	err := c.start()
	if errors.Is(err, errOverdue) && c.main.conn == nil {
		return Unreachable, nil
	}
	if err == nil {
		c.timeout, c.waiting, c.worked, c.rested = timeout, waiting, 0, 0
		err = c.secure(c.main, message{})
	}
	if err == nil {
		err = c.sendAll()
	}
	c.receive()
	// A process that is ending leaves the list before the kernel closes its sockets.
	if errors.Is(err, errEnded) && c.main.conn != nil && !c.main.closed && !c.main.datagrams() {
		c.observe(Event{Kind: Closed})
	}
	for _, m := range c.list {
		if len(m.data) > 0 || m.isForMain() {
			c.observe(Event{Kind: Unsent, Link: m.Link, Data: m.data})
		}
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
	if c.main.socket.IsOnDemand() {
		return c.awaitAttention()
	}
	if !c.main.socket.Client {
		if err := c.awaitAttention(); err != nil {
			return err
		}
		if err := c.awaitReadiness(); err != nil {
			return err
		}
		c.notePorts()
	}
	began := time.Now()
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
	ok, err := c.main.open()
	if ok {
		c.observe(Event{Kind: Connected})
		if !c.main.socket.Client && !c.main.datagrams() {
			c.listeners = c.sockets()
		}
	}
	return ok, err
}

func (c *Conversation) sendAll() error {
	if len(c.list) == 0 { // or its usual tick would pass for a new timer
		c.noteWaits()
	}
	for len(c.list) > 0 {
		m := c.list[0]
		if err := c.awaitSecureTurn(m); err != nil {
			return err
		}
		c.notePorts()
		var err error
		if c.speaker = nil; m.isForMain() {
			err = c.send(c.main, m)
		} else {
			err = c.sendAside(m)
		}
		if c.list = c.list[1:]; err == nil {
			err = c.act(m)
		}
		if err != nil {
			return err
		}
	}
	if err := c.finishOthers(); err != nil {
		return err
	}
	if c.main.conn != nil {
		if err := c.settle(abi.LastPause); err != nil {
			return err
		}
		c.main.sayEOF()
	}
	return c.awaitRest(abi.LastPause, func() bool { return false })
}

func (c *Conversation) send(l *link, m message) error {
	c.noteWaits()
	rest := m.Fill(m.data, c.replies)
	if len(rest) == 0 && !l.datagrams() {
		return nil
	}
	c.observe(Event{Kind: Sent, Link: m.Link, Data: rest})
	rest = l.tls.Seal(rest)
	return c.unlessDeaf(func() (bool, error) { return l.write(&rest) })
}

// noteWaits comes before anything that may make the program set a timer.
func (c *Conversation) noteWaits() {
	if c.before, c.answered = c.waits, false; c.usual == nil {
		c.usual = append([]wait{}, c.waits...)
	}
}

// awaitTurn returns when the program is ready for a message, on a new main connection if need be.
func (c *Conversation) awaitTurn(m message) error {
	if len(c.others) > 0 || !m.isForMain() {
		if err := c.tidy(&m); err != nil {
			return err
		}
	}
	if !m.isForMain() {
		if c.noteWaits(); !c.main.closed {
			return nil
		}
		c.main.hangUp()
		return c.tidy(&m)
	}
	if c.main.conn != nil {
		if err := c.settle(abi.MessagePause); err != nil || !c.main.closed {
			return err
		}
		c.main.hangUp()
	} else if err := c.rest(); err != nil {
		return err
	}
	if err := c.unlessDeaf(c.connect); err != nil {
		return err
	}
	if err := c.settle(abi.MessagePause); err != nil || !c.main.closed {
		return err
	}
	return errDeaf
}
