package messages

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Names are stored, so these must keep their spelling.
func TestNamesAreReadAsWritten(t *testing.T) {
	for _, name := range []string{
		"", "client=2", "to=tcp:0.0.0.0:81 client=3 from=203.0.113.7 reset", "opened=udp", "backend=unix:/run/a%20b.sock listen", "idle=65", "close",
		"ticket=8f3a,after=id=,until=%0D ticket=%00%2C,start=,skip=3,size=2,back=1",
	} {
		if step, err := ParseStep(name); err != nil || step.Name() != name {
			t.Errorf("%q gives %q, %v", name, step.Name(), err)
		}
	}
	for name, want := range map[string]string{
		"client=1": "from 2 to", "idle=9999": "from 1 to", "to=80": "takes a socket", "from=224.0.0.1": "one host", "opened=unix": "tcp or udp",
		"listen": "only a backend", "shout": "no such word", "ticket=a": "is written as", "ticket=a,after=%zz": "is written as",
	} {
		if _, err := ParseStep(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", name, err, want)
		}
	}
}

func TestTicketsHoldWhileAllAroundThemChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hear := func() Span {
			token, before := rapid.StringMatching(`[0-9a-f]{6,12}`).Draw(t, "token"), rapid.StringMatching(`[g-z ]{0,20} sid=`).Draw(t, "before")
			replies := [][]byte{[]byte(before + token + "; path=/\r\n")}
			for range rapid.IntRange(0, 3).Draw(t, "later") {
				replies = append(replies, []byte("sid=none; ok\r\n"))
			}
			return Span{replies, 0, len(before), len(before) + len(token)}
		}
		first, third := hear(), hear()
		ticket, ok := LearnTicket(true, first, hear())
		step, err := ParseStep(Step{}.WithTicket(ticket).Name())
		around := []byte(rapid.StringMatching(`[G-Z ]{0,9}`).Draw(t, "around"))
		got := step.Fill(bytes.Join([][]byte{around, around}, first.Bytes()), third.Replies)
		if want := bytes.Join([][]byte{around, around}, third.Bytes()); !ok || err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%v (%v, %v) gives %q, want %q", ticket, ok, err, got, want)
		}
	})
}
