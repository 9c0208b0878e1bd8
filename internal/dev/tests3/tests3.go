// Package tests3 runs a real S3 server, SeaweedFS, on loopback for a test.
package tests3

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"spotfuzz/internal/dev/testprog"
)

// Bucket exists once the server has started.
const Bucket = "fuzzing"

const accessKey, secretKey = "tester", "not-a-secret"

// Server can be stopped and started again, with its data and its address.
type Server struct {
	URL    string
	Client *minio.Client

	t    *testing.T
	dir  string
	args []string
	cmd  *exec.Cmd
}

// Start starts a server that ends with the test.
func Start(t *testing.T) *Server {
	weed := testprog.Tool(t, "weed")
	// Its Unix sockets need a shorter path than t.TempDir has.
	dir, err := os.MkdirTemp("", "s3")
	check(t, err)
	s := &Server{t: t, dir: dir}
	t.Cleanup(func() {
		s.Stop()
		check(t, os.RemoveAll(dir))
	})
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"), fmt.Appendf(nil,
		`{"identities": [{"name": "tester", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`,
		accessKey, secretKey), 0o600))
	s.args = []string{weed, "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.electionTimeout=300ms", "-master.heartbeatInterval=100ms", "-master.volumeSizeLimitMB=16", "-volume.max=50",
		"-volume.preStopSeconds=0", "-volume.minFreeSpace=0", "-filer.saveToFilerLimit=65536",
		"-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
		"-s3", "-s3.config=s3.json", "-s3.iam=false", "-s3.port.iceberg=0", "-s3.localSocket=" + filepath.Join(dir, "s3.sock")}
	var listeners []net.Listener
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{"port.grpc", "port"} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			check(t, err)
			s.args = append(s.args, fmt.Sprintf("-%s.%s=%d", part, flag, listener.Addr().(*net.TCPAddr).Port))
			s.URL = "http://" + listener.Addr().String() // the last one stays
			listeners = append(listeners, listener)
		}
	}
	for _, listener := range listeners {
		check(t, listener.Close())
	}
	s.Client, err = minio.New(strings.TrimPrefix(s.URL, "http://"), &minio.Options{
		Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: "us-east-1", MaxRetries: 1,
	})
	check(t, err)
	s.Resume()
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Env holds the settings that lead spotfuzz to the server, and nowhere else.
func (s *Server) Env() []string {
	return []string{"AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_REGION=us-east-1", "AWS_SESSION_TOKEN=",
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey}
}

// Stop kills the server.
func (s *Server) Stop() {
	if s.cmd != nil {
		check(s.t, s.cmd.Process.Kill())
		_ = s.cmd.Wait() // it reports the kill
		s.cmd = nil
	}
}

// Resume starts the server, and waits until it stores objects.
func (s *Server) Resume() {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	check(s.t, err)
	defer log.Close()
	cmd := exec.Command(s.args[0], s.args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, []string{"HOME=" + s.dir, "TMPDIR=" + s.dir}, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(s.t, cmd.Start())
	s.cmd = cmd
	Eventually(s.t, func() error {
		_ = s.Client.MakeBucket(s.t.Context(), Bucket, minio.MakeBucketOptions{}) // it may exist
		_, err := s.Client.PutObject(s.t.Context(), Bucket, "ready", strings.NewReader("!"), 1, minio.PutObjectOptions{})
		return err
	})
}

// Eventually waits until try succeeds. Its limit only keeps a broken test from hanging.
func Eventually(t *testing.T, try func() error) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(300 * time.Millisecond)
	}
}
