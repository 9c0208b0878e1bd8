package dialogs

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"spotfuzz/internal/target/messages"
)

// Blank is the input of a campaign that was given no seed: a word on a line, so
// that a program that waits for a line's end gets as far as comparing the word.
var Blank = messages.List{[]byte("hello\r\n")}.Bytes()

// Convert writes the inputs in files below dir, each cut to limit bytes, and returns
// their paths. An input has its file's name, numbered if it is one of several.
func (r Reader) Convert(files []string, dir string, limit int) ([]string, error) {
	var paths []string
	cut := 0
	for i, file := range files {
		inputs, err := r.Read(file)
		if err != nil {
			return nil, err
		}
		// Files in different folders may have one name.
		folder := filepath.Join(dir, strconv.Itoa(i))
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return nil, err
		}
		for n, input := range inputs {
			path := filepath.Join(folder, filepath.Base(file))
			if len(inputs) > 1 {
				path = filepath.Join(folder, fmt.Sprintf("%.50s-%d", filepath.Base(file), n+1))
			}
			if len(input) > limit {
				input, cut = messages.Parse(nil, input).Append(nil, limit), cut+1
			}
			if err := os.WriteFile(path, input, 0o644); err != nil {
				return nil, err
			}
			paths = append(paths, path)
		}
	}
	if cut > 0 {
		r.Notef("conversations cut to %d bytes: %d", limit, cut)
	}
	return paths, nil
}
