package converse

import (
	"bytes"
	"fmt"
	"io"
	"strconv"

	"spotfuzz/internal/target/messages"
)

// maxShown is how much of one reply a transcript has. A message is always shown whole.
const maxShown = 4096

// Transcript returns an observer that prints a conversation, with every byte escaped
// as in Go: ">" marks a message to the program, and "<" what it sent.
func Transcript(out io.Writer, socket messages.Socket) func(Event) {
	return func(e Event) {
		switch e.Kind {
		case Connected:
			_, _ = fmt.Fprintln(out, "* connected on", escape([]byte(socket.Where())))
		case Closed:
			_, _ = fmt.Fprintln(out, "* the program closed the connection")
		case Sent:
			show(out, ">", e.Data)
		case Unsent:
			show(out, "* not sent:", e.Data)
		case Received:
			show(out, "<", e.Data[:min(len(e.Data), maxShown)])
			if len(e.Data) > maxShown {
				_, _ = fmt.Fprintf(out, "* and %d bytes more\n", len(e.Data)-maxShown)
			}
		}
	}
}

// show prints a text a line at a time, with the mark on the first.
func show(out io.Writer, mark string, data []byte) {
	if len(data) == 0 || !messages.IsText(data) {
		_, _ = fmt.Fprintln(out, mark, escape(data))
		return
	}
	for line := range bytes.Lines(data) {
		_, _ = fmt.Fprintln(out, mark, escape(line))
		mark = " "
	}
}

func escape(data []byte) string {
	quoted := strconv.QuoteToASCII(string(data))
	return quoted[1 : len(quoted)-1]
}
