package job

import (
	"os"
	"path/filepath"
	"slices"

	"spotfuzz/internal/output/console"
	"spotfuzz/internal/store/workspace"
)

// owedSeeds puts before -i the seeds that an earlier session was stopped while taking in.
func (f *Fuzz) owedSeeds(in workspace.Instance) error {
	queue, err := in.Entries(workspace.Queue)
	if err != nil {
		return err
	}
	last, _ := in.Options()
	f.Config.AllSeeds = len(queue) == 0 || last.AllSeeds
	var paths []string
	for _, path := range last.Seeds {
		if _, err := os.Stat(path); err != nil {
			console.Notef("not all seeds were taken in, and the rest cannot be now: %v", err)
		} else if len(queue) > 0 || len(f.Seeds) == 0 { // seeds that gave nothing are replaced by those typed now
			paths = append(paths, path)
		}
	}
	for _, path := range f.Seeds {
		if path == "-" { // AFL++'s way of saying resume
			continue
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		if !slices.Contains(f.seedPaths, absolute) {
			f.seedPaths = append(f.seedPaths, absolute)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(f.seedPaths, path) })
	f.Seeds, f.seedPaths = append(slices.Clone(paths), f.Seeds...), append(paths, f.seedPaths...)
	return nil
}

// oweEarly adds -i to the seeds that a workspace owes, at once: the program has yet to be
// looked at and rewritten, which can take minutes and be interrupted.
func (f *Fuzz) oweEarly(dir string) error {
	w, err := workspace.Open(dir)
	if err != nil || len(f.Seeds) == 0 {
		return nil // with no program, there is nothing to resume
	}
	in := w.Instance(f.Name)
	lock, err := in.Lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	queue, err := in.Entries(workspace.Queue)
	if err != nil {
		return err
	}
	options, _ := in.Options()
	for _, path := range f.Seeds {
		absolute, err := filepath.Abs(path)
		if _, missing := os.Stat(path); err == nil && missing == nil && !slices.Contains(options.Seeds, absolute) {
			options.Seeds, options.AllSeeds = append(options.Seeds, absolute), options.AllSeeds || len(queue) == 0
		}
	}
	return in.SaveOptions(options)
}

// oweSeeds saves the options with the seeds that are to be taken in, and has
// them saved again without those once that is done.
func (s *session) oweSeeds(options workspace.Options, paths []string) error {
	in := s.config.Instance
	s.config.SeedsTaken = func() error {
		s.config.Seeds, s.config.AllSeeds = nil, false // the running campaign has its own copy
		return in.SaveOptions(options)
	}
	owing := options
	owing.Seeds, owing.AllSeeds = paths, s.config.AllSeeds && len(paths) > 0
	return in.SaveOptions(owing)
}
