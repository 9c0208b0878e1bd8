// Package tlspeer is a program's peer in TLS. It makes real handshakes with crypto/tls, so any
// library serves, and nothing in the program is hooked.
//
// A handshake is done when a message is due on a connection where the program has sent a ClientHello,
// has accepted a STARTTLS, or is known to wait for one. If it fails, the connection is closed. Our EOF
// follows a close_notify, and the program's counts as its closing the connection.
//
// On the real kernel, a Layer does all that for package converse. The simulated kernel keeps the same rules in
// kernel/tls, and calls a Simulated for its handshakes. That gives it the keys, which a saved point can hold as no
// tls.Conn can. So each build has a session of its own, and none needs to repeat another's.
//
// Our random bytes are fixed, so that a run follows from its input. Nothing is secret here, and we check no certificate.
package tlspeer

import (
	"crypto/tls"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
)

// Settings are a program's.
type Settings struct {
	Use       abi.TLSUse
	cert, key string // paths, or empty
	newest    uint16 // the version to offer at most, or 0
}

// For returns a program's settings.
func For(p exec.Program) Settings {
	uses := map[exec.TLS]abi.TLSUse{exec.TLSExplicit: abi.TLSExplicit, exec.TLSImplicit: abi.TLSImplicit}
	return Settings{Use: uses[p.TLS], cert: p.TLSCert, key: p.TLSKey}
}

// How the file names start of the libraries that speak TLS, and of those that do their arithmetic and read their certificates.
var (
	Libraries       = strings.Fields("libssl.so libssl3.so libtls.so libgnutls.so libmbedtls.so libpolarssl.so libwolfssl.so libcyassl.so librustls.so")
	CryptoLibraries = strings.Fields("libcrypto.so libnettle.so libhogweed.so libgmp.so libtasn1.so libmbedx509.so libmbedcrypto.so libnss3.so")
)

// ServerName is what we ask a server for.
const ServerName = "localhost"

// sameBytes is a source of random bytes. Package crypto takes one more or less by chance, so all are equal.
type sameBytes struct{}

func (sameBytes) Read(to []byte) (int, error) {
	for i := range to {
		to[i] = 0x5a
	}
	return len(to), nil
}

// config offers all that old devices may need, and no post-quantum key, whose long hello some of them choke on.
func (s Settings) config() *tls.Config {
	var suites []uint16
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if !strings.Contains(suite.Name, "RC4") { // it has more state than abi.TLSKeys holds
			suites = append(suites, suite.ID)
		}
	}
	return &tls.Config{
		Rand: sameBytes{}, InsecureSkipVerify: true, ServerName: ServerName, MinVersion: tls.VersionTLS10, MaxVersion: s.newest, CipherSuites: suites,
		CurvePreferences:       []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521},
		SessionTicketsDisabled: true, DynamicRecordSizingDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate() },
	}
}
