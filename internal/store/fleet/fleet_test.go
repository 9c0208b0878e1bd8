package fleet

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"spotfuzz/internal/dev/tests3"
	"spotfuzz/internal/store/workspace"
)

// scripted is a campaign whose finds the test chooses.
type scripted struct {
	*Syncer
	t           *testing.T
	queue, said []string
	bugs        map[string]workspace.Entry
}

func (s *scripted) Progress() Progress {
	return Progress{Program: "parser", Corpus: len(s.queue), Execs: 100, ExecsPerSec: 10}
}
func (s *scripted) Queued(n int) []string            { return s.queue[n:] }
func (s *scripted) Bugs() map[string]workspace.Entry { return s.bugs }

func (s *scripted) save(data string) string {
	path := filepath.Join(s.instance.Dir, hashOf([]byte(data)))
	must(s.t, os.WriteFile(path, []byte(data), 0o644))
	return path
}

func (s *scripted) find(inputs ...string) {
	for _, input := range inputs {
		s.queue = append(s.queue, s.save(input))
	}
}

// exchange runs a round, and returns all that it brings in.
func (s *scripted) exchange() (got []string) {
	s.t.Helper()
	must(s.t, s.round(s.t.Context(), true))
	for imports := s.Poll(); len(imports) > 0; imports = s.Poll() {
		for _, in := range imports {
			got = append(got, string(in))
		}
	}
	slices.Sort(got)
	return got
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// link stands between the members and the server, to count requests and to drop them.
type link struct {
	env      []string
	requests atomic.Int64
	// cut is the part of a request, as "PUT /path", that makes it fail.
	cut atomic.Value
	// answer, if set, may answer a request in the server's place.
	answer atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newLink(t *testing.T, server *tests3.Server) *link {
	l := new(link)
	l.cut.Store("nothing")
	to, err := url.Parse(server.URL)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(to)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.requests.Add(1)
		if strings.Contains(r.Method+" "+r.URL.Path, l.cut.Load().(string)) {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		if answer := l.answer.Load(); answer != nil && (*answer)(w, r) {
			return
		}
		r.Header["X-Forwarded-For"] = nil
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	none := filepath.Join(t.TempDir(), "none")
	l.env = append(server.Env(), "AWS_ENDPOINT_URL_S3="+proxy.URL, "AWS_CONFIG_FILE="+none, "AWS_SHARED_CREDENTIALS_FILE="+none, "AWS_PROFILE=")
	return l
}

func (l *link) open(t *testing.T, address string, env ...string) (*Bucket, error) {
	for _, setting := range slices.Concat(l.env, env) {
		key, value, _ := strings.Cut(setting, "=")
		t.Setenv(key, value)
	}
	return Open(address)
}

func (l *link) join(t *testing.T, name string) *scripted {
	bucket, err := l.open(t, "s3://"+tests3.Bucket+"/"+t.Name())
	must(t, err)
	s := &scripted{t: t, bugs: map[string]workspace.Entry{}}
	syncer, err := NewSyncer(bucket, workspace.Instance{Name: name, Dir: t.TempDir()}, func(message string) { s.said = append(s.said, message) })
	must(t, err)
	s.Syncer = syncer
	s.local = s
	return s
}

func TestThroughRealServer(t *testing.T) {
	l := newLink(t, tests3.Start(t))

	t.Run("cost", func(t *testing.T) {
		a, b := l.join(t, "a"), l.join(t, "b")
		costOfOneFind := func(input string) int64 {
			before := l.requests.Load()
			a.find(input)
			expect(t, a.exchange())
			expect(t, b.exchange(), input)
			return l.requests.Load() - before
		}
		costOfOneFind("first")
		small := costOfOneFind("second")
		for i := range logLength + 20 {
			a.find(fmt.Sprint(i))
		}
		a.exchange()
		if got := b.exchange(); len(got) != logLength+20 {
			t.Fatalf("%d inputs arrived", len(got))
		}
		if large := costOfOneFind("third"); large != small {
			t.Errorf("a find cost %d requests, and %d once the corpus had grown", small, large)
		}
	})

	t.Run("outage", func(t *testing.T) {
		a, b := l.join(t, "a"), l.join(t, "b")
		root := "/" + tests3.Bucket + "/" + a.bucket.prefix
		for _, cut := range []string{"PUT " + root + inputsDir, "PUT " + root + logsDir, "PUT " + root + membersDir, "GET " + root + logsDir, "GET " + root + inputsDir} {
			a.find(cut)
			l.cut.Store(cut)
			_, _ = a.round(t.Context(), true), b.round(t.Context(), true) // one of them may fail
			if early := b.Poll(); len(early) > 0 {
				t.Fatalf("%q arrived through a cut link", early[0])
			}
			l.cut.Store("nothing")
			a.exchange()
			expect(t, b.exchange(), cut)
		}
	})

	t.Run("resume", func(t *testing.T) {
		a := l.join(t, "a")
		a.find("kept", "lost")
		a.exchange()
		again := l.join(t, "a")
		again.self.Campaign = a.self.Campaign
		again.find("kept")
		expect(t, again.exchange(), "lost")
		view, err := LastView([]workspace.Instance{again.instance})
		if err != nil || len(view.Members) != 1 || view.Execs != 100 || again.self.Logged != 0 {
			t.Errorf("got %+v, %v, and %d logs; want one member that sent nothing again", view, err, again.self.Logged)
		}
	})

	t.Run("bugs", func(t *testing.T) {
		a, b := l.join(t, "a"), l.join(t, "b")
		a.bugs["\x1b[2Jbug"] = workspace.Entry{Path: a.save("boom"), Signal: 11}
		a.exchange()
		expect(t, b.exchange(), "boom")
		b.bugs["\x1b[2Jbug"] = workspace.Entry{Path: b.save("boom"), Signal: 11, Peer: PeerName}
		b.exchange()
		view, err := b.bucket.View(t.Context())
		must(t, err)
		var out bytes.Buffer
		must(t, view.Print(&out))
		if text := out.String(); !strings.Contains(text, `bug \x1b[2Jbug SIGSEGV, found by `+a.self.Name) || !strings.Contains(text, "2 of 2 running, 20 runs/s, 200 runs, bugs: 1") {
			t.Errorf("got:\n%s", text)
		}
	})

	t.Run("damage", func(t *testing.T) {
		a, b := l.join(t, "a"), l.join(t, "b")
		a.find("good", "spoilt")
		a.exchange()
		for key, data := range map[string]string{
			inputsDir + hashOf([]byte("spoilt")): "other bytes", membersDir + "stray": "{", logsDir + a.session + "/README": "?",
		} {
			must(t, a.bucket.put(t.Context(), key, []byte(data)))
		}
		expect(t, b.exchange(), "good")
		for range maxMisses {
			b.Poll()
		}
		a.find("later")
		a.exchange()
		if expect(t, b.exchange(), "later"); len(b.inbox.wanted) > 0 {
			t.Errorf("still asking for %v", b.inbox.wanted)
		}
	})

	t.Run("unreliable", func(t *testing.T) { testUnreliableStore(t, l) })
	t.Run("read-only", func(t *testing.T) { testReadOnly(t, l) })
	t.Run("region", func(t *testing.T) { testOtherRegion(t, l) })

	t.Run("mistakes", func(t *testing.T) {
		nowhere := "AWS_SHARED_CREDENTIALS_FILE=" + filepath.Join(t.TempDir(), "none")
		for _, test := range [][]string{
			{"write s3://BUCKET/PREFIX", "/tmp/folder"},
			{"write s3://BUCKET/PREFIX", "s3:///prefix"},
			{"correct AWS_ENDPOINT_URL", "s3://fuzzing", "AWS_ENDPOINT_URL_S3=127.0.0.1:1"},
			{"no S3 credentials", "s3://fuzzing", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", nowhere},
			{"credentials may read", "s3://fuzzing", "AWS_SECRET_ACCESS_KEY=wrong"},
			{"bucket exists", "s3://absent"},
		} {
			bucket, err := l.open(t, test[1], test[2:]...)
			if err == nil {
				err = bucket.Check(t.Context())
			}
			if err == nil || !strings.Contains(err.Error(), test[0]) {
				t.Errorf("%q: got %v", test, err)
			}
		}
		bucket, err := l.open(t, "s3://fuzzing")
		must(t, err)
		l.cut.Store("GET")
		must(t, bucket.Check(t.Context()))
	})
}

func TestSilentMemberIsNotRunning(t *testing.T) {
	now := time.Now()
	view := roster{
		"1": {Member: Member{Name: "a", Running: true, Updated: now, ExecsPerSec: 5, Execs: 1}},
		"2": {Member: Member{Name: "b", Running: true, Updated: now.Add(-silence), ExecsPerSec: 7, Execs: 2}},
	}.view("", now)
	if view.Running != 1 || view.ExecsPerSec != 5 || view.Execs != 3 {
		t.Errorf("got %+v", view)
	}
}
