package job

import (
	"errors"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/output/heat"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// The sample on which savings are measured ends at whichever of these comes first.
const (
	savingsSeeds = 200
	savingsTime  = 2 * time.Second
)

// measureSavings times a sample of a campaign's seeds with shortcuts and without. It returns nil if the campaign took none,
// and for a guest, whose timed build has none.
func measureSavings(t *prepare.Target, in workspace.Instance, seeds []corpus.Seed) (_ *heat.Savings, err error) {
	if stats, _ := in.Stats(); stats["shortcuts"] != "on" || !t.Selected.Can().Shortcuts || t.Selected.Can().Emulated {
		return nil, nil
	}
	config := t.Config()
	config.Shortcuts = true
	executor, err := executors.New(t.Selected.Name(), config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, executor.Close()) }()
	savings, began := new(heat.Savings), time.Now()
	for i := 0; i < len(seeds) && (i == 0 || time.Since(began) < savingsTime); i += 1 + len(seeds)/savingsSeeds {
		seed, err := t.Runner.Read(seeds[i].Path)
		if err != nil {
			return nil, err
		}
		var profiles [2][]exec.EdgeTime
		for j := range profiles {
			request := exec.Profile(seed)
			request.Shortcuts = j == 1
			response, err := executor.Run(request)
			if err != nil {
				return nil, err
			}
			profiles[j] = slices.Clone(response.Edges)
		}
		savings.Add(profiles[0], profiles[1])
	}
	savings.Finish(t.Runner.EdgeNames())
	return savings, nil
}
