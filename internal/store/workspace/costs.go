package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"spotfuzz/internal/base/stored"
)

const (
	costVersion = 1
	costFile    = "cost.json"
)

// The kinds of cost.
const (
	TimeCost   = "time"
	MemoryCost = "memory"
)

// Cost is work that grows faster than the input, as a campaign has seen it. The original program has yet to bear it out.
type Cost struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	// Exponent is that of the cost in the repeats. Counted is set if it was fitted on exact counts.
	Exponent float64 `json:"exponent"`
	Counted  bool    `json:"counted"`
	// Repeats has how often each of its inputs repeats a span, in rising order.
	Repeats []int `json:"repeats"`
	// Edges are those that do the work. Their ids hold for the Target alone.
	Target string   `json:"target"`
	Edges  []uint32 `json:"edges"`

	Dir string `json:"-"`
}

// Input is the path of the input with so many repeats.
func (c Cost) Input(repeats int) string { return filepath.Join(c.Dir, fmt.Sprint("repeats-", repeats)) }

// SaveCost writes a new folder, with an input for each of Repeats. It is for the holder of the instance's lock.
func (in Instance) SaveCost(c Cost, inputs [][]byte) (dir string, err error) {
	if err := os.MkdirAll(in.Path(Costs), 0o755); err != nil {
		return "", err
	}
	for id := 0; c.Dir == "" || errors.Is(err, fs.ErrExist); id++ {
		c.Dir = filepath.Join(in.Path(Costs), fmt.Sprintf("%06d", id))
		err = os.Mkdir(c.Dir, 0o755)
	}
	for i := 0; err == nil && i < len(inputs); i++ {
		err = in.WriteLasting("cost", c.Input(c.Repeats[i]), inputs[i])
	}
	if err != nil {
		return "", err
	}
	c.Version = costVersion
	data, err := stored.Marshal(c)
	if err != nil {
		return "", err
	}
	return c.Dir, in.WriteLasting("cost", filepath.Join(c.Dir, costFile), data) // last, so that a cost is whole or absent
}

// Costs lists those of the instance, in the order in which they were found. With an error, it still lists those that it can read.
func (in Instance) Costs() (costs []Cost, failures error) {
	folders, err := os.ReadDir(in.Path(Costs))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, folder := range folders {
		c := Cost{Dir: filepath.Join(in.Path(Costs), folder.Name())}
		path := filepath.Join(c.Dir, costFile)
		data, err := os.ReadFile(path)
		if !folder.IsDir() || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = stored.Unmarshal(data, &c)
		}
		if c.Version > costVersion {
			err = fmt.Errorf("it has version %d, and needs a later spotfuzz", c.Version)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("cannot read %s: %w", path, err))
		} else {
			costs = append(costs, c)
		}
	}
	return costs, failures
}
