package prepare

import (
	"context"
	"errors"
	"syscall"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/emulator"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/tlspeer"
)

func (c *Conditions) checkTLS() error {
	switch p := c.Given.Program; {
	case p.TLSCert == "" && p.TLSKey != "":
		return errors.New("--tls-key needs --tls-cert")
	case p.TLSCert == "":
		return nil
	case c.NoTLS:
		return errors.New("with --no-tls there is no handshake of ours, so leave out --tls-cert")
	default:
		_, err := tlspeer.For(p).PEM()
		return err
	}
}

// applyTLS changes only what was typed, even with a whole command line, since the stored inputs depend on it.
func (c *Conditions) applyTLS(to *exec.Program, old exec.Program) {
	to.TLS, to.TLSCert, to.TLSKey = old.TLS, old.TLSCert, old.TLSKey
	if c.Typed("tls-cert") {
		to.TLSCert, to.TLSKey = c.Given.Program.TLSCert, c.Given.Program.TLSKey
	}
	if c.NoTLS {
		to.TLS = exec.TLSOff
	} else if c.Typed("no-tls") {
		to.TLS = ""
	}
}

// findTLS tries a handshake with the original, and sets Program.TLS. It fails if the program speaks TLS, but not with us.
func (in *intake) findTLS() error {
	p := &in.w.Program
	if p.TLS == exec.TLSOff {
		return nil
	}
	version, err := tryHandshake(*p)
	if p.TLS = exec.TLSExplicit; version != "" && err == nil {
		p.TLS = exec.TLSImplicit
		in.user.Note("the program speaks %s; inputs are plain text, and --no-tls fuzzes the handshake itself", version)
	}
	return err
}

// tryHandshake returns no version and no error for a program that does none, or does not run. The next start says why that is.
func tryHandshake(p exec.Program) (version string, failure error) {
	p.TLS, p.HeapCheck = exec.TLSImplicit, false
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	hasTalked := false
	options := launch.Options{Private: true, Timeout: time.Second, Context: ctx, Listen: func(e converse.Event) {
		switch {
		case ctx.Err() != nil:
		case e.Kind == converse.Secured:
			version = string(e.Data)
		case e.Kind == converse.Received:
			hasTalked = true
		case e.Kind == converse.Unsent && version != "" && !hasTalked:
			failure = tlspeer.For(p).HungUp(delivery.For(p).Peer.Socket().Client)
		case e.Kind == converse.NotSecured && !errors.Is(e.Err, tlspeer.ErrNoTLS):
			failure = e.Err
			fallthrough
		case e.Kind == converse.NotSecured, e.Kind == converse.Sent:
			stop()
		}
	}}
	l, _, err := emulator.Launch(p, &options)
	if err != nil {
		return "", nil
	}
	defer l.Close()
	if l.Delivery.Peer.Socket().Type != syscall.SOCK_STREAM || l.SetInput(l.Delivery.Blank) != nil {
		return "", nil
	}
	if process, err := l.Start(options); err == nil {
		_, _ = process.JudgeTalk(p, process.Wait())
	}
	return version, failure
}
