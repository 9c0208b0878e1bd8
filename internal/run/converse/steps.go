package converse

import (
	"slices"
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// message is a part of the input, with its name parsed.
type message struct {
	messages.Step
	data []byte
}

// isForMain reports whether a message has bytes that wait for the program to read the main connection.
func (m message) isForMain() bool {
	return m.Role == abi.RoleMain && m.isForReading()
}

func (m message) isForReading() bool { return len(m.data) > 0 || m.Action == abi.ActionNone }

// rest is all that a named step waits for, since the program may be busy with another connection.
func (c *Conversation) rest() error { return c.awaitRest(abi.MessagePause, c.spinning()) }

// tidy lets the program come to rest, and hangs up the other connections that it has closed. next is nil after the last message.
func (c *Conversation) tidy(next *message) error {
	for {
		if err := c.rest(); err != nil {
			return err
		}
		// A program may shut its side of a back end's connection before it reads the reply.
		i := slices.IndexFunc(c.others, func(l *link) bool {
			return l.closed && (next == nil || next.Link != l.name || l.listener == nil || l.hasCaller())
		})
		if i < 0 {
			return nil
		}
		c.others[i].hangUp()
	}
}

// linkOf returns nil if an input names too many.
func (c *Conversation) linkOf(name messages.Link) *link {
	if name.Role == abi.RoleMain {
		return c.main
	}
	l := c.prepared[name]
	if l != nil && !slices.Contains(c.others, l) {
		c.others = append(c.others, l)
	}
	return l
}

// sendAside opens a message's connection and sends it. What cannot be done is left out.
func (c *Conversation) sendAside(m message) error {
	l := c.linkOf(m.Link)
	if l != nil && m.Role != abi.RoleMain {
		if err := c.openAside(l, m); err != nil || m.Action == abi.ActionListen {
			return err
		}
		if err := c.secureAside(l, m); err != nil {
			return err
		}
	}
	switch {
	case len(m.data) == 0 && (l == nil || !l.datagrams() || m.Action != abi.ActionNone):
		return nil
	case l == nil || l.conn == nil || l.datagrams() && l.socket.Client && l.peer == nil:
		c.observe(Event{Kind: Unsent, Link: m.Link, Data: m.data})
		return nil
	}
	return c.send(l, m)
}

func (c *Conversation) openAside(l *link, m message) error {
	if l.socket.Client && l.listener == nil && l.conn == nil && l.standInAside() {
		c.observe(Event{Kind: Listening, Link: l.name})
	}
	if isStale := l.datagrams() && m.Role == abi.RoleOpened; l.socket.Client || l.conn != nil && !isStale {
		return nil // receive accepts the program's connections
	}
	if !c.dialAside(l) {
		return nil
	}
	c.observe(Event{Kind: Connected, Link: l.name})
	return c.tidy(&m)
}

// act does what follows a message's bytes.
func (c *Conversation) act(m message) error {
	if m.Action == abi.ActionNone || m.Action == abi.ActionListen {
		return nil
	}
	if err := c.tidy(&m); err != nil {
		return err
	}
	if c.main.closed {
		c.main.hangUp()
	}
	switch l := c.linkOf(m.Link); {
	case m.Action == abi.ActionIdle:
		return c.idle(l, m)
	case l == nil || l.conn == nil || l.datagrams():
	case m.Action == abi.ActionReset:
		c.observe(Event{Kind: Reset, Link: m.Link})
		l.reset()
	default:
		c.observe(Event{Kind: HungUp, Link: m.Link})
		l.hangUp()
	}
	return nil
}

// idle ends early if the program closes the connection. Its time counts toward no limit.
func (c *Conversation) idle(l *link, m message) error {
	pause := min(time.Duration(m.Seconds)*time.Second, abi.MaxIdle*time.Second-c.idled)
	if c.waiting < Idles && c.idled+pause > hastyPause {
		return errDeaf
	}
	c.observe(Event{Kind: Idling, Link: m.Link, Pause: pause})
	began, worked, rested := time.Now(), c.worked, c.rested
	defer func() { c.idled, c.rested = c.idled+pause, rested }()
	return c.until(func() (bool, error) {
		if !c.busy || c.attends() { // or a tick's work would add up to a time-out
			c.worked = worked
		}
		return time.Since(began) >= pause || l != nil && l.closed, nil
	})
}

// finishOthers says EOF on each connection but the main one.
func (c *Conversation) finishOthers() error {
	for _, l := range c.others {
		if err := c.tidy(nil); err != nil {
			return err
		}
		_ = l.listener.Close() // or the program would wait on its next connection; harmless on nil
		l.listener = nil
		l.sayEOF()
	}
	if len(c.others) == 0 {
		return nil
	}
	return c.tidy(nil)
}
