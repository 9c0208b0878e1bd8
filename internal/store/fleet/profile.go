package fleet

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// locateStore finds the endpoint and the region as AWS's tools do: a variable
// comes before the profile, and a setting for S3 before one for all services.
func locateStore() (endpoint, region string, err error) {
	home, _ := os.UserHomeDir() // with no home there is no profile
	configFile := cmp.Or(os.Getenv("AWS_CONFIG_FILE"), filepath.Join(home, ".aws", "config"))
	keysFile := cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(home, ".aws", "credentials"))
	options := ini.LoadOptions{Loose: true, AllowNestedValues: true, SpaceBeforeInlineComment: true, SkipUnrecognizableLines: true}
	files, err := ini.LoadSources(options, configFile, keysFile)
	if err != nil {
		return "", "", fmt.Errorf("cannot read the AWS profile in %s or %s: %w", configFile, keysFile, err)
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
	endpoint = cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), forS3, setting("endpoint_url"), "https://s3.amazonaws.com")
	return endpoint, cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), setting("region")), nil
}
