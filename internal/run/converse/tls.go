package converse

import (
	"time"

	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// addLayer comes when a stream has been opened.
func (l *link) addLayer() {
	l.tls = tlspeer.Layer{
		Settings: l.settings, StandsIn: l.socket.Client,
		Send: func(data []byte) { _, _ = l.write(&data) }, // a handshake or an alert fits in the socket's buffer
		Tell: func(version string, err error) {
			if err != nil {
				l.observe(Event{Kind: NotSecured, Link: l.name, Err: err})
			} else {
				l.observe(Event{Kind: Secured, Link: l.name, Data: []byte(version)})
			}
		},
	}
}

// endTLS comes before our EOF.
func (l *link) endTLS() {
	if !l.closed {
		l.tls.End()
	}
}

// handshakeTime is what a handshake may take beside the time-out. A long RSA key takes an emulated program half a second.
const handshakeTime = 2 * time.Second

// secure does the handshake that a message needs, if any. One that fails counts as the program's closing the connection.
func (c *Conversation) secure(l *link, m message) error {
	isAtMainSocket := l.name.Role != abi.RoleOpened && l.name.Socket == messages.Socket{}
	if l.conn == nil || l.closed || !l.tls.Begin(m.TLS || isAtMainSocket && c.settings.Use == abi.TLSImplicit) {
		return nil
	}
	defer func(worked time.Duration) { c.worked = worked }(c.worked)
	c.worked -= handshakeTime
	// The program is answered while we wait, which wakes it again.
	for flights := 0; flights != l.tls.Flights(); {
		flights, c.before, c.answered = l.tls.Flights(), c.waits, false
		wait := c.rest
		if l == c.main {
			wait = func() error { return c.settle(abi.MessagePause) }
		}
		if err := wait(); err != nil {
			return err
		}
	}
	l.tls.GiveUp()
	c.receive()
	return nil
}

// awaitSecureTurn is awaitTurn with the handshake. A program that closes two connections in a row will close the rest.
func (c *Conversation) awaitSecureTurn(m message) error {
	for range 2 {
		if err := c.awaitTurn(m); err != nil || !m.isForMain() {
			return err
		}
		if err := c.secure(c.main, m); err != nil || !c.main.closed {
			return err
		}
	}
	return errDeaf
}

// secureAside is secure for a connection other than the main one.
func (c *Conversation) secureAside(l *link, m message) error {
	if !m.isForReading() {
		return nil
	}
	err := c.secure(l, m)
	if l.tls.HasFailed() {
		l.hangUp()
	}
	return err
}
