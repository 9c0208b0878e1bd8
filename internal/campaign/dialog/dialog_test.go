package dialog

import (
	"bytes"
	"testing"

	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// nonceServer answers its first message with a binary nonce, and takes another path for a later message that has it.
func nonceServer(nonces ...string) Runner {
	return func(in input.Input, elsewhere bool) (ran Run, _ error) {
		nonce := nonces[0]
		if elsewhere {
			nonce = nonces[1]
		}
		for i, part := range in.Parts {
			reply := "\x81\x00" + nonce + "\x07"
			if i > 0 {
				reply = "\xff\x00error"
			}
			if bytes.Contains(messages.StepOf(part).Fill(part.Data, ran.RepliesBefore(i)), []byte("\x02\x09"+nonce)) {
				ran.Path, reply = ran.Path+1, "\x82\x00fine!"
			}
			ran.Transcript = append(ran.Transcript, messages.Event{Kind: abi.EventReply, After: i, Data: []byte(reply)})
		}
		return ran, nil
	}
}

func TestBinaryValuesAreBoundAndRefreshed(t *testing.T) {
	// The two worlds have the last byte in common.
	run, real := nonceServer("\xa1\xb2\xc3\xd4", "\x11\x22\x33\xd4"), nonceServer("\x55\x66\x77\x88")
	accepts := func(in input.Input) bool {
		ran, _ := real(in, false)
		return ran.Path == 2
	}
	with := func(nonce string) Pair {
		pair, _ := RunTwice(messages.Form.Of([]byte("\x01"), []byte("\x02\x09"+nonce+"\x00"), []byte("\x00\x02\x09"+nonce)), run)
		return pair
	}
	if bound, _ := with("\xa1\xb2\xc3\xd4").Bind(run); !accepts(bound.Input) {
		t.Errorf("a live value is bound as %q", bound.Input)
	}
	stale := with("\x90\x91\x92\x93")
	if bound, _ := stale.Bind(run); !bound.Input.Equal(stale.Input) {
		t.Errorf("a stale value is bound as %q", bound.Input)
	}
	for _, trial := range stale.Refresh(0, 64) {
		if accepts(trial) {
			return
		}
	}
	t.Error("no trial replaces the stale value in both messages")
}

func TestProgressOnAnotherSocket(t *testing.T) {
	transcript := messages.Transcript{{Kind: abi.EventRead}, {Kind: abi.EventReply, Link: 1, Data: []byte("500 no\r\n")}}
	for link, refused := range map[messages.Link]int{{}: 0, {Role: abi.RoleDials, Client: 2}: 1} {
		in := input.Input{Parts: []input.Part{messages.Step{Link: link}.Part([]byte("a"))}}
		if got := ProgressOf(in, transcript).Refused; got != refused {
			t.Errorf("on %v, message %d is refused, want %d", link, got, refused)
		}
	}
}

func TestProgress(t *testing.T) {
	in := messages.Form.Of([]byte("a"), []byte("b"), []byte("c"))
	for want, replies := range map[string][]string{
		"2 of 3 messages read, then `530 Login \\x1b[2J`":                   {"331 go on\r\n", "530 Login \x1b[2J\r\n"},
		"3 of 3 messages read, then `+OK bye`; message 2 got `-ERR denied`": {"+OK\r\n", "-ERR denied\r\n", "+OK bye\r\n"},
		"3 of 3 messages read, then `HTTP/1.1 200 OK`":                      {"1", "2", "HTTP/1.1 200 OK\r\n\r\n404 failed"},
		"0 of 3 messages read, with no reply":                               nil,
	} {
		var transcript messages.Transcript
		for i, reply := range replies {
			transcript = append(transcript, messages.Event{Kind: abi.EventRead, After: i}, messages.Event{Kind: abi.EventReply, After: i, Data: []byte(reply)})
		}
		if got := ProgressOf(in, transcript).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
