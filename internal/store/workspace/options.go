package workspace

import (
	"os"
	"path/filepath"

	"spotfuzz/internal/base/stored"
)

// Options are the choices that a campaign resumes with. Unlike Settings, each instance has its own.
type Options struct {
	Schedule  string   `json:"schedule"`
	MaxLength int      `json:"max_length"`
	Dicts     []string `json:"dictionaries,omitempty"` // absolute
	// Seeds has the absolute paths of -i, until all their seeds have been taken in.
	// AllSeeds says that they started the campaign, which takes each that runs.
	Seeds    []string `json:"seeds,omitempty"`
	AllSeeds bool     `json:"all_seeds,omitempty"`
	// Ignore has the ids of --ignore.
	Ignore []string `json:"ignore,omitempty"`
	Knowledge
}

// Knowledge is what the user knows of the program's inputs.
type Knowledge struct {
	Mutators []string `json:"mutators,omitempty"`
	Grammar  string   `json:"grammar,omitempty"`
	// Target is the place to steer toward.
	Target string `json:"target,omitempty"`
}

const optionsFile = "options.json"

// Options reports false if the instance has none that can be read.
func (in Instance) Options() (o Options, ok bool) {
	data, err := os.ReadFile(filepath.Join(in.Dir, optionsFile))
	return o, err == nil && stored.Unmarshal(data, &o) == nil
}

// SaveOptions is for the holder of the instance's lock.
func (in Instance) SaveOptions(o Options) error {
	data, err := stored.Marshal(o)
	if err != nil {
		return err
	}
	return in.WriteFile(optionsFile, filepath.Join(in.Dir, optionsFile), data)
}
