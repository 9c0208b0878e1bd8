package dialog

import (
	"fmt"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/messages"
)

func TestFindDelay(t *testing.T) {
	// A server gives its reply to one message, and takes so many edges. With none it has exited.
	type server func(age time.Duration) (reply string, edges int)
	phases := func(ready, end time.Duration, before, after string, edges int) server {
		return func(age time.Duration) (string, int) {
			switch {
			case age < ready:
				return before, 10
			case age < end:
				return after, edges
			}
			return "", 0
		}
	}
	for name, c := range map[string]struct {
		server
		want time.Duration
	}{
		"ready at once":     {phases(0, time.Hour, "", "200 ok\n", 20), 0},
		"a status":          {phases(2500*time.Millisecond, time.Hour, "HTTP/1.1 503 Wait\r\n", "HTTP/1.1 200 OK\r\n", 9), 3 * time.Second},
		"unknown words":     {phases(time.Second, time.Hour, "BUSY\n", "FINE\n", 20), time.Second},
		"binary":            {phases(time.Second, time.Hour, "E\x00\x00\x00\x01", "R\x00\x00\x00\x01", 20), time.Second},
		"exits when idle":   {phases(time.Second, 10*time.Second, "503 wait\n", "200 ok\n", 20), time.Second},
		"worse later":       {phases(time.Second, time.Hour, "200 ok\n", "503 expired\n", 20), 0},
		"only a stale date": {phases(time.Second, time.Hour, "200 at 12:00:00\n", "200 at 12:00:01\n", 20), 0},
		"ever new words": {func(age time.Duration) (string, int) {
			return fmt.Sprintf("key %c\n", 'A'+age/time.Second), 10 + int(age/time.Second)
		}, 0},
	} {
		got := FindDelay(0, func(delay time.Duration) (r Reception) {
			if reply, edges := c.server(delay); edges > 0 {
				said := messages.Transcript{{Kind: abi.EventRead}, {Kind: abi.EventReply, Data: []byte(reply)}}
				r.Add(messages.Form.Of([]byte("hello\n")), Run{Result: exec.Result{Hits: make([]exec.Hit, edges)}, Transcript: said})
			}
			return r
		})
		if got != c.want {
			t.Errorf("%s: the delay is %v, want %v", name, got, c.want)
		}
	}
}
