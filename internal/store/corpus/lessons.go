package corpus

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"spotfuzz/internal/store/workspace"
)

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
	var data bytes.Buffer
	encoder := gob.NewEncoder(&data)
	if err := errors.Join(encoder.Encode(lessonsHeader{lessonsVersion, l.Target}), encoder.Encode(value)); err != nil {
		return err
	}
	return l.Instance.WriteFile(l.name(), filepath.Join(l.Instance.Dir, l.name()), data.Bytes())
}

// Load reads what Save wrote for the same program, and reports whether it could.
func (l Lessons) Load(value any) bool {
	data, err := os.ReadFile(filepath.Join(l.Instance.Dir, l.name()))
	if err != nil {
		return false
	}
	var header lessonsHeader
	decoder := gob.NewDecoder(bytes.NewReader(data))
	return decoder.Decode(&header) == nil && header == lessonsHeader{lessonsVersion, l.Target} && decoder.Decode(value) == nil
}
