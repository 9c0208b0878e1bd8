package tlspeer

import (
	"bytes"
	"strings"

	"spotfuzz/internal/target/abi"
)

// The types of the first handshake messages.
const (
	clientHello = 1
	serverHello = 2
)

// isHello reports whether bytes start with a record that holds a hello of one type.
func isHello(data []byte, kind byte) bool {
	const size = 11 // up to the hello's own version
	return len(data) >= size && data[0] == abi.TLSHandshake && data[1] == 3 && data[2] <= 3 &&
		data[5] == kind && data[6] == 0 && data[9] == 3 && data[10] >= 1 && data[10] <= 3
}

// StartsHandshake reports whether bytes start with either side's hello.
func StartsHandshake(data []byte) bool {
	return isHello(data, clientHello) || isHello(data, serverHello)
}

// helloAt returns where a ClientHello starts, or the size of the data. A real socket may join it to the plain text before it.
func helloAt(data []byte) (at int) {
	for at < len(data) && !isHello(data[at:], clientHello) {
		at++
	}
	return at
}

// isListed takes one of abi.TLSRequests and abi.TLSAcceptances.
func isListed(text []byte, list string) bool {
	text = bytes.ToLower(text)
	for entry := range strings.SplitSeq(strings.TrimSuffix(list, "|"), "|") {
		if entry, isAnywhere := strings.CutPrefix(entry, "*"); bytes.HasPrefix(text, []byte(entry)) || isAnywhere && bytes.Contains(text, []byte(entry)) {
			return true
		}
	}
	return false
}
