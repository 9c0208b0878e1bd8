package dialogs

import (
	"bytes"
	"slices"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

// echoes finds the tokens that a captured peer took from replies. With one sample it cannot
// tell what varies, so it goes by their looks, and by the program's having said them first.
type echoes struct {
	replies [][]byte
	speaker *messages.Link // of the last reply, while that goes on
	heard   map[string]messages.Span
	said    map[string]bool
}

// mostHeard ends the search in a long conversation.
const mostHeard = 256

func (e *echoes) hear(on messages.Link, data []byte) {
	if len(e.replies) >= mostHeard {
		return
	}
	if e.speaker == nil || *e.speaker != on {
		e.speaker, e.replies = &on, append(e.replies, nil)
	}
	last := len(e.replies) - 1
	e.replies[last] = append(e.replies[last], data[:min(len(data), abi.MaxReply-len(e.replies[last]))]...)
	if e.heard == nil {
		e.heard = map[string]messages.Span{}
	}
	for _, at := range tokens(e.replies[last]) {
		if token := string(e.replies[last][at[0]:at[1]]); !e.said[token] {
			e.heard[token] = messages.Span{Reply: last, From: at[0], To: at[1]}
		}
	}
}

// say returns a message's step with its tickets.
func (e *echoes) say(step messages.Step, data []byte) messages.Step {
	if e.speaker = nil; e.said == nil {
		e.said = map[string]bool{}
	}
	data, covered := data[:min(len(data), abi.MaxReply)], 0
	for _, at := range tokens(data) {
		token := string(data[at[0]:at[1]])
		span, isHeard := e.heard[token]
		if e.said[token] = true; !isHeard || at[0] < covered || len(e.replies) >= mostHeard {
			continue
		}
		span.Replies = e.replies
		isWord := messages.IsText(data)
		for reply := e.replies[span.Reply]; !isWord && span.To < len(reply) && at[1] < len(data) && reply[span.To] == data[at[1]]; {
			span.To, at[1] = span.To+1, at[1]+1
		}
		if t, ok := messages.LearnTicket(isWord, span); ok {
			step, covered = step.WithTicket(t), at[1]
		}
	}
	return step
}

// tokens lists the spans that look random: in text, words with a digit, without the key in "id=12" or a path before them;
// and elsewhere, any four bytes that all differ and are not all letters.
func tokens(data []byte) (spans [][2]int) {
	const shortestWord, binarySize = 6, 4
	if !messages.IsText(data) {
		for at := 0; at+binarySize <= len(data); at++ {
			window := data[at : at+binarySize]
			if len(slices.Compact(slices.Sorted(slices.Values(window)))) == binarySize && !slices.Contains(window, 0) && slices.ContainsFunc(window, func(b byte) bool { return b < ' ' || b > '~' }) {
				spans = append(spans, [2]int{at, at + binarySize})
			}
		}
		return spans
	}
	for _, word := range messages.Words(data) {
		word[0] += bytes.LastIndexAny(bytes.TrimRight(data[word[0]:word[1]], "="), "=/") + 1
		// A dot is mostly in a file's name, an address or a version.
		if token := data[word[0]:word[1]]; len(token) >= shortestWord && bytes.ContainsAny(token, "0123456789") && !bytes.Contains(token, []byte(".")) {
			spans = append(spans, word)
		}
	}
	return spans
}
