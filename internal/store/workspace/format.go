package workspace

import (
	"syscall"

	"spotfuzz/exec"
	"spotfuzz/internal/base/stored"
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
	Socket        string                     `json:"socket,omitempty"`
	OpenStdin     bool                       `json:"open_stdin,omitempty"`
	Vary          []string                   `json:"vary,omitempty"`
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
	file.Expected = convert(s.Expected, func(f exec.ExpectedFault) storedFault { return storedFault(f) })
	return stored.Marshal(file)
}

func unmarshalSettings(data []byte) (s Settings, version int, err error) {
	var file storedSettings
	err = stored.Unmarshal(data, &file)
	s = file.Settings
	s.Program, s.Saved, s.Format = exec.Program(file.Program), true, file.Version
	s.Expected = convert(file.Expected, func(f storedFault) exec.ExpectedFault { return exec.ExpectedFault(f) })
	return s, file.Version, err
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
