package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"spotfuzz/internal/base/stored"
)

// Misuse is a crash of a library that its calls are to blame for.
type Misuse struct {
	Function string `json:"function"`
	Rule     string `json:"rule"`
	// Input is the path of one that shows it.
	Input string `json:"input,omitempty"`
}

// The folder has an input for each, and beside that a file with this ending.
const misuseFolder, misuseEnding = "misuse", ".json"

// SaveMisuse keeps the first input that breaks a rule.
func (in Instance) SaveMisuse(m Misuse, input []byte) error {
	path := filepath.Join(in.Dir, misuseFolder, fmt.Sprintf("%.6x", sha256.Sum256([]byte(m.Function+"\x00"+m.Rule))))
	if _, err := os.Stat(path + misuseEnding); err == nil {
		return nil
	}
	text, err := stored.Marshal(m)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return errors.Join(renameio.WriteFile(path, input, 0o644), renameio.WriteFile(path+misuseEnding, text, 0o644))
}

// Misuses lists those that can be read.
func (in Instance) Misuses() (all []Misuse) {
	entries, _ := os.ReadDir(filepath.Join(in.Dir, misuseFolder)) // most campaigns have none
	for _, entry := range entries {
		var m Misuse
		path, isNote := strings.CutSuffix(filepath.Join(in.Dir, misuseFolder, entry.Name()), misuseEnding)
		if text, err := os.ReadFile(path + misuseEnding); isNote && err == nil && stored.Unmarshal(text, &m) == nil {
			m.Input = path
			all = append(all, m)
		}
	}
	return all
}
