package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"spotfuzz/exec"
	"spotfuzz/internal/base/stored"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/world"
)

const (
	worldFile    = "world.json"
	worldVersion = 1
)

type versionedWorld struct {
	Version int `json:"version"`
	storedWorld
}

// readWorld chooses a world if none is stored.
func (w *Workspace) readWorld() error {
	path := filepath.Join(w.Dir, worldFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		w.World = exec.World(world.New())
		return nil
	}
	var read versionedWorld
	if err == nil {
		err = stored.Unmarshal(data, &read)
	}
	if err == nil && read.Version != worldVersion {
		return fmt.Errorf("%s has format version %d, and this spotfuzz reads version %d; use the release that wrote it", path, read.Version, worldVersion)
	}
	if err == nil {
		err = world.Check(abi.World(read.storedWorld))
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); delete it for a new world, in which inputs that hold a time may do less", path, err)
	}
	w.World = exec.World(read.storedWorld)
	return nil
}

// KeepWorld stores the world, or reads it if one is stored already. The caller
// holds LockTarget, so commands that start together agree on one.
func (w *Workspace) KeepWorld() error {
	path := filepath.Join(w.Dir, worldFile)
	if _, err := os.Stat(path); err == nil {
		return w.readWorld()
	}
	data, err := stored.Marshal(versionedWorld{worldVersion, storedWorld(w.World)})
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o644)
}
