package fleet

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"spotfuzz/internal/dev/testprog"
)

func init() { minio.DefaultRetryUnit, minio.DefaultRetryCap = time.Millisecond, 5*time.Millisecond }

// refuse makes the link answer with an S3 error when chosen says so, until the test ends.
func (l *link) refuse(t *testing.T, status int, code string, chosen func(*http.Request) bool) {
	answer := func(w http.ResponseWriter, r *http.Request) bool {
		if !chosen(r) {
			return false
		}
		w.Header().Set("x-amz-bucket-region", "eu-west-3")
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%[1]s</Message></Error>", code)
		return true
	}
	l.answer.Store(&answer)
	t.Cleanup(func() { l.answer.Store(nil) })
}

func testUnreliableStore(t *testing.T, l *link) {
	a, b := l.join(t, "a"), l.join(t, "b")
	const finds, rounds = 120, 300
	for i := range finds {
		a.find(fmt.Sprint(i))
	}
	// Refusals come in bursts that outlast a request's tries, so no round gets everything through.
	var count atomic.Int64
	l.refuse(t, http.StatusServiceUnavailable, "SlowDown", func(*http.Request) bool { return count.Add(1)%100 >= 60 })
	got := 0
	for round := 0; round < rounds && got < finds; round++ {
		_, _ = a.round(t.Context(), true), b.round(t.Context(), true)
		got += len(b.Poll())
	}
	if got != finds {
		t.Errorf("%d of %d finds arrived", got, finds)
	}
}

func testReadOnly(t *testing.T, l *link) {
	a, b := l.join(t, "a"), l.join(t, "b")
	a.find("theirs")
	a.exchange()
	l.refuse(t, http.StatusForbidden, minio.AccessDenied, func(r *http.Request) bool { return r.Method == http.MethodPut })
	b.find("ours")
	for range 2 {
		b.tell(b.round(t.Context(), true))
	}
	if len(b.said) != 1 || !strings.Contains(b.said[0], "read-only") || strings.Contains(b.said[0], "catch up") {
		t.Errorf("said %q", b.said)
	}
	if got := b.Poll(); len(got) != 1 {
		t.Errorf("%d inputs came in", len(got))
	}
}

func testOtherRegion(t *testing.T, l *link) {
	l.refuse(t, http.StatusMovedPermanently, "PermanentRedirect", func(r *http.Request) bool {
		return !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/")
	})
	a, b := l.join(t, "a"), l.join(t, "b")
	must(t, a.bucket.Check(t.Context()))
	a.find("one")
	a.tell(a.round(t.Context(), true))
	expect(t, b.exchange(), "one")
	if len(a.said) != 1 || !strings.Contains(a.said[0], "region eu-west-3") {
		t.Errorf("said %q", a.said)
	}
}

func TestProfileGivesEndpointAndRegion(t *testing.T) {
	const config = `[default]
region = r-default
endpoint_url = http://127.0.0.1:1

[profile lab]
region=r-lab ; a comment
endpoint_url = http://127.0.0.1:2
services = own

[services own]
s3 =
  endpoint_url = http://127.0.0.1:3
`
	for _, text := range []string{config, "\ufeff" + strings.ReplaceAll(config, "\n", "\r\n")} {
		for _, test := range []struct{ env, endpoint, region string }{
			{"", "http://127.0.0.1:1", "r-default"},
			{"AWS_PROFILE=lab", "http://127.0.0.1:3", "r-lab"},
			{"AWS_PROFILE=lab AWS_ENDPOINT_URL=http://127.0.0.1:4 AWS_DEFAULT_REGION=r-env", "http://127.0.0.1:4", "r-env"},
		} {
			for _, key := range []string{"AWS_PROFILE", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION"} {
				t.Setenv(key, "")
			}
			t.Setenv("AWS_CONFIG_FILE", testprog.Source(t, "config", text))
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "none"))
			for setting := range strings.FieldsSeq(test.env) {
				key, value, _ := strings.Cut(setting, "=")
				t.Setenv(key, value)
			}
			if store, err := locateStore(); err != nil || store.endpoint != test.endpoint || store.region != test.region {
				t.Errorf("%s: got %s, %s, %v", test.env, store.endpoint, store.region, err)
			}
		}
	}
}
