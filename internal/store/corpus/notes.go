package corpus

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"spotfuzz/internal/store/workspace"
)

// These files are each written whole, as a few values in gob's encoding.

func save(in workspace.Instance, name string, values ...any) error {
	var data bytes.Buffer
	encoder := gob.NewEncoder(&data)
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return err
		}
	}
	return in.WriteFile(name, filepath.Join(in.Dir, name), data.Bytes())
}

func load(in workspace.Instance, name string, values ...any) error {
	data, err := os.ReadFile(filepath.Join(in.Dir, name))
	decoder := gob.NewDecoder(bytes.NewReader(data))
	for i := 0; i < len(values) && err == nil; i++ {
		err = decoder.Decode(values[i])
	}
	return err
}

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
	return save(in, effortFile, storedEffort{effortVersion, seeds})
}

// LoadEffort reads what SaveEffort wrote. Without it every seed merely counts as
// not yet fuzzed, so a file that cannot be read is an empty one.
func LoadEffort(in workspace.Instance) map[int]Effort {
	var stored storedEffort
	if load(in, effortFile, &stored) != nil || stored.Version != effortVersion {
		return nil
	}
	return stored.Seeds
}

// Lessons is the file in which one worker keeps what it has learned of a program.
// All of that can be learned again, so a file that cannot be used counts as none.
type Lessons struct {
	Instance workspace.Instance
	Target   string // identifies the program
	Worker   int
}

const lessonsVersion = 1

type lessonsHeader struct {
	Version int
	Target  string
}

func (l Lessons) name() string { return fmt.Sprintf("lessons.%d", l.Worker) }

// Save writes a value whole.
func (l Lessons) Save(value any) error {
	return save(l.Instance, l.name(), lessonsHeader{lessonsVersion, l.Target}, value)
}

// Load reads what Save wrote for the same program, and reports whether it could. If not, the value is of no use.
func (l Lessons) Load(value any) bool {
	var header lessonsHeader
	return load(l.Instance, l.name(), &header, value) == nil && header == lessonsHeader{lessonsVersion, l.Target}
}

const suspectsFile = "suspects"

// SaveSuspects replaces the inputs that wait to be examined for memory errors.
func SaveSuspects(in workspace.Instance, inputs [][]byte) error {
	if len(inputs) > 0 {
		return save(in, suspectsFile, inputs)
	}
	if err := os.Remove(filepath.Join(in.Dir, suspectsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// LoadSuspects reads what SaveSuspects wrote.
func LoadSuspects(in workspace.Instance) (inputs [][]byte, err error) {
	if err = load(in, suspectsFile, &inputs); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return inputs, err
}
