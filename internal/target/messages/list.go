// Package messages is the input of a server or a client: a list of messages, and
// the socket that they go to.
//
// Executors take one []byte, so a list is framed inside it, in AFLNet's replayable
// form: each message follows its length, as 32 bits in little-endian order.
package messages

import (
	"bytes"
	"encoding/binary"
)

// HeaderSize is the size of the length before each message.
const HeaderSize = 4

// List is the messages of one input, in the order in which they are sent.
type List [][]byte

// Blank is the seed of a campaign that was given none: a word on a line, so that a
// program that waits for a line's end gets as far as comparing the word.
var Blank = List{[]byte("hello\r\n")}

// Parse appends the messages of input to list; they share its memory. Any bytes
// are a list, as they are to the agent: a message that is cut short is what there
// is of it, and a length that is cut short is ignored.
func Parse(list List, input []byte) List {
	for len(input) >= HeaderSize {
		body := input[HeaderSize:]
		size := min(int(binary.LittleEndian.Uint32(input)), len(body))
		list, input = append(list, body[:size:size]), body[size:]
	}
	return list
}

// Framed reports whether input is exactly what Append would write for some list.
func Framed(input []byte) bool {
	for len(input) >= HeaderSize {
		size := int(binary.LittleEndian.Uint32(input))
		if size > len(input)-HeaderSize {
			return false
		}
		input = input[HeaderSize+size:]
	}
	return len(input) == 0
}

// Append appends the framed list to dst, as far as it fits in limit bytes. The
// message that reaches the limit is cut there.
func (l List) Append(dst []byte, limit int) []byte {
	for _, message := range l {
		if limit < HeaderSize+min(len(message), 1) {
			break
		}
		size := min(len(message), limit-HeaderSize)
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(size)), message[:size]...)
		limit -= HeaderSize + size
	}
	return dst
}

// Size is the length of the framed list.
func (l List) Size() int {
	size := HeaderSize * len(l)
	for _, message := range l {
		size += len(message)
	}
	return size
}

// Bytes frames the whole list.
func (l List) Bytes() []byte { return l.Append(make([]byte, 0, l.Size()), l.Size()) }

// Flat is the messages end to end, with no lengths: the form in which code that
// knows nothing of lists can search and change them.
func (l List) Flat() []byte { return bytes.Join(l, nil) }
