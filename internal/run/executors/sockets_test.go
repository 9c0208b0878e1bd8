package executors_test

import (
	"bytes"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/messages"
)

// original runs a program on the real kernel, in a network of its own.
func original(t *testing.T, cfg exec.Config, input []byte) launch.Outcome {
	t.Helper()
	l, err := launch.New(cfg.Program)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if err := l.CheckNetwork(); err != nil {
		t.Fatal(err)
	}
	out, err := l.Run(launch.Options{}, l.Delivery.Parse(input), cfg.Timeout)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestSocketCallsAgreeWithTheRealKernel(t *testing.T) {
	cfg := rewritten(t, build(t, "sockets.c"))
	want := original(t, cfg, nil)
	lines := strings.Split(string(want.Stdout), "\n")
	if want.Status != exec.Exited || want.ExitCode != 0 || len(lines) < 100 || len(lines) > 255 {
		t.Fatalf("the real kernel gives %+v:\n%s", want.Result, want.Stdout)
	}
	for _, name := range simulated {
		got := testrun.Start(t, name, cfg).One(want.Stdout)
		if got.Status != exec.Exited {
			t.Errorf("%s: %+v", name, got)
		} else if got.ExitCode != 0 {
			t.Errorf("%s: call %d differs from the real kernel's: %s", name, got.ExitCode, lines[got.ExitCode-1])
		}
	}
}

// TestConversationsAgree holds the agent and package converse to the same rules.
// The program's exit code has a digit for each of its reads: how many bytes it got, plus 1.
func TestConversationsAgree(t *testing.T) {
	cfg := rewritten(t, build(t, "reads.c", "-pthread"))
	cfg.Program.Socket = "listen tcp:127.0.0.1:80"
	simulated := map[string]*testrun.Runner{"fork": testrun.Start(t, "fork", cfg), "snapshot": testrun.Start(t, "snapshot", cfg)}
	for _, c := range []struct {
		rule, messages string
		want           int
	}{
		{"a read never returns two messages, and EOF follows the last", "a|b", 221},
		{"an empty message is passed over", "|ab", 31},
		{"what a short read leaves comes next", "abx", 321 % 256},
		{"a closed connection is opened again", "c|a", 221},
		{"a message waits for a sleeper", "s|a", 221},
		{"and for a long time-out", "p|a", 221},
		{"and for one that counts its ticks", "k|a", 221},
		{"a short timer fires before the end", "t", 7},
		{"the run ends when every thread waits", "w|a|a", 0},
	} {
		var list [][]byte
		for message := range strings.SplitSeq(c.messages, "|") {
			list = append(list, []byte(message))
		}
		results := map[string]exec.Result{"real": original(t, cfg, conversation(list...)).Result}
		for name, e := range simulated {
			results[name] = e.One(conversation(list...))
		}
		for name, got := range results {
			if got.Status != exec.Exited || got.ExitCode != c.want {
				t.Errorf("%s: %s: got status %d and exit code %d, want %d", c.rule, name, got.Status, got.ExitCode, c.want)
			}
		}
	}

	// The original would really take this long.
	for message, want := range map[string]int{"l": 221, "z": 0} {
		if got := simulated["snapshot"].One(conversation([]byte(message), []byte("a"))); got.Status != exec.Exited || got.ExitCode != want {
			t.Errorf("after %q: got %+v, want exit code %d", message, got, want)
		}
	}

	// These take the same edges, and differ only in what they make the program say.
	snapshot := simulated["snapshot"]
	path := func(message string) uint64 {
		return snapshot.One(conversation([]byte(message))).Path
	}
	if path("e0") == path("e1") || path("e0") != path("f0") {
		t.Error("a reply's status is no feedback, or the rest of it is")
	}
	response := snapshot.Ask(func(r *exec.Request) { r.Want = exec.Replies }, conversation([]byte("e7")))
	if got := string(bytes.Join(response.Transcript.RepliesBefore(1), nil)); !strings.HasSuffix(got, "207 e\n") {
		t.Errorf("the replies are %q", got)
	}
}

// conversation returns the stored form of a list of messages.
func conversation(list ...[]byte) []byte { return messages.Form.Bytes(messages.Form.Of(list...)) }
