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
//
// Rounds are a tenth of the session's age apart. One costs a listing, a write, a read for each
// member that has written since, a request for each new input, and a few for each member that found
// any. A session that starts reads every log once, and fetches what it lacks.
package fleet

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"spotfuzz/internal/target/input"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	layout     = "v1"
	inputsDir  = "inputs/"
	logsDir    = "logs/"
	membersDir = "members/"

	// maxObject is the largest input; logs and members are far smaller.
	maxObject = input.MaxSize
	// requestTimeout lets an input of 1 MiB through a 150 kbit/s link.
	requestTimeout = time.Minute
	// parallelRequests hides the latency of many small objects.
	parallelRequests = 8
	// tries at one request. If the store refuses 15% of them, one request in 2,000 is left for the next round.
	tries = 4
)

// errUnusable marks an object that is absent or not what its name promises.
var errUnusable = errors.New("missing or damaged")

// errReadOnly marks a write that the store does not allow.
var errReadOnly = errors.New("the credentials are read-only")

// Bucket is a prefix in an S3 store.
type Bucket struct {
	url          string
	name, prefix string
	host         string
	options      minio.Options
	// client is replaced when the store names another region.
	client atomic.Pointer[minio.Client]
	// movedTo is that region, until the user has been told.
	movedTo atomic.Pointer[string]
}

// Open reads a URL such as s3://bucket/prefix. The endpoint, the region and the
// credentials come from AWS's usual variables or files, never from a metadata
// service. It sends nothing.
func Open(address string) (*Bucket, error) {
	rest, ok := strings.CutPrefix(address, "s3://")
	name, prefix, _ := strings.Cut(rest, "/")
	if !ok || s3utils.CheckValidBucketName(name) != nil {
		return nil, fmt.Errorf("%q is not a place to sync through; write s3://BUCKET/PREFIX", address)
	}
	store, err := locateStore()
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(store.endpoint)
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || strings.Trim(server.Path, "/") != "" {
		return nil, fmt.Errorf("the S3 endpoint %q is not of the form https://HOST:PORT; correct AWS_ENDPOINT_URL, or endpoint_url in the profile", store.endpoint)
	}
	keys := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	if value, err := keys.GetWithContext(nil); err != nil || value.AccessKeyID == "" || value.SecretAccessKey == "" {
		return nil, errors.New("there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or write ~/.aws/credentials")
	}
	secure := server.Scheme == "https"
	transport, err := store.transport(secure)
	if err != nil {
		return nil, err
	}
	b := &Bucket{
		url: address, name: name, prefix: path.Join("/", prefix, layout)[1:] + "/", host: server.Host,
		options: minio.Options{Creds: keys, Secure: secure, Transport: transport, MaxRetries: tries},
	}
	if err := b.connect(store.region); err != nil {
		return nil, fmt.Errorf("the S3 endpoint %q: %w", store.endpoint, err)
	}
	return b, nil
}

// connect signs requests for a region from now on. At Amazon, the region also picks the host.
func (b *Bucket) connect(region string) error {
	options := b.options
	options.Region = region
	client, err := minio.New(b.host, &options)
	if err == nil {
		b.client.Store(client)
	}
	return err
}

// request calls send, and once more if the store answers that the bucket is in another region.
func (b *Bucket) request(ctx context.Context, send func(context.Context, *minio.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := send(ctx, b.client.Load())
	answer := minio.ToErrorResponse(err)
	if answer.Region == "" || !elsewhere(answer) {
		return err
	}
	if err := b.connect(answer.Region); err != nil {
		return err
	}
	b.movedTo.Store(&answer.Region)
	return send(ctx, b.client.Load())
}

// elsewhere reports whether an answer says that the request went to the wrong region.
func elsewhere(answer minio.ErrorResponse) bool {
	return answer.StatusCode == http.StatusMovedPermanently || answer.StatusCode == http.StatusTemporaryRedirect ||
		answer.Code == minio.AuthorizationHeaderMalformed || answer.Code == minio.InvalidRegion
}

// refusal explains an answer that waiting will not change. It is empty for an outage.
func refusal(err error) string {
	var answer minio.ErrorResponse
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "if the store's certificate is from an authority of your own, name that one's file in AWS_CA_BUNDLE"
	case !errors.As(err, &answer):
	case errors.Is(err, errReadOnly):
		return "to share this machine's finds, use credentials that may put objects there"
	case elsewhere(answer):
		return "the bucket is in another region or at another endpoint; correct AWS_REGION or AWS_ENDPOINT_URL"
	case slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}, answer.StatusCode):
		return "check that the bucket exists, and that the credentials may read and write it"
	}
	return ""
}

// Check fails if the store answers that the bucket or the credentials are wrong, or is not trusted.
// An outage is no failure: it only delays syncing.
func (b *Bucket) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := b.list(ctx, membersDir, "")
	if advice := refusal(err); advice != "" {
		return fmt.Errorf("%s: %w; %s", b.url, err, advice)
	}
	return nil
}

func (b *Bucket) put(ctx context.Context, key string, data []byte) error {
	err := b.request(ctx, func(ctx context.Context, client *minio.Client) error {
		_, err := client.PutObject(ctx, b.name, b.prefix+key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
		return err
	})
	if minio.ToErrorResponse(err).Code == minio.AccessDenied {
		return fmt.Errorf("%w: %w", errReadOnly, err)
	}
	return err
}

func (b *Bucket) get(ctx context.Context, key string) (data []byte, err error) {
	err = b.request(ctx, func(ctx context.Context, client *minio.Client) error {
		body, _, _, err := minio.Core{Client: client}.GetObject(ctx, b.name, b.prefix+key, minio.GetObjectOptions{})
		if err != nil {
			return err
		}
		defer body.Close()
		data, err = io.ReadAll(io.LimitReader(body, maxObject+1))
		return err
	})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey || len(data) > maxObject {
		return nil, errUnusable
	}
	return data, err
}

// object is an entry of a listing.
type object struct{ name, etag string }

// list returns, in order, the objects in dir whose names sort after the given one.
func (b *Bucket) list(ctx context.Context, dir, after string) (objects []object, err error) {
	opts := minio.ListObjectsOptions{Prefix: b.prefix + dir, Recursive: true}
	if after != "" {
		opts.StartAfter = opts.Prefix + after
	}
	err = b.request(ctx, func(ctx context.Context, client *minio.Client) error {
		objects = nil
		for o := range client.ListObjectsIter(ctx, b.name, opts) {
			if o.Err != nil {
				return o.Err
			}
			objects = append(objects, object{strings.TrimPrefix(o.Key, opts.Prefix), o.ETag})
		}
		return ctx.Err()
	})
	return objects, err
}
