package corpus

import (
	"bytes"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"spotfuzz/internal/store/workspace"
)

const suspectsFile = "suspects"

// SaveSuspects replaces the inputs that wait to be examined for memory errors.
func SaveSuspects(in workspace.Instance, inputs [][]byte) error {
	path := filepath.Join(in.Dir, suspectsFile)
	if len(inputs) == 0 {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(inputs); err != nil {
		return err
	}
	return in.WriteFile(suspectsFile, path, data.Bytes())
}

// LoadSuspects reads what SaveSuspects wrote.
func LoadSuspects(in workspace.Instance) (inputs [][]byte, err error) {
	data, err := os.ReadFile(filepath.Join(in.Dir, suspectsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&inputs)
	}
	return inputs, err
}
