package launch

import (
	"os"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/secrets"
	"spotfuzz/internal/run/delivery"
)

// sanitizers has the variables that their runtimes read. One runtime reads several, so all get the same options.
var sanitizers = []string{"ASAN_OPTIONS", "LSAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}

const (
	// sanitizerDefaults leave signals to us, let us preload libraries, and save time. The last of two options counts.
	sanitizerDefaults = "symbolize=0:allocator_may_return_null=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0:handle_abort=0:log_path=stderr:verify_asan_link_order=0"
	// sanitizerMusts make a finding an abort. The search for leaks attaches with ptrace, so it would fail in every run that is traced.
	sanitizerMusts = "abort_on_error=1:halt_on_error=1:detect_leaks=0"
)

// Settings is the part of a program's environment that is the same in every run:
// our plain variables, overridden by the defaults and then by the program's own.
func Settings(p exec.Program) []string {
	own := secrets.Resolve(delivery.FixedEnv(p))
	// GOTRACEBACK makes a Go program's panic an abort, and not exit status 2.
	env := slices.Concat(secrets.Environment(), []string{"LD_BIND_NOW=1", "GOTRACEBACK=crash"}, own)
	var given []string
	for _, key := range sanitizers {
		// The user's choice must not be undone by our default in a variable that is read later.
		for option := range strings.FieldsFuncSeq(valueOf(own, key), func(r rune) bool { return strings.ContainsRune(":, \t\n", r) }) {
			name, _, _ := strings.Cut(option, "=")
			given = append(given, name)
		}
	}
	defaults := slices.DeleteFunc(strings.Split(sanitizerDefaults, ":"), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return slices.Contains(given, name)
	})
	for _, key := range sanitizers {
		options := slices.Concat([]string{os.Getenv(key)}, defaults, []string{valueOf(own, key), sanitizerMusts})
		env = append(env, key+"="+strings.Join(slices.DeleteFunc(options, func(s string) bool { return s == "" }), ":"))
	}
	return delivery.LastOfEach(env)
}

// Setting is the value of one of Settings, or "".
func Setting(p exec.Program, key string) string { return valueOf(Settings(p), key) }

func valueOf(env []string, key string) (value string) {
	for _, setting := range env {
		if given, ok := strings.CutPrefix(setting, key+"="); ok {
			value = given
		}
	}
	return value
}

func (l *Launcher) environment(extra []string) []string {
	return delivery.LastOfEach(slices.Concat([]string{"TMPDIR=" + l.scratch.dir}, Settings(l.program), extra))
}

// withPreloads gathers every library to preload into one LD_PRELOAD. A wrapper
// is QEMU, which must hand them to its guest and not load them itself.
func withPreloads(env, libraries []string, wrapped bool) []string {
	env = slices.DeleteFunc(env, func(setting string) bool {
		key, value, _ := strings.Cut(setting, "=")
		if (key == "LD_PRELOAD" || key == "AFL_PRELOAD") && value != "" {
			libraries = append(libraries, value)
		}
		return key == "LD_PRELOAD"
	})
	if len(libraries) == 0 {
		return env
	}
	setting := "LD_PRELOAD=" + strings.Join(libraries, ":")
	if wrapped {
		setting = "QEMU_SET_ENV=" + setting
	}
	return append(env, setting)
}
