package executors_test

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// named makes a stored input of messages that are each written as "NAME>BYTES", or as their bytes alone.
func named(texts ...string) []byte {
	var in input.Input
	for _, text := range texts {
		name, data, isNamed := strings.Cut(text, ">")
		if !isNamed {
			name, data = "", text
		}
		in.Parts = append(in.Parts, input.Part{Kind: input.Message, Name: name, Data: []byte(data)})
	}
	return messages.Form.Bytes(in)
}

func desk(t *testing.T) exec.Config {
	t.Helper()
	cfg := rewritten(t, testprog.Build(t, testprog.Sample("desk", "desk.c")))
	cfg.Program.Args, cfg.Program.Socket = []string{cfg.Program.Path, "reset"}, "listen tcp:127.0.0.1:7171"
	return cfg
}

const (
	backEnd = "backend=tcp:127.0.0.1:7173"
	login   = "LOGIN secret"
	useID   = "ticket=0123456789abc,after=id=,until=%20"
)

// TestNamedMessagesAgree holds the agent and package converse to the same rules, by the status codes of the replies.
func TestNamedMessagesAgree(t *testing.T) {
	cfg, codes := desk(t), regexp.MustCompile(`(?m)^(\d\d\d|GET)\b`)
	snapshot := testrun.Start(t, "snapshot", cfg)
	for _, c := range []struct{ rule, messages, want string }{
		{"a ticket is filled in", login + "|USE 0123456789abc|" + useID + ">USE 0123456789abc", "220 230 403 200"},
		{"from the last reply that has one", login + "|client=2>" + login + "|" + useID + ">USE 0123456789abc|" + useID + ",back=1>USE 0123456789abc", "220 230 220 230 403 200"},
		{"clients are apart", login + "|client=2>LOCK|LOCK", "220 230 220 530 200"},
		{"a close is followed by a new connection", login + "|close>|LOCK", "220 230 220 530"},
		{"a back end that is not named refuses", login + "|FETCH|" + backEnd + ">late", "220 230 502"},
		{"one that listens is heard", login + "|" + backEnd + " listen>|FETCH|" + backEnd + ">hello|FETCH|" + backEnd + " close>", "220 230 GET 200 GET 200"},
		{"a later port is found", login + "|opened=tcp>early|PASV|STOR|opened=tcp close>data|PASV|opened=tcp>|STOR|opened=tcp reset>", "220 230 229 226 229 425"},
		{"a peer has any address", "from=203.0.113.7>" + login + "|from=2001:db8::7>LOCK", "220 220 230"},
		{"a reset is no close", login + "|LOCK|reset>", "220 230 200 crash"},
		{"idling ends", login + "|idle=1>|to=tcp:127.0.0.1:7172>x|to=tcp:127.0.0.1:9>x|LOCK", "220 230 200"},
	} {
		checkCodes(t, cfg, snapshot, codes, c.rule, c.messages, c.want)
	}
}

// checkCodes runs a list of messages on both kernels, and compares the codes in the replies with those wanted.
func checkCodes(t *testing.T, cfg exec.Config, snapshot *testrun.Runner, codes *regexp.Regexp, rule, messages, want string) {
	t.Helper()
	check := func(name string, result exec.Result, replies []byte) {
		got := string(bytes.Join(codes.FindAll(replies, -1), []byte(" ")))
		if result.Status != exec.Exited {
			got += " crash"
		}
		if got != want {
			t.Errorf("%s: %s: got %q, want %q", rule, name, got, want)
		}
	}
	stored := named(strings.Split(messages, "|")...)
	real := original(t, cfg, stored)
	check("real", real.Result, real.Stdout)
	response := snapshot.Ask(func(r *exec.Request) { r.Want = exec.Replies }, stored)
	check("simulated", response.Last(), repliesIn(response))
}

// A point is saved before the next message is known, so it must suit every kind.
func TestSavedPointsSuitNamedMessages(t *testing.T) {
	snapshot, rng := testrun.Start(t, "snapshot", desk(t)), rand.New(rand.NewPCG(1, 2))
	steps := []string{
		login, login, "LOGIN wrong", "LOCK", "PASV", "STOR", "FETCH", useID + ">USE 0123456789abc", "close>", "idle=310>", "idle=2>LOCK",
		"client=2>" + login, "client=2>LOCK", "client=2 close>", "opened=tcp>data", backEnd + " listen>", backEnd + ">hello", "to=tcp:127.0.0.1:7172>x",
	}
	some := func(list []string) []string {
		for range 1 + rng.IntN(4) {
			list = append(list, steps[rng.IntN(len(steps))])
		}
		return list
	}
	for range 100 {
		prefix := some(some([]string{login}))
		for range 5 {
			list := some(slices.Clone(prefix))
			tell := func(fresh bool) (uint64, string) {
				r := snapshot.Ask(func(r *exec.Request) { r.Want, r.Shared, r.Fresh = exec.Replies, len(prefix), fresh }, named(list...))
				return r.Last().Path, string(bytes.Join(r.Transcript.RepliesBefore(len(list)), nil))
			}
			path, replies := tell(false)
			if wantPath, want := tell(true); path != wantPath || replies != want {
				t.Fatalf("%q after %d messages gives path %x and %q, and in a fork %x and %q", list, len(prefix), path, replies, wantPath, want)
			}
		}
	}
}

func TestSecondClientLeavesOthersTheirStartPoint(t *testing.T) {
	cfg := desk(t)
	cfg.Program.Args[1] = "fork"
	for _, vary := range [][]string{nil, {"threads"}} {
		cfg.Program.Vary = vary
		snapshot := testrun.Start(t, "snapshot", cfg)
		stored := named(login, "client=2>"+login)
		response := snapshot.Ask(func(r *exec.Request) { r.Want = exec.Replies }, stored)
		if replies := bytes.Join(response.Transcript.RepliesBefore(len(stored)), nil); bytes.Count(replies, []byte("230 ")) != 2 {
			t.Errorf("--vary %v: two logins got %q", vary, replies)
		}
		if !snapshot.Info().LeavesParent {
			t.Errorf("--vary %v: runs of one client no longer start in the child", vary)
		}
	}
}
