package converse

import (
	"bytes"
	"fmt"
	"io"
	"strconv"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// maxShown is how much of one reply a transcript has. A message is always shown whole.
const maxShown = 4096

// Transcript returns an observer that prints a conversation, with every byte escaped as in Go: ">" marks
// a message to the program, and "<" what it sent. Any connection but the main one is named in brackets.
func Transcript(out io.Writer, socket messages.Socket) func(Event) {
	return func(e Event) {
		on, where := "", " on "+escape([]byte(socket.Where()))
		if e.Link.Role != abi.RoleMain {
			on, where = " ["+e.Link.String()+"]", ""
		}
		say := func(text string) { _, _ = fmt.Fprintln(out, "*"+on, text) }
		switch e.Kind {
		case Connected:
			say("connected" + where)
		case Listening:
			say("listening")
		case Closed:
			say("the program closed the connection")
		case HungUp:
			say("closed")
		case Reset:
			say("reset")
		case Idling:
			say(fmt.Sprint("idle for ", e.Pause))
		case Secured:
			say(string(e.Data))
		case NotSecured:
			say(e.Err.Error())
		case Sent:
			show(out, ">"+on, e.Data)
		case Unsent:
			show(out, "*"+on+" not sent:", e.Data)
		case Received:
			show(out, "<"+on, e.Data[:min(len(e.Data), maxShown)])
			if len(e.Data) > maxShown {
				say(fmt.Sprintf("and %d bytes more", len(e.Data)-maxShown))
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
