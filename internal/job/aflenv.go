package job

import (
	"slices"
	"strings"
)

// honoured are the variables of AFL++ that mean the same here.
var honoured = []string{"AFL_PRELOAD", "AFL_CUSTOM_MUTATOR_LIBRARY", "AFL_CUSTOM_MUTATOR_ONLY", "AFL_POST_PROCESS_KEEP_ORIGINAL"}

// insteadOf has what does the job of other variables.
var insteadOf = map[string]string{
	"AFL_BENCH_UNTIL_CRASH": "--until-crash", "AFL_CRASH_EXITCODE": "--crash-exit-code", "AFL_ENTRYPOINT": "--entry",
	"AFL_INPUT_LEN_MAX": "-G", "AFL_INST_LIBS": "--lib", "AFL_NO_AFFINITY": "--cpu none", "AFL_STATSD": "--metrics",
	"AFL_QEMU_EXCLUDE_RANGES": "rewrite --skip", "AFL_QEMU_INST_RANGES": "rewrite --only",
	"AFL_QEMU_PERSISTENT_ADDR": "--entry or --function", "AFL_QEMU_PERSISTENT_RET": "--exit",
	"AFL_TARGET_ENV": "--env", "AFL_USE_QASAN": "--heap-check",
}

// unneeded are the variables that ask for what spotfuzz always does.
var unneeded = []string{
	"AFL_AUTORESUME", "AFL_COMPCOV_LEVEL", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES", "AFL_MAP_SIZE",
	"AFL_PATH", "AFL_QEMU_SNAPSHOT", "AFL_SKIP_BIN_CHECK", "AFL_SKIP_CPUFREQ",
}

// ignoredVariables is one line about the AFL_ variables in env that have no effect, or "" if there is none.
func ignoredVariables(env []string) string {
	var ignored []string
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		switch {
		case !strings.HasPrefix(name, "AFL_") || value == "" || slices.Contains(honoured, name):
		case insteadOf[name] != "":
			ignored = append(ignored, name+" (use "+insteadOf[name]+")")
		case slices.Contains(unneeded, name):
			ignored = append(ignored, name+" (not needed)")
		default:
			ignored = append(ignored, name)
		}
	}
	if ignored == nil {
		return ""
	}
	slices.Sort(ignored)
	return "these variables of AFL++ have no effect here: " + strings.Join(ignored, ", ")
}
