// Package workspace is the folder that -o names: what it remembers, where its
// parts are, and AFL++'s formats for a campaign's files.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"spotfuzz/exec"
	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/target/input"
)

// The formats of the settings file and of the folder's layout.
const (
	Version = 1
	// PartsVersion is Version with inputs that may have extra parts or named messages. A release that knows none would run
	// them as plain bytes, so it must refuse the workspace. Version 2 has only lists of messages with no names.
	PartsVersion = 3
	// callsVersion also has inputs with a library's calls, messages that TLS may encrypt, and back ends that accept from the start.
	callsVersion  = 4
	NewestVersion = callsVersion
)

// VersionFor is the oldest format that holds inputs of a form.
func VersionFor(form input.Form) int {
	if form.Takes(input.Call) {
		return callsVersion
	}
	if form.Kind == input.Request || len(form.Extras) > 0 || form.List { // a campaign gives messages names
		return PartsVersion
	}
	return Version
}

// DefaultDir is the workspace when -o names none.
const DefaultDir = "spotfuzz-out"

const (
	settingsFile = "spotfuzz.json"
	targetDir    = "target"
)

// Settings is what a workspace remembers, so that later commands need no flags.
// The fields with no key here are stored through storedSettings.
type Settings struct {
	// Saved is false until these settings have been written for the first time.
	Saved   bool         `json:"-"`
	Program exec.Program `json:"-"`
	// Format is the version that the inputs call for.
	Format int `json:"-"`
	// Named is the file that the user named, where Program stands in for it.
	Named string `json:"named,omitempty"`
	// ArgsKnown is set once Program.Args has been typed or found out. Until
	// then it holds argv[0] alone.
	ArgsKnown bool `json:"args_known"`
	// SHA256 is of the program when it was last made ready.
	SHA256 string `json:"sha256,omitempty"`
	// Executor is the one that the last campaign asked for; empty means auto.
	Executor string `json:"executor,omitempty"`
	// Fallback is the executor that auto takes when the rewritten program cannot
	// be used, and FallbackReason says why not.
	Fallback       string `json:"fallback,omitempty"`
	FallbackReason string `json:"fallback_reason,omitempty"`
	// TimeoutMS is the time-out that was asked for; 0 means automatic.
	TimeoutMS int `json:"timeout_ms,omitempty"`

	// Port is the --port that chose Program.Socket, if any did.
	Port string `json:"port,omitempty"`

	// Ending is the one that the program was found to want on its input's name. It stands in for -e.
	Ending string `json:"ending,omitempty"`

	// Headers and Client are those of a library, as given to --header and --client.
	Headers []string `json:"headers,omitempty"`
	Client  string   `json:"client,omitempty"`

	// These are as in exec.Config.
	Entry      string              `json:"entry,omitempty"`
	Exit       string              `json:"exit,omitempty"`
	Function   string              `json:"function,omitempty"`
	DataArg    int                 `json:"data_arg,omitempty"`
	SizeArg    int                 `json:"size_arg,omitempty"`
	StartInput []byte              `json:"start_input,omitempty"`
	Expected   exec.ExpectedFaults `json:"-"`

	Rewrite Rewrite `json:"rewrite"`
	// Uncovered names the libraries that the last campaign saw run without probes.
	Uncovered []string `json:"uncovered,omitempty"`
}

// Rewrite holds the choices with which the program is rewritten when it changes.
type Rewrite struct {
	Libs   []string `json:"libs,omitempty"` // as given to --lib
	NoLibs bool     `json:"no_libs,omitempty"`
	Skip   []string `json:"skip,omitempty"`
	Only   []string `json:"only,omitempty"`
	// Allocator is the program's own, as given to --allocator.
	Allocator string `json:"allocator,omitempty"`
	// Found has the paths of the libraries that inputs were seen to reach, and
	// Unfit those of them that could not be rewritten.
	Found []string `json:"found,omitempty"`
	Unfit []string `json:"unfit,omitempty"`
}

// Workspace is an open workspace. Changes to its Settings last once saved.
type Workspace struct {
	Dir string // absolute
	Settings
	World exec.World
	// Borrowed keeps Save from changing what a campaign has left.
	Borrowed bool
}

// Open reads the workspace in dir.
func Open(dir string) (*Workspace, error) {
	w, err := OpenOrNew(dir)
	if err == nil && w.Program.Path == "" {
		return nil, fmt.Errorf("no program has been chosen in %s; run `spotfuzz rewrite PROGRAM` first, or name another workspace with -o", dir)
	}
	return w, err
}

// OpenOrNew is Open, but gives empty settings where there are none yet. It writes nothing.
func OpenOrNew(dir string) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	w := &Workspace{Dir: dir}
	if err := w.readWorld(); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, settingsFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return w, nil
	}
	if err != nil {
		return nil, err
	}
	var version int
	if w.Settings, version, err = unmarshalSettings(data); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); delete it and name the program again, which keeps the queue", path, err)
	}
	safetext.Names(slices.Concat([]string{dir, w.Program.Path, w.Program.Dir, w.Named}, w.Program.Args, w.Rewrite.Found)...)
	if version < Version || version > NewestVersion {
		return nil, fmt.Errorf("%s has format version %d, and this spotfuzz reads versions up to %d; use the release that wrote it, or pass its queue to -i in a new workspace", path, version, NewestVersion)
	}
	return w, nil
}

// Save makes the folder if need be and writes the settings.
func (w *Workspace) Save() error {
	saving.Lock()
	defer saving.Unlock()
	return w.save()
}

var saving sync.Mutex

// AllowParts raises the format of a saved workspace whose inputs gain parts. Any goroutine may call it.
func (w *Workspace) AllowParts() error {
	saving.Lock()
	defer saving.Unlock()
	saved, err := Open(w.Dir)
	if err != nil {
		return err
	}
	w.Format, saved.Format = PartsVersion, PartsVersion
	return saved.save()
}

func (w *Workspace) save() error {
	if w.Borrowed {
		return nil
	}
	w.Saved, w.Format = true, max(w.Format, Version)
	data, err := w.marshal()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(w.Dir, 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(w.Dir, settingsFile), data, 0o644)
}

// TargetDir is the folder that the rewriter writes.
func (w *Workspace) TargetDir() string { return filepath.Join(w.Dir, targetDir) }

// Config describes the remembered program to an executor. Its time-out is for
// single runs outside a campaign: no shorter than the campaign's, and at least a second.
func (w *Workspace) Config() exec.Config {
	return exec.Config{
		Program:    w.Program,
		Executor:   cmp.Or(w.Executor, w.Fallback),
		World:      w.World,
		TargetDir:  w.TargetDir(),
		Timeout:    max(time.Second, time.Duration(w.TimeoutMS)*time.Millisecond),
		Entry:      w.Entry,
		Exit:       w.Exit,
		Function:   w.Function,
		DataArg:    w.DataArg,
		SizeArg:    w.SizeArg,
		StartInput: w.StartInput,
		Expected:   w.Expected,
	}
}
