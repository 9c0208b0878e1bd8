package corpus

import (
	"cmp"
	"os"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/hotspot"
	"spotfuzz/internal/base/edgeset"
	"spotfuzz/internal/store/workspace"
)

// Seed is a queue entry with what the campaign learned of it.
type Seed struct {
	workspace.Entry
	Effort
	Size    int
	RunTime time.Duration // of one run
	// Pioneer is set if it may take an edge that no earlier seed does.
	Pioneer bool
	// Model is the seed's index in History.Model, or -1 if it has not been profiled.
	Model int
}

// History is a campaign as its files tell it. The campaign may still be running.
type History struct {
	Seeds []Seed // in id order
	Model *hotspot.Model
	// Target identifies what the measurements were made on.
	Target string
	// Bugs gives the bug of each crash, by id, where it is known.
	Bugs map[int]string

	edges []hotspot.Edge
}

// Load reads an instance without running anything.
func Load(in workspace.Instance) (*History, error) {
	entries, err := in.Entries(workspace.Queue)
	if err != nil {
		return nil, err
	}
	h := &History{Seeds: make([]Seed, len(entries)), Model: hotspot.New(), Bugs: map[int]string{}}
	effort := LoadEffort(in)
	for i, e := range entries {
		info, err := os.Stat(e.Path)
		if err != nil {
			return nil, err
		}
		h.Seeds[i] = Seed{Entry: e, Effort: effort[e.ID], Size: int(info.Size()), Pioneer: e.NewCov || e.Orig != "", Model: -1}
	}
	var reached edgeset.Bitmap
	_, err = readJournal(in, func(r *Record) bool {
		i, queued := findEntry(entries, r.ID)
		switch {
		case r.Kind == kindTarget:
			h.Target = r.Text
		case r.Kind == Crash && r.Text != "":
			h.Bugs[r.ID] = r.Text
		case r.Kind == Calibrated && queued:
			h.Seeds[i].RunTime = r.Time
			h.Seeds[i].Pioneer = addEdges(&reached, r.Hits)
		case r.Kind == Profiled && queued:
			h.AddProfile(i, r.Profile)
		}
		return true
	})
	h.Model.Refresh()
	return h, err
}

// addEdges reports whether any was new.
func addEdges(reached *edgeset.Bitmap, hits []exec.Hit) (grew bool) {
	for _, hit := range hits {
		if !reached.Has(hit.Edge) {
			reached.Put(hit.Edge, true)
			grew = true
		}
	}
	return grew
}

// AddProfile enters Seeds[i] into the model, unless it is there. Refresh the model after the last.
func (h *History) AddProfile(i int, profile []exec.EdgeTime) {
	if h.Seeds[i].Model >= 0 {
		return
	}
	h.edges = h.edges[:0]
	for _, e := range profile {
		h.edges = append(h.edges, hotspot.Edge{ID: e.Edge, Count: e.Count, Cycles: e.Cycles})
	}
	h.Seeds[i].Model = h.Model.Add(h.edges)
}

// Multiplier is the paper's factor on a profiled seed's energy: by hits alone if no edge was timed.
func (h *History) Multiplier(s Seed) float64 {
	if h.Model.Threshold() == 0 {
		return h.Model.Multiplier(s.Model, 1)
	}
	return h.Model.Multiplier(s.Model, hotspot.Weight)
}

// ForgetProfiles empties the model, as when the target has changed.
func (h *History) ForgetProfiles() {
	h.Model = hotspot.New()
	for i := range h.Seeds {
		h.Seeds[i].Model = -1
	}
}

func findEntry(entries []workspace.Entry, id int) (int, bool) {
	return slices.BinarySearchFunc(entries, id, func(e workspace.Entry, id int) int { return cmp.Compare(e.ID, id) })
}
