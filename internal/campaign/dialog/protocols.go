package dialog

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// First messages, for a connection of which no seed tells. Mutation and the solver go on from them.
const (
	greeting    = "hello there\r\n"
	httpRequest = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
	httpHeaders = "Content-Type: text/plain\r\nCache-Control: max-age=60\r\nSet-Cookie: a=b\r\n"
)

// answersTo returns what a back end might say to a request, the likeliest first. The request is empty if the program waits for a greeting.
func answersTo(request []byte) (answers [][]byte) {
	const fastCGIHeader, dnsHeader = 8, 12
	line, _, _ := bytes.Cut(request, []byte("\n"))
	switch {
	case bytes.Contains(line, []byte(" HTTP/1.")):
		return [][]byte{
			[]byte("HTTP/1.1 200 OK\r\n" + httpHeaders + "Content-Length: 5\r\n\r\nhello"),
			[]byte("HTTP/1.1 302 Found\r\nLocation: /a\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n"),
		}
	case len(request) > fastCGIHeader && bytes.HasPrefix(request, []byte{1, 1}): // version 1, and a request's beginning
		const stdout, end = 6, 3
		record := func(kind byte, body string) []byte {
			return append(binary.BigEndian.AppendUint16([]byte{1, kind, request[2], request[3]}, uint16(len(body))), "\x00\x00"+body...)
		}
		return [][]byte{slices.Concat(record(stdout, httpHeaders+"\r\nhello"), record(stdout, ""), record(end, string(make([]byte, 8))))}
	case bytes.Contains(request, []byte("REQUEST_METHOD")): // SCGI and uwsgi
		answers = append(answers, []byte("Status: 200 OK\r\n"+httpHeaders+"\r\nhello"))
	case len(request) > dnsHeader && request[2]&0x80 == 0 && bytes.HasPrefix(request[4:], []byte{0, 1, 0, 0, 0, 0}): // one question
		const typeAndClass = 4
		end := min(dnsHeader+bytes.IndexByte(request[dnsHeader:], 0)+1+typeAndClass, len(request))
		const address = "\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x7f\x00\x00\x01" // of the question's name, for a minute
		answers = append(answers, slices.Concat(request[:2], []byte("\x81\x80\x00\x01\x00\x01\x00\x00\x00\x00"), request[dnsHeader:end], []byte(address)))
	}
	if answers = append(answers, []byte("200 OK hello\r\n"), []byte("+OK\r\n")); len(request) > 0 {
		answers = append(answers, request) // a binary reply mostly has its request's header
	}
	return answers
}
