package tlspeer

import (
	"crypto/tls"
	"io"
	"iter"
	"net"
	"time"

	"spotfuzz/internal/target/abi"
)

// session is a tls.Conn that never waits. Its reads run in a coroutine, which rests when it has used all that it was given.
type session struct {
	conn     *tls.Conn
	isServer bool
	wire     wire
	resume   func() (struct{}, bool)
	stop     func()
	isSecure bool   // the handshake is done
	plain    []byte // what the program has said, until it is taken
	err      error  // what has ended it
	// head is the start of what the program has sent, and last all that it has sent most lately.
	head, last []byte

	wasAskedForCertificate bool
}

// wire is the net.Conn of a session. crypto/tls only reads and writes it.
type wire struct {
	net.Conn
	in, out []byte
	rest    func(struct{}) bool
}

func (w *wire) Read(to []byte) (int, error) {
	for len(w.in) == 0 {
		if !w.rest(struct{}{}) {
			return 0, io.EOF
		}
	}
	n := copy(to, w.in)
	w.in = w.in[n:]
	return n, nil
}

func (w *wire) Write(data []byte) (int, error) {
	w.out = append(w.out, data...)
	return len(data), nil
}

func (*wire) SetWriteDeadline(time.Time) error { return nil }

// newSession has written a client's hello. The caller must stop it. keyLog may be nil.
func newSession(settings Settings, isServer bool, keyLog io.Writer) *session {
	s, config := &session{isServer: isServer}, settings.config()
	config.KeyLogWriter = keyLog
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if s.wasAskedForCertificate = true; !settings.HasCertificate() { // a server that can do without one would refuse ours
			return new(tls.Certificate), nil
		}
		return settings.certificate()
	}
	if s.conn = tls.Client(&s.wire, config); isServer {
		s.conn = tls.Server(&s.wire, config)
	}
	s.resume, s.stop = iter.Pull(s.read)
	s.resume()
	return s
}

func (s *session) read(rest func(struct{}) bool) {
	s.wire.rest = rest
	err := s.conn.Handshake()
	s.isSecure = err == nil
	for buffer := make([]byte, abi.TLSMaxContent); err == nil; {
		var n int
		n, err = s.conn.Read(buffer)
		s.plain = append(s.plain, buffer[:n]...)
	}
	s.err = err
}

// hear takes bytes from the program.
func (s *session) hear(data []byte) {
	s.head = append(s.head, data[:min(len(data), abi.TLSHeaderSize+1-len(s.head))]...)
	s.wire.in, s.last = data, data
	s.resume()
}

func take(data *[]byte) (taken []byte) {
	taken, *data = *data, nil
	return taken
}
