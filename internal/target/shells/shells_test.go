package shells

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]Shell{
		"sh -c ls":                     {Command: "ls"},
		"/bin/bash -o pipefail -ec ls": {Command: "ls"},
		"sh -c -- ls":                  {Command: "ls"},
		"/bin/busybox ash -e run.cgi":  {Script: "run.cgi"},
		"bash --norc run.sh -c x":      {Script: "run.sh"},
		"-sh":                          {},
		"dash -s one":                  {},
	} {
		if got, isShell := Parse(strings.Fields(line)); !isShell || got != want {
			t.Errorf("%s: got %+v, %v", line, got, isShell)
		}
	}
	for _, line := range []string{"", "busybox", "busybox httpd", "ssh -c aes"} {
		if _, isShell := Parse(strings.Fields(line)); isShell {
			t.Errorf("%q is taken for a shell", line)
		}
	}
}
