package tlspeer

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"

	"spotfuzz/internal/target/abi"
)

// ErrNoTLS is the failure of a handshake with a server that does none.
var ErrNoTLS = errors.New("the program did not answer our hello as TLS does")

const failed = "the TLS handshake failed"

// explain says why a session has failed, and what to try.
func (s Settings) explain(ended *session) error {
	const alertSize = 2
	head := append(ended.head, make([]byte, abi.TLSHeaderSize+1)...)
	// A server that echoes sends our own hello back.
	isTLS := head[1] == 3 && (head[0] == abi.TLSAlert && head[4] == alertSize || head[0] == abi.TLSHandshake && head[5] == serverHello)
	if !ended.isServer && !isTLS {
		return fmt.Errorf("%s: %w; check that its settings turn TLS on, or add --no-tls", failed, ErrNoTLS)
	}
	if errors.Is(ended.err, io.EOF) || errors.Is(ended.err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%s: the program gave it up with no word; %s", failed, s.certificateAdvice(ended.isServer))
	}
	// In 1.3, OpenSSL's client does not encrypt the alert about a certificate, and crypto/tls takes that for damage.
	if at := len(ended.last) - abi.TLSHeaderSize - alertSize; at >= 0 && bytes.HasPrefix(ended.last[at:], []byte{abi.TLSAlert, 3, 3, 0, alertSize}) {
		return s.explainAlert(tls.AlertError(ended.last[len(ended.last)-1]).Error(), ended.isServer, ended.wasAskedForCertificate)
	}
	if cause, isAlert := strings.CutPrefix(ended.err.Error(), "remote error: "); isAlert {
		return s.explainAlert(cause, ended.isServer, ended.wasAskedForCertificate)
	}
	return fmt.Errorf("%s: %.200q; %s", failed, strings.TrimPrefix(ended.err.Error(), "tls: "), cipherAdvice)
}

// explainAlert takes crypto/tls's text for one. Before 1.3, no alert says that a certificate is missing.
func (s Settings) explainAlert(text string, weAreServer, wasAsked bool) error {
	advice := cipherAdvice
	if wasAsked || strings.Contains(text, "certificate") || strings.Contains(text, "access denied") || strings.Contains(text, "decrypting") {
		advice = s.certificateAdvice(weAreServer)
	} else if strings.Contains(text, "name") {
		advice = "let it serve the name " + ServerName
	}
	return fmt.Errorf("%s: the program sent the alert %q; %s", failed, strings.TrimPrefix(text, "tls: "), advice)
}

// HungUp is the failure for a program that closes its connection as soon as the handshake is done.
func (s Settings) HungUp(weAreServer bool) error {
	return errors.New("the program closed the connection right after the TLS handshake; " + s.certificateAdvice(weAreServer))
}

const cipherAdvice = "let it offer TLS 1.0 to 1.3 with an ECDHE or RSA key exchange, a key of 1,024 bits or more, and AES, ChaCha20 or 3DES; " +
	"--no-tls fuzzes the handshake itself"

func (s Settings) certificateAdvice(weAreServer bool) string {
	switch {
	case s.HasCertificate():
		return "check that it trusts the issuer of --tls-cert, and that the certificate has the right names and dates"
	case weAreServer:
		return "it probably checks its server, so turn that off, as curl's -k does, or give --tls-cert and --tls-key that it trusts"
	}
	return "it probably wants a client certificate, so give --tls-cert and --tls-key that it trusts"
}
