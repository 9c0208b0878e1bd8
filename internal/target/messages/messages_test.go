package messages

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func TestCut(t *testing.T) {
	for _, c := range []struct {
		split      Split
		file, want string
	}{
		{Auto, "\ufeffa\r\n\r\nb", `["a\r\n" "\r\n" "b"]`},
		{Auto, "a\n\x00\n", `["a\n\x00\n"]`},
		{ByLine, "a\n\x00\n", `["a\n" "\x00\n"]`},
		{ByBlankLine, "\na\r\nb\r\n\r\nc\n\nd", `["\na\r\nb\r\n\r\n" "c\n\n" "d"]`},
		{Whole, "a\nb\n", `["a\nb\n"]`},
		{Auto, "", `[]`},
	} {
		if got := fmt.Sprintf("%q", c.split.Cut([]byte(c.file))); got != c.want {
			t.Errorf("%q by %q gives %s, want %s", c.file, c.split, got, c.want)
		}
	}
}

func TestPortChoosesSockets(t *testing.T) {
	var sockets []Socket
	for _, text := range []string{"listen udp:0.0.0.0:53", "listen tcp:[::]:53", "connect tcp:10.0.0.1:80", "listen unixgram:run/a:b.sock", "listen unix:@bus"} {
		s, err := ParseSocket(text)
		if err != nil {
			t.Fatal(err)
		}
		sockets = append(sockets, s)
	}
	for text, want := range map[string][]int{
		"": {0, 1, 2, 3, 4}, "53": {0, 1}, "tcp:53": {1}, "127.0.0.1:53": {0}, "tcp:[::1]:53": {1}, "localhost:80": {2},
		"udp:80": nil, "unix:a:b.sock": {3}, "/srv/run/a:b.sock": {3}, "unix:b.sock": nil, "@bus": {4},
	} {
		port, err := ParsePort(text)
		var got []int
		for i, s := range sockets {
			if port.Matches(s) {
				got = append(got, i)
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("--port %q matches %v (%v), want %v", text, got, err, want)
		}
	}
	for _, text := range strings.Fields("0 65536 http tcp: unix: sctp:80 -1") {
		if _, err := ParsePort(text); err == nil {
			t.Errorf("--port %q is accepted", text)
		}
	}
	for _, text := range []string{"", "listen", "listen tcp:80", "bind unix:a", "listen tcp:invalid AddrPort"} {
		if _, err := ParseSocket(text); err == nil {
			t.Errorf("the socket %q is accepted", text)
		}
	}
}

func TestAnyNameOfASocketSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Socket{Type: syscall.SOCK_STREAM, Path: "@" + string(rapid.SliceOfN(rapid.Byte(), 0, 107).Draw(t, "name"))}
		var stored string
		encoded, _ := json.Marshal(want.String())
		_ = json.Unmarshal(encoded, &stored)
		for _, text := range []string{stored, "listen unix:" + want.Path} {
			if got, err := ParseSocket(text); err != nil || got != want {
				t.Fatalf("%q gives %q, %v", text, got.Path, err)
			}
		}
		if port, err := ParsePort(want.Where()); err != nil || !port.Matches(want) {
			t.Fatalf("--port %s does not name it: %v", want.Where(), err)
		}
	})
}
