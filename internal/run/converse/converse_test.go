package converse_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/run/converse"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/messages"
)

// hold gives messages to echo.c, in a network namespace of its own, and lists the events.
func hold(t *testing.T, path, role, network string, texts []string) (events []string) {
	t.Helper()
	l, err := launch.New(exec.Program{Path: path, Args: []string{path, role, network}, Dir: t.TempDir(), Socket: role + " " + network + ":127.0.0.1:7007"})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	var list [][]byte
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	marks := map[converse.Kind]string{converse.Connected: "open", converse.Sent: ">", converse.Received: "<", converse.Closed: "closed", converse.Unsent: "unsent:"}
	listen := func(e converse.Event) { events = append(events, marks[e.Kind]+string(e.Data)) }
	if err := l.SetInput(messages.Form.Of(list...)); err != nil {
		t.Fatal(err)
	}
	p, err := l.Start(launch.Options{Private: true, Timeout: time.Minute, Listen: listen})
	if err != nil {
		t.Fatal(err)
	}
	if result, err := p.JudgeTalk(exec.Program{}, p.Wait()); err != nil || result.Status != exec.Exited || result.ExitCode != 0 {
		t.Fatalf("%q: %+v, %v", texts, result, err)
	}
	return events
}

func TestRulesOfAConversation(t *testing.T) {
	path := testprog.Build(t, "testdata/echo.c")
	for _, c := range []struct{ rule, role, network, texts, want string }{
		{"EOF follows the last message", "listen", "tcp", "a,b", "open >a <a >b <b closed"},
		{"a closed connection is opened again", "listen", "tcp", "q,a", "open >q closed open >a <a closed"},
		{"a stream has no empty message", "listen", "tcp", "a,,b", "open >a <a >b <b closed"},
		{"what is left over is told", "listen", "tcp", "x,a", "open >x closed unsent:a"},
		{"a datagram may be empty", "listen", "udp", "a,,b", "open >a <a > >b <b"},
		{"a client finds its server", "connect", "tcp", "a,b", "open >a <a >b <b closed"},
	} {
		if got := strings.Join(hold(t, path, c.role, c.network, strings.Split(c.texts, ",")), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.rule, got, c.want)
		}
	}
}

// A message that starts with s gets no reply, and would swallow one that was sent too soon after it.
func TestEachMessageIsReadAlone(t *testing.T) {
	path, rng := testprog.Build(t, "testdata/echo.c"), rand.New(rand.NewPCG(1, 2))
	var texts []string
	want := []string{"open"}
	for range 40 {
		text := strings.Repeat(string("abss"[rng.IntN(4)]), 1+rng.IntN(30))
		if texts, want = append(texts, text), append(want, ">"+text); text[0] != 's' {
			want = append(want, "<"+text)
		}
	}
	if got := hold(t, path, "listen", "tcp", texts); !slices.Equal(got, append(want, "closed")) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// A message that starts with w is answered after a second.
func TestAHastyConversationDoesNotWaitWithoutEnd(t *testing.T) {
	got := hold(t, testprog.Build(t, "testdata/echo.c"), "listen", "tcp", slices.Repeat([]string{"w"}, 12))
	if !slices.Contains(got, "<w") || got[len(got)-1] != "unsent:w" {
		t.Errorf("got %q", got)
	}
}

func TestTranscriptHasNoControlCharacters(t *testing.T) {
	var out bytes.Buffer
	show := converse.Transcript(&out, messages.Socket{Path: "/\x1b[2J"})
	show(converse.Event{Kind: converse.Connected})
	for b := range 256 {
		for _, kind := range []converse.Kind{converse.Sent, converse.Received, converse.Unsent} {
			show(converse.Event{Kind: kind, Data: []byte{'a', byte(b), 'z'}})
		}
	}
	if bytes.ContainsFunc(out.Bytes(), func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) || !strings.Contains(out.String(), `< a\x1bz`) {
		t.Errorf("%q", &out)
	}
}
