package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// DefaultSeed starts a campaign that was given none, as it starts the paper's.
const DefaultSeed = " "

// ListSeeds returns the files that -i names: one file, every file below a
// folder, or the queues of a campaign's folder, be it ours or AFL++'s.
func ListSeeds(path string) ([]string, error) {
	// A trailing separator makes the walk follow a link to a folder.
	root := path + string(filepath.Separator)
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot read the seeds: %w", err)
	} else if !info.IsDir() {
		root = path
	}
	var files []string
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("cannot read the seeds: %w", err)
		case !d.IsDir():
			// Opening a pipe or a device could block for ever.
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
			}
			return nil
		case path != root && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		}
		queued, err := campaignQueues(path)
		if len(queued) == 0 {
			return err
		}
		files = append(files, queued...)
		return fs.SkipDir
	})
	return files, err
}

// campaignQueues lists the queue entries of dir, if it is an instance or holds some.
func campaignQueues(dir string) ([]string, error) {
	instances, err := (&workspace.Workspace{Dir: dir}).Instances()
	if err != nil {
		return nil, fmt.Errorf("cannot read the seeds: %w", err)
	}
	var files []string
	for _, in := range append(instances, workspace.Instance{Dir: dir}) {
		entries, err := in.Entries(workspace.Queue)
		if err != nil && !errors.Is(err, unix.ENOTDIR) {
			return nil, err
		}
		for _, e := range entries {
			files = append(files, e.Path)
		}
	}
	return files, nil
}

// Buffer is memory for one input at a time.
type Buffer struct {
	Data  []byte
	parts []input.Part
}

// Parse returns the input that Data holds, cut to limit, and reports whether it was longer. It lasts until the next call.
func (b *Buffer) Parse(form input.Form, limit int) (in input.Input, cut bool) {
	in = form.Parse(b.parts, b.Data)
	b.parts = in.Parts
	if form.Size(in) > limit {
		return form.Cut(in, limit), true
	}
	return in, false
}

// Read is ReadInput, and then Parse.
func (b *Buffer) Read(form input.Form, path string, limit int) (in input.Input, cut bool, err error) {
	b.Data, cut, err = ReadInput(b.Data, path, form.StoredLimit(limit))
	in, over := b.Parse(form, limit)
	return in, cut || over, err
}

// ReadInput reads at most limit bytes of a file into buf's memory, and reports whether there were more.
func ReadInput(buf []byte, path string, limit int) (data []byte, cut bool, err error) {
	// Fuzzing reads an input for every few batches, and os.Open costs several more system calls.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = unix.Close(fd) }()
	data = buf[:0]
	for len(data) <= limit {
		if len(data) == cap(data) {
			// Growing step by step would leave several times a long input behind.
			const spare = 4096
			var status unix.Stat_t
			_ = unix.Fstat(fd, &status) // without a size it does grow so
			data = slices.Grow(data, max(min(int(status.Size), limit)-len(data), 0)+spare)
		}
		n, err := unix.Read(fd, data[len(data):min(cap(data), limit+1)])
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return nil, false, &fs.PathError{Op: "read", Path: path, Err: err}
		case n == 0:
			return data, false, nil
		default:
			data = data[:len(data)+n]
		}
	}
	return data[:limit], true, nil
}
