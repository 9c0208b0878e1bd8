package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"golang.org/x/sys/unix"
)

// DefaultInstance is the name of a campaign that -S does not name.
const DefaultInstance = "default"

// Folder is one of an instance's folders of inputs.
type Folder string

// The folders.
const (
	Queue   Folder = "queue"
	Crashes Folder = "crashes"
	Hangs   Folder = "hangs"
	// Unconfirmed holds crashes that did not repeat on unmodified code.
	Unconfirmed Folder = "unconfirmed"
	// Costs holds a folder for each Cost.
	Costs Folder = "costs"
)

// Instance is the folder of one campaign, ours or AFL++'s.
type Instance struct {
	Name string
	Dir  string
}

// AFL++ accepts the same names, so that each can be the other's peer.
var instanceName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,32}$`)

// CheckInstanceName says why a name cannot be an instance's.
func CheckInstanceName(name string) error {
	if !instanceName.MatchString(name) || name == targetDir {
		return fmt.Errorf("%q cannot name a campaign; use up to 32 letters, digits, - and _, and not %q", name, targetDir)
	}
	return nil
}

// Instance returns the instance of that name, which need not exist yet.
func (w *Workspace) Instance(name string) Instance {
	return Instance{Name: name, Dir: filepath.Join(w.Dir, name)}
}

// Instances lists the instances that have a queue, in name order.
func (w *Workspace) Instances() ([]Instance, error) {
	entries, err := os.ReadDir(w.Dir)
	if err != nil {
		return nil, err
	}
	var found []Instance
	for _, entry := range entries {
		in := w.Instance(entry.Name())
		if info, err := os.Stat(in.Path(Queue)); err == nil && info.IsDir() {
			found = append(found, in)
		}
	}
	return found, nil
}

// Choose returns the instance of that name. With no name it is the default
// instance or, failing that, the first of ours.
func (w *Workspace) Choose(name string) (Instance, error) {
	instances, err := w.Instances()
	if err != nil {
		return Instance{}, err
	}
	if i := slices.Index(instances, w.Instance(cmp.Or(name, DefaultInstance))); i >= 0 {
		return instances[i], nil
	}
	if name != "" || len(instances) == 0 {
		return Instance{}, fmt.Errorf("%s has no campaign named %q; start it with `spotfuzz fuzz`", w.Dir, cmp.Or(name, DefaultInstance))
	}
	ours := slices.IndexFunc(instances, func(in Instance) bool {
		stats, _ := in.Stats()
		return stats["executor"] != ""
	})
	return instances[max(ours, 0)], nil
}

// Path returns the path of one of the instance's folders.
func (in Instance) Path(folder Folder) string { return filepath.Join(in.Dir, string(folder)) }

// WriteFile atomically writes the file at path, which is inside the instance. The temporary file is
// named after writer, so concurrent writers need different names, and one left by a kill is reused.
// It does not wait for the disk, since a new campaign saves hundreds of inputs a second.
func (in Instance) WriteFile(writer, path string, data []byte) error {
	return in.write(writer, path, data, func(string) error { return nil })
}

// WriteLasting is WriteFile with fsync of the file and its folders, so that a power cut cannot lose it.
func (in Instance) WriteLasting(writer, path string, data []byte) error {
	if err := in.write(writer, path, data, flush); err != nil {
		return err
	}
	workspace := filepath.Dir(in.Dir)
	_ = flush(filepath.Dir(workspace)) // it may be closed to us
	return errors.Join(flush(filepath.Dir(path)), flush(in.Dir), flush(workspace))
}

func (in Instance) write(writer, path string, data []byte, beforeNaming func(temp string) error) error {
	temp := filepath.Join(in.Dir, "."+writer+".tmp")
	err := os.WriteFile(temp, data, 0o644)
	if err == nil {
		err = beforeNaming(temp)
	}
	if err != nil {
		_ = os.Remove(temp) // the first error is the one to tell
		return err
	}
	return os.Rename(temp, path)
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Sync(); !errors.Is(err, unix.EINVAL) { // some file systems flush no folders
		return err
	}
	return nil
}
