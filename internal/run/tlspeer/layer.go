package tlspeer

import (
	"crypto/tls"
	"errors"
	"io"

	"spotfuzz/internal/target/abi"
)

// Layer is TLS on one real connection. Until a handshake, and if it is zero, it passes bytes as they are.
type Layer struct {
	Settings
	// StandsIn is set if the program has connected to us.
	StandsIn bool
	// Send writes bytes that are TLS's own.
	Send func([]byte)
	// Tell hears how a handshake has ended. In 1.3, a server may refuse us after that.
	Tell func(version string, err error)

	isAsked   bool   // the last message was a STARTTLS
	isGreeted bool   // the program has sent a ClientHello
	heard     []byte // since either
	session   *session
	flights   int
	hasTalked bool // the program has sent data in the session
}

// Begin starts a handshake if one is due, and reports whether it has. isWanted says so of a server that shows no sign.
func (l *Layer) Begin(isWanted bool) bool {
	isDue := l.isGreeted || isWanted && !l.StandsIn || l.isAsked && isListed(l.heard, abi.TLSAcceptances)
	if l.Use == abi.TLSNever || l.session != nil || !isDue {
		return false
	}
	if l.session = newSession(l.Settings, l.isGreeted, nil); l.isGreeted {
		l.Open(l.heard)
	}
	l.flush()
	return true
}

func (l *Layer) flush() {
	if out := take(&l.session.wire.out); len(out) > 0 {
		l.flights++
		l.Send(out)
	}
}

// Flights counts the times that it has sent something of its own.
func (l *Layer) Flights() int { return l.flights }

// Seal returns a message as it is to be sent.
func (l *Layer) Seal(message []byte) []byte {
	if l.session == nil {
		l.heard, l.isGreeted = nil, false
		l.isAsked = l.Use != abi.TLSNever && !l.StandsIn && IsRequest(message)
		return message
	}
	_, _ = l.session.conn.Write(message) // after a failure, nothing is sent
	return take(&l.session.wire.out)
}

// Open takes what the program has sent, and returns the plain text in it.
func (l *Layer) Open(data []byte) []byte {
	s := l.session
	if s == nil {
		return l.watch(data)
	}
	wasSecure := s.isSecure
	s.hear(data)
	l.flush()
	if s.isSecure && !wasSecure {
		l.Tell(tls.VersionName(s.conn.ConnectionState().Version), nil)
	}
	if l.hasTalked = l.hasTalked || len(s.plain) > 0; s.err != nil && !l.hasTalked && (!s.isSecure || !errors.Is(s.err, io.EOF)) {
		l.Tell("", l.explain(s))
	}
	return take(&s.plain)
}

// watch looks for signs in plain text.
func (l *Layer) watch(data []byte) []byte {
	if l.isAsked {
		l.heard = append(l.heard, data[:min(len(data), abi.TLSLongestRequest-len(l.heard))]...)
	} else if l.Use != abi.TLSNever && l.StandsIn {
		at := 0
		if !l.isGreeted {
			at = helloAt(data)
		}
		data, l.heard = data[:at], append(l.heard, data[at:]...)
		l.isGreeted = len(l.heard) > 0
	}
	return data
}

// GiveUp fails a handshake that is not over, since the program will send no more.
func (l *Layer) GiveUp() {
	if s := l.session; s != nil && !s.isSecure && s.err == nil {
		s.stop()
		l.Tell("", l.explain(s))
	}
}

// HasEnded reports whether the program has ended the session, or the handshake has failed.
func (l *Layer) HasEnded() bool { return l.session != nil && l.session.err != nil }

// HasFailed reports whether the handshake has.
func (l *Layer) HasFailed() bool { return l.HasEnded() && !l.session.isSecure }

// End tells the program that no more will come.
func (l *Layer) End() {
	if l.session != nil && l.session.isSecure {
		_ = l.session.conn.CloseWrite() // the wire does not fail
		l.flush()
	}
}

// Close makes the layer zero.
func (l *Layer) Close() {
	if l.session != nil {
		l.session.stop()
	}
	*l = Layer{}
}
