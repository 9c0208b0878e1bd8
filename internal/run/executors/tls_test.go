package executors_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/dev/testprog"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
)

// vault returns a function that gives the sample its arguments.
func vault(t *testing.T) func(args string) exec.Config {
	t.Helper()
	base := rewritten(t, testprog.Build(t, testprog.Sample("vault", "vault.c"), "-lssl", "-lcrypto"))
	base.Program.Dir = t.TempDir()
	pem, err := tlspeer.Settings{}.PEM()
	if err == nil {
		err = os.WriteFile(filepath.Join(base.Program.Dir, "vault.pem"), pem, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	return func(args string) exec.Config {
		cfg, words := base, strings.Fields(args)
		p := &cfg.Program
		p.Args, p.Socket, p.TLS = append([]string{p.Path}, words...), "listen tcp:127.0.0.1:7443", exec.TLSExplicit
		if slices.Contains([]string{"server", "echo", "client"}, words[0]) {
			p.TLS = exec.TLSImplicit
		}
		if words[0] == "client" || words[0] == "upgrading" {
			p.Socket = "connect tcp:127.0.0.1:7443"
		}
		return cfg
	}
}

func TestTLS(t *testing.T) {
	with := vault(t)
	t.Run("rules", func(t *testing.T) { testRulesOfTLS(t, with) })
	t.Run("ciphers", func(t *testing.T) { testCiphers(t, with) })
	t.Run("points", func(t *testing.T) { testPointsHoldSessions(t, with) })
	t.Run("cuts", func(t *testing.T) { testCutRuns(t, with) })
}

func repliesIn(r exec.Response) []byte { return bytes.Join(r.Transcript.RepliesBefore(1<<20), nil) }

// testRulesOfTLS holds the agent and package converse to the same rules, by the status codes of the replies.
func testRulesOfTLS(t *testing.T, with func(string) exec.Config) {
	const backEnd, port, open = "backend=tcp:127.0.0.1:7445", "to=tcp:127.0.0.1:7444", "ticket=0123456789abcdef,after=id=,until=%20>OPEN 0123456789abcdef"
	codes := regexp.MustCompile(`(?m)^(\d\d\d|GET|STARTTLS)\b`)
	for _, c := range []struct{ rule, args, messages, want string }{
		{"a ticket comes from an opened reply", "server", "LOGIN|" + open + " master", "220 230 crash"},
		{"each new connection has a handshake", "server 1.2", "QUIT|LOGIN|client=2>LOGIN|close>|NOTE a|reset>|LOGIN", "220 220 230 220 230 220 250 220 230"},
		{"STARTTLS lasts for a connection", "starttls", "LOGIN|STARTTLS|LOGIN|QUIT|LOGIN|client=2>STARTTLS|client=2>LOGIN", "220 530 220 230 220 530 220 220 230"},
		{"a refused STARTTLS changes nothing", "custom", "STARTTLS|LOGIN|SECURE|tls>|LOGIN|tls>LOGIN", "220 530 530 230 230"},
		{"a failed handshake is tried on one more connection", "custom", "LOGIN|tls>LOGIN|LOGIN", "220 530 220"},
		{"the first message may need one", "ports", port + " tls>|" + port + ">LOGIN", "220 220 230"},
		{"ports differ", "ports", "LOGIN|" + port + " tls>LOGIN|" + port + ">NOTE a|LOGIN", "220 530 220 230 250 530"},
		{"a back end is answered", "backend", backEnd + " listen>|FETCH|" + backEnd + " close>hello|FETCH|" + backEnd + ">HTTP/1.1 418 Teapot", "220 GET 250 GET crash"},
		{"so is a client", "client", "hello|HTTP/1.1 418 Teapot", "GET crash"},
		{"and one that asks first", "upgrading 1.2", "220 go on|HTTP/1.1 418 Teapot", "STARTTLS GET crash"},
	} {
		cfg := with(c.args)
		checkCodes(t, cfg, testrun.Start(t, "snapshot", cfg), codes, c.rule, c.messages, c.want)
	}
}

// testCiphers has OpenSSL echo messages of many sizes, with each way of protecting a record, and as the client too.
func testCiphers(t *testing.T, with func(string) exec.Config) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, suite := range []string{
		"1.3 TLS_AES_128_GCM_SHA256", "1.3 TLS_AES_256_GCM_SHA384", "1.3 TLS_CHACHA20_POLY1305_SHA256", "1.2 ECDHE-RSA-AES128-GCM-SHA256",
		"1.2 AES256-GCM-SHA384", "1.2 ECDHE-RSA-CHACHA20-POLY1305", "1.2 AES128-SHA256", "1.1 ECDHE-RSA-AES256-SHA", "1.0 AES128-SHA",
	} {
		texts, want := []string{}, "220 vault\r\n"
		for _, most := range []int{1, 20, 40, 300, abi.MaxReply - 1} {
			texts = append(texts, strings.Repeat("\x00a", most)[:1+rng.IntN(most)])
			want += texts[len(texts)-1]
		}
		// A long message is two records, and the second makes the server hang up.
		texts, want = append(texts, strings.Repeat("x", abi.TLSMaxContent)+"QUIT", "end"), want+strings.Repeat("x", abi.MaxReply)+"220 vault\r\nend"
		ask := func(args string, texts ...string) exec.Response {
			snapshot := testrun.Start(t, "snapshot", with(args+" "+suite))
			response := snapshot.Ask(func(r *exec.Request) { r.Want = exec.Replies }, named(texts...))
			if info := snapshot.Info(); info.Fallbacks > 0 {
				t.Errorf("%s: %s", suite, info.Note)
			}
			return response
		}
		if got := repliesIn(ask("echo", texts...)); string(got) != want {
			t.Errorf("%s: the server said %.100q, of %d bytes; want %d", suite, got, len(got), len(want))
		}
		if r := ask("client", "a", "HTTP/1.1 418 Teapot"); r.Last().Status != exec.Crashed || !bytes.HasPrefix(repliesIn(r), []byte("GET / ")) {
			t.Errorf("%s: the client said %q, and ended as %+v", suite, repliesIn(r), r.Last().Status)
		}
	}
}

var vaultSteps = []string{"STARTTLS", "STARTTLS", "LOGIN", "NOTE a", "QUIT", "close>", "tls>", "client=2>STARTTLS", "client=2>LOGIN", "client=2 tls>"}

func someSteps(rng *rand.Rand, list []string) []string {
	for range 1 + rng.IntN(4) {
		list = append(list, vaultSteps[rng.IntN(len(vaultSteps))])
	}
	return list
}

func testPointsHoldSessions(t *testing.T, with func(string) exec.Config) {
	snapshot, rng := testrun.Start(t, "snapshot", with("starttls")), rand.New(rand.NewPCG(1, 2))
	for range 15 {
		prefix := someSteps(rng, []string{"STARTTLS"})
		for range 3 {
			list := someSteps(rng, slices.Clone(prefix))
			tell := func(fresh bool) (uint64, string) {
				r := snapshot.Ask(func(r *exec.Request) { r.Want, r.Shared, r.Fresh = exec.Replies, len(prefix), fresh }, named(list...))
				return r.Last().Path, string(repliesIn(r))
			}
			path, replies := tell(false)
			if wantPath, want := tell(true); path != wantPath || replies != want {
				t.Fatalf("%q after %d messages gives path %x and %q, and in a fork %x and %q", list, len(prefix), path, replies, wantPath, want)
			}
		}
	}
}

// A run that is cut must be that of the shorter input, since a campaign keeps that one.
func testCutRuns(t *testing.T, with func(string) exec.Config) {
	for _, shape := range []string{"server", "starttls"} {
		snapshot, rng, cuts := testrun.Start(t, "snapshot", with(shape)), rand.New(rand.NewPCG(1, 2)), 0
		for range 40 {
			list := slices.Concat(someSteps(rng, nil), slices.Repeat([]string{"QUIT", "STARTTLS", "LOGIN"}, 4))
			cut := snapshot.Ask(func(r *exec.Request) { r.Want, r.CutAt = exec.Replies, 1+rng.IntN(4) }, named(list...))
			result, replies := cut.Last(), string(repliesIn(cut))
			if result.Messages == 0 { // a client has held the server up
				continue
			}
			short := snapshot.Ask(func(r *exec.Request) { r.Want = exec.Replies }, named(list[:result.Messages]...))
			if cuts++; short.Last().Path != result.Path || string(repliesIn(short)) != replies {
				t.Fatalf("%s: %q cut after %d gives %q, and the shorter input %q", shape, list, result.Messages, replies, repliesIn(short))
			}
		}
		if cuts < 20 {
			t.Errorf("%s: %d of 40 runs were cut", shape, cuts)
		}
	}
}
