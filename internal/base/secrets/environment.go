// Package secrets keeps the user's credentials from the programs that we start. A
// fuzzer learns whatever a program compares its input with, and saves it in files that get shared.
package secrets

import (
	"os"
	"path"
	"slices"
	"strings"
)

// plain has patterns for the variables that say how any program is found, loaded and localised.
var plain = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TERMINFO", "TZ", "TZDIR", "XDG_RUNTIME_DIR",
	"LANG", "LANGUAGE", "LOCPATH", "NLSPATH", "GCONV_PATH",
	// Not LC_*, in which ssh passes anything, nor LD_*, which is also LaunchDarkly's.
	"LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES",
	"LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
	"LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES", "MALLOC_CHECK_", "MALLOC_PERTURB_",
	"JAVA_HOME", "PYTHONHOME", "PYTHONPATH", "PERL5LIB", "QEMU_CPU", "QEMU_LD_PREFIX",
	"[ALMT]SAN_OPTIONS", "UBSAN_OPTIONS",
}

// Environment returns our plain variables, and those that match more patterns.
func Environment(more ...string) []string {
	patterns := slices.Concat(plain, more)
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		key, _, _ := strings.Cut(setting, "=")
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, key) // a malformed one matches nothing
			return matches
		})
	})
}

// Resolve gives each bare KEY among some settings the value that it has for us, and drops it if there is none.
func Resolve(settings []string) (resolved []string) {
	for _, setting := range settings {
		if strings.Contains(setting, "=") {
			resolved = append(resolved, setting)
		} else if value, ok := os.LookupEnv(setting); ok {
			resolved = append(resolved, setting+"="+value)
		}
	}
	return resolved
}
