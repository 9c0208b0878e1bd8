package triage

import (
	"fmt"
	"io"
	"os"
)

// maxFile is the largest file that is replayed. It is far above any input of a
// campaign, and is held in memory twice: by us, and in the program's scratch space.
const maxFile = 256 << 20

func tooLarge(path string) error {
	return fmt.Errorf("%s is over the limit of %d MiB for an input; cut it down first", path, maxFile>>20)
}

// checkSizes refuses a list of files before any is run.
func checkSizes(paths ...string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if info.Size() > maxFile {
			return tooLarge(path)
		}
	}
	return nil
}

// ReadFile reads an input that the user has named, which may be a pipe or a device.
func ReadFile(path string) ([]byte, error) {
	if err := checkSizes(path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(data) > maxFile {
		return nil, tooLarge(path)
	}
	return data, err
}
