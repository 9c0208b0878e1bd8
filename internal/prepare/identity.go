package prepare

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"spotfuzz/internal/base/release"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/places"
)

// Identity changes with anything that decides which edges an input takes, or their ids.
func (r Runner) Identity() string {
	config, ids := r.w.Config(), r.selected.Name()
	config.TargetDir, config.Timeout, config.Expected, config.Program.Unchanged = "", 0, nil, nil
	if r.selected.Can().Rewritten {
		ids = "fork" // the word for all that run the builds, since they share their ids
	}
	manifest, _ := target.Open(r.w.TargetDir()) // there may be none
	if manifest != nil {
		manifest.Files = nil // they say nothing about edges
	}
	choices := r.w.Rewrite
	choices.Found, choices.Unfit = nil, nil // the manifest has those that were taken in
	described, _ := json.Marshal([]any{release.Version(), r.w.SHA256, choices, config, ids, manifest})
	return fmt.Sprintf("%x", sha256.Sum256(described))
}

// EdgeNames is nil, and so knows no edge, where ids do not come from the target's tables.
func (r Runner) EdgeNames() *places.Edges {
	if !r.selected.Can().Tables {
		return nil
	}
	edges, err := places.OpenEdges(r.w.TargetDir())
	if err != nil {
		return nil
	}
	return edges
}
