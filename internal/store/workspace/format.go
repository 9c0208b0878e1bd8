package workspace

import (
	"slices"
	"strings"
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/base/stored"
	"spotfuzz/internal/target/marks"
)

// The types here give exec's types their stored keys. Each has the fields of its twin, in the same
// order, so that the compiler refuses a new field there until it has a key here, or "-" for none.

type storedProgram struct {
	Path          string                     `json:"path"`
	Args          []string                   `json:"args"`
	Env           []string                   `json:"env,omitempty"`
	Dir           string                     `json:"dir"`
	InputPath     string                     `json:"input_path,omitempty"`
	InputExt      string                     `json:"input_ext,omitempty"`
	InputArg      bool                       `json:"input_arg,omitempty"`
	CGI           bool                       `json:"cgi,omitempty"`
	Socket        string                     `json:"socket,omitempty"`
	BackEnds      []string                   `json:"back_ends,omitempty"`
	OpenStdin     bool                       `json:"open_stdin,omitempty"`
	TLS           exec.TLS                   `json:"tls,omitempty"`
	TLSCert       string                     `json:"tls_cert,omitempty"`
	TLSKey        string                     `json:"tls_key,omitempty"`
	Vary          []string                   `json:"vary,omitempty"`
	Library       string                     `json:"library,omitempty"`
	Calls         string                     `json:"calls,omitempty"`
	BestCalls     string                     `json:"best_calls,omitempty"`
	MemoryMB      int                        `json:"memory_mb,omitempty"`
	NoMemoryLimit bool                       `json:"no_memory_limit,omitempty"`
	CrashExitCode int                        `json:"crash_exit_code,omitempty"`
	HeapCheck     bool                       `json:"heap_check,omitempty"`
	NoSandbox     bool                       `json:"no_sandbox,omitempty"`
	AllowWrite    []string                   `json:"allow_write,omitempty"`
	Sysroot       string                     `json:"sysroot,omitempty"`
	Unchanged     interface{ Check() error } `json:"-"`
}

type storedFault struct {
	Signal  syscall.Signal `json:"signal"`
	Handled bool           `json:"handled,omitempty"`
	Place   string         `json:"place"`
	Count   int            `json:"count,omitempty"`
}

type storedWorld struct {
	Clock  uint64 `json:"clock_ns"`
	Uptime uint64 `json:"uptime_ns"`
	Seed   uint64 `json:"seed"`
	Pid    uint64 `json:"pid"`
}

// storedSettings is the settings file.
type storedSettings struct {
	Version int           `json:"version"`
	Program storedProgram `json:"program"`
	Settings
	// Expected is absent until somebody has looked for such faults, and empty if there are none.
	Expected []storedFault `json:"expected_faults,omitzero"`
}

func (s Settings) marshal() ([]byte, error) {
	file := storedSettings{Version: s.Format, Program: storedProgram(s.Program), Settings: s}
	if older := escaped(s.Program); !slices.Equal(older.Args, s.Program.Args) || !slices.Equal(older.Env, s.Program.Env) {
		file.Version = max(file.Version, PartsVersion)
	}
	if s.Program.TLS != exec.TLSOff && s.Program.TLS != "" || len(s.Program.BackEnds) > 0 {
		file.Version = max(file.Version, callsVersion)
	}
	file.Expected = convert(s.Expected, func(f exec.ExpectedFault) storedFault { return storedFault(f) })
	return stored.Marshal(file)
}

func unmarshalSettings(data []byte) (s Settings, version int, err error) {
	var file storedSettings
	err = stored.Unmarshal(data, &file)
	s = file.Settings
	s.Program, s.Saved, s.Format = exec.Program(file.Program), true, file.Version
	if file.Version < PartsVersion {
		s.Program = escaped(s.Program)
	}
	s.Expected = convert(file.Expected, func(f storedFault) exec.ExpectedFault { return exec.ExpectedFault(f) })
	return s, file.Version, err
}

// escaped gives a command the meaning that it has before PartsVersion, where the only mark is "@@" in an argument.
func escaped(p exec.Program) exec.Program {
	if len(p.Args) > 1 {
		p.Args = append(p.Args[:1:1], convert(p.Args[1:], marks.EscapeNames)...)
	}
	p.Env = convert(p.Env, func(setting string) string {
		if key, value, given := strings.Cut(setting, "="); given {
			return key + "=" + marks.Escape(value)
		}
		return setting
	})
	return p
}

// convert keeps nil apart from empty.
func convert[From, To any](all []From, one func(From) To) (converted []To) {
	if all != nil {
		converted = make([]To, len(all))
	}
	for i := range all {
		converted[i] = one(all[i])
	}
	return converted
}
