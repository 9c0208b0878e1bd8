package dialog

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// Progress is how far a conversation got.
type Progress struct {
	// Read counts the messages that the program read before it first closed the main connection, and Later those after.
	Read, Later, Total int
	// Last is the last reply by then.
	Last []byte
	// Refused is the number, from 1, of the first message whose reply reads as an error, or 0. Refusal is that line.
	Refused int
	Refusal []byte
	// Wants says what the program turned to after the last message that it read, if anything.
	Wants string
	// Failure says why a TLS handshake has failed, if one has.
	Failure string
}

// refusal matches the status codes and the words with which common protocols say no.
var refusal = regexp.MustCompile(`(?im)^(([A-Z]+/[\d.]+ )?[45]\d\d\b|-(err|noauth|wrongpass|denied)|(\S+ )?(no|bad) |(\w+_)?err(or)?\b).*|^.{0,40}\b(denied|incorrect|invalid|unauthorized|failed)\b.{0,40}$`)

// ProgressOf reads the transcript of a run of in.
func ProgressOf(in input.Input, t messages.Transcript) (p Progress) {
	list := scriptOf(in).list
	numbers := make([]int, len(list)) // of the messages that have bytes
	for i, part := range list {
		if len(part.Data) > 0 {
			p.Total++
		}
		numbers[i] = p.Total
	}
	// A conversation that has been moved to another of the program's sockets has its replies there.
	link, closed := 0, false
	if first := slices.IndexFunc(t, func(e messages.Event) bool { return e.Kind == abi.EventReply && e.After >= 0 }); first >= 0 && isMoved(list) {
		link = t[first].Link
	}
	for _, e := range t {
		switch {
		case e.Kind == abi.EventRead && closed:
			p.Later++
		case closed || e.After >= len(list):
		case e.Kind == abi.EventRead:
			p.Read, p.Wants = p.Read+1, ""
		case e.Kind == abi.EventNotSecured:
			p.Failure = string(e.Data)
		case e.Kind == abi.EventClosed:
			closed = true
		case e.Kind == abi.EventOpens:
			p.Wants = "the program waits on a port that it has opened"
		case e.Kind == abi.EventTries && isWorthwhile(e):
			p.Wants = "the program tries to reach " + e.Socket.Where()
		case e.Kind == abi.EventReply && e.Link == link:
			p.Last = e.Data
			// Later lines are mostly headers or content.
			if line := firstLine(e.Data); p.Refused == 0 && e.After >= 0 && refusal.Match(line) {
				p.Refused, p.Refusal = numbers[e.After], line
			}
		}
	}
	return p
}

// isMoved reports whether no message is for the main connection.
func isMoved(list []input.Part) bool {
	return !slices.ContainsFunc(list, func(p input.Part) bool { return messages.StepOf(p).Link == messages.Link{} })
}

func firstLine(reply []byte) []byte {
	if line, _, _ := bytes.Cut(bytes.TrimLeft(reply, "\r\n"), []byte("\n")); len(line) > 0 && messages.IsText(line) {
		return bytes.TrimSpace(line)
	}
	return reply
}

// IsWhole reports whether every message was read, and none refused.
func (p Progress) IsWhole() bool {
	return p.Read+p.Later >= p.Total && p.Refused == 0 && p.Failure == ""
}

// Passes reports whether p gets further than other before its first refusal.
func (p Progress) Passes(other Progress) bool { return p.accepted() > other.accepted() }

func (p Progress) accepted() int {
	if p.Refused > 0 {
		return p.Refused - 1
	}
	return p.Read + p.Later
}

func (p Progress) String() string {
	text := fmt.Sprintf("%d of %d messages read", min(p.Read, p.Total), p.Total)
	if p.Last == nil {
		text += ", with no reply"
	} else {
		text += ", then " + quoted(firstLine(p.Last))
	}
	if p.Refused > 0 && (p.Refused != p.Read || !bytes.Equal(p.Refusal, firstLine(p.Last))) {
		text += fmt.Sprintf("; message %d got %s", p.Refused, quoted(p.Refusal))
	}
	if p.Failure != "" {
		text += "; " + p.Failure
	} else if p.Later > 0 {
		text += fmt.Sprintf("; the program closed the connection, and read %d more on new ones", p.Later)
	} else if p.Wants != "" && p.Read < p.Total {
		text += "; " + p.Wants + ", which the campaign will answer"
	}
	return text
}

// quoted escapes as in Go, and cuts what would not fit on a line.
func quoted(reply []byte) string {
	const longest = 60
	text := strconv.QuoteToASCII(string(reply[:min(len(reply), longest)]))
	if text = text[1 : len(text)-1]; len(text) > longest || len(reply) > longest {
		text = text[:min(len(text), longest)] + "..."
	}
	return "`" + text + "`"
}

// Advance replaces stale values for as long as that gets an input further. It returns the input and its progress.
func Advance(in input.Input, run Runner) (input.Input, Progress, error) {
	const mostTrials = 64 // for each value, while the user waits
	ran, err := run(in, false)
	best := ProgressOf(in, ran.Transcript)
	for goesOn := true; goesOn && err == nil && !best.IsWhole(); {
		var pair Pair
		pair, err = RunTwice(in, run)
		goesOn = false
		for _, trial := range pair.Refresh(0, mostTrials) {
			if ran, err = run(trial, false); err != nil {
				break
			}
			if p := ProgressOf(trial, ran.Transcript); p.Passes(best) && sameRefusalElsewhere(trial, best, run) {
				in, best, goesOn = trial, p, true
				break
			}
		}
	}
	return in, best, err
}

// sameRefusalElsewhere tells a live value from any word of its shape: as a literal, it is stale in the second world.
func sameRefusalElsewhere(trial input.Input, before Progress, run Runner) bool {
	s := scriptOf(trial)
	for i := range s.list {
		step := s.step(i)
		step.Tickets = nil
		s = s.replace(i, step.Part(s.list[i].Data))
	}
	ran, err := run(s.input(), true)
	return err == nil && !ProgressOf(trial, ran.Transcript).Passes(before)
}
