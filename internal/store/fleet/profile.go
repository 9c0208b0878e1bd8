package fleet

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"gopkg.in/ini.v1"
)

// location says how a store is reached.
type location struct {
	endpoint, region string
	// authorities, if set, is a file of the certificates to trust in place of the system's.
	authorities string
}

// locateStore finds the store as AWS's tools do: a variable
// comes before the profile, and a setting for S3 before one for all services.
func locateStore() (location, error) {
	home, _ := os.UserHomeDir() // with no home there is no profile
	configFile := cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config"))
	keysFile := cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials"))
	options := ini.LoadOptions{Loose: true, AllowNestedValues: true, SpaceBeforeInlineComment: true, SkipUnrecognizableLines: true}
	files, err := ini.LoadSources(options, configFile, keysFile)
	if err != nil {
		return location{}, fmt.Errorf("cannot read the AWS profile in %s or %s: %w", configFile, keysFile, err)
	}
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	setting := func(key string) string {
		return cmp.Or(files.Section(name).Key(key).String(), files.Section("profile "+name).Key(key).String())
	}
	forS3 := ""
	for _, nested := range files.Section("services " + setting("services")).Key("s3").NestedValues() {
		if key, value, _ := strings.Cut(nested, "="); strings.TrimSpace(key) == "endpoint_url" {
			forS3 = strings.TrimSpace(value)
		}
	}
	l := location{
		endpoint:    cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), forS3, setting("endpoint_url"), "https://s3.amazonaws.com"),
		region:      cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), setting("region")),
		authorities: cmp.Or(os.Getenv("AWS_CA_BUNDLE"), setting("ca_bundle")),
	}
	if rest, ok := strings.CutPrefix(l.authorities, "~/"); ok { // no shell has seen a profile
		l.authorities = filepath.Join(home, rest)
	}
	return l, nil
}

func (l location) transport(secure bool) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(secure)
	if err != nil || !secure || l.authorities == "" {
		return transport, err
	}
	const named = "the certificates that AWS_CA_BUNDLE, or ca_bundle in the profile, names"
	pem, err := os.ReadFile(l.authorities)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", named, err)
	}
	transport.TLSClientConfig.RootCAs = x509.NewCertPool()
	if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(pem, []byte("\ufeff"))) {
		return nil, fmt.Errorf("cannot read %s: %s holds no certificate in PEM form", named, l.authorities)
	}
	return transport, nil
}
