package prepare

import (
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
)

// Pin notes the files that the target was made from. It fails if the program has changed since.
func (t *Target) Pin() (*launch.Pins, error) {
	files := []string{t.Program.Path}
	if manifest, err := target.Open(t.TargetDir()); err == nil && t.ExecutorName() != executors.Qemu {
		for _, module := range manifest.Modules[1:] {
			files = append(files, module.Path)
		}
	}
	pins, err := launch.Pin(files...)
	if sum, _ := hashFile(t.Program.Path); sum != t.SHA256 {
		return nil, launch.Replaced(t.Program.Path)
	}
	return pins, err
}
