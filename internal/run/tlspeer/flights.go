package tlspeer

import (
	"crypto/tls"

	"spotfuzz/internal/target/abi"
)

// Flights returns what one side sends in a handshake of ours with ourselves, in some version. A program takes the hello
// as it would any peer's. Of the rest, it can parse what is not encrypted, such as a key exchange or a certificate.
func Flights(version uint16, ofServer bool) (flights [][]byte) {
	settings := Settings{newest: version}
	speaker, hearer := newSession(settings, false, nil), newSession(settings, true, nil)
	defer speaker.stop()
	defer hearer.stop()
	for ; len(speaker.wire.out) > 0; speaker, hearer = hearer, speaker {
		flight := take(&speaker.wire.out)
		if speaker.isServer == ofServer {
			flights = append(flights, flight)
		}
		hearer.hear(flight)
	}
	return flights
}

// UnlikeVersions are those whose handshakes have little code in common.
var UnlikeVersions = []uint16{tls.VersionTLS13, tls.VersionTLS12}

// IsRequest reports whether a message is a STARTTLS of any protocol.
func IsRequest(message []byte) bool {
	return len(message) <= abi.TLSLongestRequest && isListed(message, abi.TLSRequests)
}
