package corpus

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"time"

	"spotfuzz/internal/store/workspace"
)

// Effort is the work that has gone into one queue entry. It changes at every
// turn, so it is saved whole from time to time and not in the journal.
type Effort struct {
	Runs    uint64 // of its mutants
	Turns   int
	Spent   time.Duration
	Favored bool
	Trimmed bool
}

const (
	effortFile    = "effort"
	effortVersion = 1
)

type storedEffort struct {
	Version int
	Seeds   map[int]Effort
}

// SaveEffort writes the effort of each queue entry, by id.
func SaveEffort(in workspace.Instance, seeds map[int]Effort) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(storedEffort{effortVersion, seeds}); err != nil {
		return err
	}
	return in.WriteFile(effortFile, filepath.Join(in.Dir, effortFile), data.Bytes())
}

// LoadEffort reads what SaveEffort wrote. Without it every seed merely counts as
// not yet fuzzed, so a file that cannot be read is an empty one.
func LoadEffort(in workspace.Instance) map[int]Effort {
	var stored storedEffort
	data, err := os.ReadFile(filepath.Join(in.Dir, effortFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&stored) != nil || stored.Version != effortVersion {
		return nil
	}
	return stored.Seeds
}
