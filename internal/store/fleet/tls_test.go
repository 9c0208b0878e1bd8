package fleet

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"spotfuzz/internal/dev/testprog"
)

func TestOwnAuthorityIsTrusted(t *testing.T) {
	var requests atomic.Int64
	store := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "<ListBucketResult></ListBucketResult>")
	}))
	store.Config.ErrorLog = log.New(io.Discard, "", 0)
	store.StartTLS()
	defer store.Close()
	good := testprog.Source(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: store.Certificate().Raw})))
	bad := testprog.Source(t, "ca.pem", "no certificate")
	for key, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": store.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_PROFILE": "",
		"AWS_SHARED_CREDENTIALS_FILE": filepath.Join(t.TempDir(), "none"), "HOME": filepath.Dir(good),
	} {
		t.Setenv(key, value)
	}
	for _, c := range []struct{ variable, profile, complaint string }{
		{good, "", ""}, {"", good, ""}, {"", "~/ca.pem", ""}, {good, bad, ""},
		{"", "", "name that one's file in AWS_CA_BUNDLE"}, {bad, good, "holds no certificate"}, {good + "x", "", "no such file"},
	} {
		t.Setenv("AWS_CA_BUNDLE", c.variable)
		t.Setenv("AWS_CONFIG_FILE", testprog.Source(t, "config", "[default]\nca_bundle = "+c.profile))
		requests.Store(0)
		b, err := Open("s3://bucket/prefix")
		if err == nil {
			err = b.Check(t.Context())
		}
		if reached := requests.Load() > 0; reached != (c.complaint == "") || reached != (err == nil) || !reached && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%+v: %d requests, and the error %v", c, requests.Load(), err)
		}
	}
}
