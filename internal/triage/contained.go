package triage

import (
	"bytes"
	"cmp"
	_ "embed"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/base/secrets"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target/input"
)

// The commands that we give the user run the program outside our sandbox, so a script stands in for that.
//
//go:embed contain.sh
var containScript []byte

// followScript shows a crash in a server's child, which never reaches the shell.
//
//go:embed follow.py
var followScript []byte

// contained is the start of a command that runs under that script. The arguments are words for a shell.
func (x *Examiner) contained(script, file, place string) string {
	p := x.config.Program
	if x.hostsLibrary() {
		p.Args = p.Args[:1]
	}
	return strings.Join([]string{"sh", script, safetext.Shell(cmp.Or(p.Dir, ".")), file, place, safetext.Shell(append(namedPaths(p, x.launcher.Delivery.FixedPath), "--")...)}, " ")
}

// namedPaths lists the files and folders that the command line names, other than the input's.
func namedPaths(p exec.Program, inputPath string) (named []string) {
	for _, arg := range p.Args[1:] {
		_, value, _ := strings.Cut(arg, "=")
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' && value == "" {
			value = arg[2:]
		}
		for _, path := range []string{arg, value} {
			whole := path
			if !filepath.IsAbs(path) {
				whole = filepath.Join(p.Dir, path)
			}
			info, err := os.Stat(whole)
			if err == nil && path != "" && path != "--" && whole != inputPath && (info.IsDir() || info.Mode().IsRegular()) {
				named = append(named, path)
			}
		}
	}
	return named
}

// ownSettings are those of the program's variables that it may not get from another shell.
// What `--env KEY` passes on is left to that shell, since its value may be a secret.
func ownSettings(p exec.Program) []string {
	file, _ := os.ReadFile(p.Path) // it has just been run
	has := func(marks ...string) bool {
		return slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(file, []byte(mark)) })
	}
	sanitized, inGo := has("SAN_OPTIONS", "san.so", "libclang_rt."), has("GOTRACEBACK")
	given := secrets.Resolve(delivery.FixedEnv(p))
	return slices.DeleteFunc(launch.Settings(p), func(setting string) bool {
		switch key, _, _ := strings.Cut(setting, "="); {
		case slices.Contains(p.Env, key):
			return true
		case strings.HasSuffix(key, "SAN_OPTIONS") && sanitized, key == "GOTRACEBACK" && inGo, key == "LD_LIBRARY_PATH", key == "LD_PRELOAD":
			return false
		}
		return !slices.Contains(given, setting)
	})
}

// withSettings is a command that executes the words after it, once, with more variables, of which those in placed are words for a shell.
// Env is the plain way, but takes a program for a variable if its path has an "=".
func withSettings(env, placed []string, path string) string {
	if !strings.Contains(path, "=") {
		return strings.Join(append([]string{safetext.Shell(append([]string{"env"}, env...)...)}, placed...), " ")
	}
	var script string
	for _, setting := range env {
		if key, value, _ := strings.Cut(setting, "="); shellName.MatchString(key) {
			script += key + "=" + safetext.Shell(value) + " "
		}
	}
	for _, setting := range placed {
		if key, _, _ := strings.Cut(setting, "="); shellName.MatchString(key) {
			script += setting + " "
		}
	}
	return safetext.Shell("sh", "-c", script+`exec "$@"`, "sh")
}

var shellName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// shellPlaces has words for a shell: one for "@@", and the folder of the named files.
func shellPlaces(word, folder string) delivery.Places {
	return delivery.Places{Main: word, Folder: folder, Quote: func(text string) string { return safetext.Shell(text) }}
}

// arguments is the program's arguments for a shell, each after a space, with an input's options.
func arguments(p exec.Program, in input.Input, at delivery.Places) string {
	words := []string{""}
	for _, word := range at.Args(p)[1:] {
		words = append(words, cmp.Or(word, "''"))
	}
	if options := delivery.Options(in); len(options) > 0 {
		words = slices.Insert(words, delivery.OptionsAt(p), safetext.Shell(options...))
	}
	return strings.Join(words, " ")
}
