package job

import (
	"os"
	"path/filepath"
	"slices"

	"spotfuzz/internal/output/console"
	"spotfuzz/internal/store/workspace"
)

// Importing seeds can take minutes, and be interrupted. So a campaign's options list the
// paths of -i as owed until all are imported, and the next session imports the rest.

// owedSeeds puts the seeds that an earlier session still owes before those of -i.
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

// oweEarly adds -i to the owed seeds before the program is prepared, which can be interrupted too.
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
	defer lock.Close()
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

// oweSeeds saves the options with these paths owed, and has the campaign clear them when it has imported all.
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
