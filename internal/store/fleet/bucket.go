// Package fleet lets campaigns on many machines share inputs, bugs and
// statistics through an S3 store, with no coordinator.
//
// Every object has one writer or is named by its content, so nothing is locked:
//
//	v1/inputs/SHA256        an input
//	v1/logs/SESSION/NUMBER  hashes of inputs that a session has added
//	v1/members/SESSION      its statistics and bugs, and the length of its log
//
// An object is written only after all that it names.
package fleet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"spotfuzz/exec"
)

const (
	layout     = "v1"
	inputsDir  = "inputs/"
	logsDir    = "logs/"
	membersDir = "members/"

	// maxObject is the largest input; logs and members are far smaller.
	maxObject = exec.MaxInput
	// requestTimeout lets the largest object through a 150 kbit/s link.
	requestTimeout = time.Minute
	// parallelRequests hides the latency of many small objects.
	parallelRequests = 8
)

// errUnusable marks an object that is absent or not what its name promises.
var errUnusable = errors.New("missing or damaged")

// Bucket is a prefix in an S3 store.
type Bucket struct {
	url          string
	client       *minio.Client
	name, prefix string
}

// Open reads a URL such as s3://bucket/prefix. The endpoint and the credentials
// come from AWS's usual variables or credentials file, never from a metadata
// service. It sends nothing.
func Open(address string) (*Bucket, error) {
	rest, ok := strings.CutPrefix(address, "s3://")
	name, prefix, _ := strings.Cut(rest, "/")
	if !ok || s3utils.CheckValidBucketName(name) != nil {
		return nil, fmt.Errorf("%q is not a place to sync through; write s3://BUCKET/PREFIX", address)
	}
	endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	server, err := url.Parse(endpoint)
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || strings.Trim(server.Path, "/") != "" {
		return nil, fmt.Errorf("the S3 endpoint %q is not of the form https://HOST:PORT; correct AWS_ENDPOINT_URL", endpoint)
	}
	keys := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	if value, err := keys.GetWithContext(nil); err != nil || value.AccessKeyID == "" || value.SecretAccessKey == "" {
		return nil, errors.New("there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or write ~/.aws/credentials")
	}
	client, err := minio.New(server.Host, &minio.Options{
		Creds: keys, Secure: server.Scheme == "https", Region: os.Getenv("AWS_REGION"),
		MaxRetries: 2, // the next round tries again anyway
	})
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint %q: %w", endpoint, err)
	}
	return &Bucket{url: address, client: client, name: name, prefix: path.Join("/", prefix, layout)[1:] + "/"}, nil
}

// Check fails if the store answers that the bucket or the credentials are wrong.
// An outage is no failure: it only delays syncing.
func (b *Bucket) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := b.list(ctx, membersDir, "")
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return fmt.Errorf("%s: %w; check that the bucket exists, and that the credentials may read and write it", b.url, err)
	}
	return nil
}

func (b *Bucket) put(ctx context.Context, key string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.client.PutObject(ctx, b.name, b.prefix+key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	return err
}

func (b *Bucket) get(ctx context.Context, key string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, errUnusable
	} else if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxObject+1))
	if len(data) > maxObject {
		return nil, errUnusable
	}
	return data, err
}

// object is an entry of a listing.
type object struct{ name, etag string }

// list returns, in order, the objects in dir whose names sort after the given one.
func (b *Bucket) list(ctx context.Context, dir, after string) (objects []object, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	opts := minio.ListObjectsOptions{Prefix: b.prefix + dir, Recursive: true}
	if after != "" {
		opts.StartAfter = opts.Prefix + after
	}
	for o := range b.client.ListObjectsIter(ctx, b.name, opts) {
		if o.Err != nil {
			return nil, o.Err
		}
		objects = append(objects, object{strings.TrimPrefix(o.Key, opts.Prefix), o.ETag})
	}
	return objects, ctx.Err()
}
