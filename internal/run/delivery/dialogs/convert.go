package dialogs

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// Convert writes the inputs in files below dir, each cut to limit bytes, and returns
// their paths, and the file that each is from. An input has its file's name, numbered if it is one of several.
func (r Reader) Convert(files []string, dir string, limit int) (paths []string, origins map[string]string, err error) {
	origins = map[string]string{}
	cut := 0
	for i, file := range files {
		inputs, err := r.Read(file)
		if err != nil {
			return nil, nil, err
		}
		// Files in different folders may have one name.
		folder := filepath.Join(dir, strconv.Itoa(i))
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return nil, nil, err
		}
		for n, in := range inputs {
			path := filepath.Join(folder, filepath.Base(file))
			if len(inputs) > 1 {
				path = filepath.Join(folder, fmt.Sprintf("%.50s-%d", filepath.Base(file), n+1))
			}
			if r.Form.Size(in) > limit {
				in, cut = r.Form.Cut(in, limit), cut+1
			}
			if err := os.WriteFile(path, r.Form.Bytes(in), 0o644); err != nil {
				return nil, nil, err
			}
			paths, origins[path] = append(paths, path), file
		}
	}
	if cut > 0 {
		r.Notef("conversations cut to %d bytes: %d", limit, cut)
	}
	return paths, origins, nil
}
