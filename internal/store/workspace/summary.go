package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// Summary is one campaign as `spotfuzz status` shows it.
type Summary struct {
	Name     string `json:"name"`
	Running  bool   `json:"running"`
	Program  string `json:"program"`
	Executor string `json:"executor"` // empty for AFL++
	// ExecutorNote says why runs are handed to a slower executor.
	ExecutorNote  string  `json:"executor_note,omitempty"`
	ForkFallbacks uint64  `json:"fork_fallbacks"`
	ForkedShare   float64 `json:"forked_share"` // percent of the runs

	RunTime     int64   `json:"run_time"` // seconds
	Execs       uint64  `json:"execs"`
	ExecsPerSec float64 `json:"execs_per_sec"`

	Edges     int     `json:"edges"`
	Queue     int     `json:"queue"`
	Stability float64 `json:"stability"` // percent

	Bugs        int `json:"bugs"`
	Ignored     int `json:"ignored_bugs"`
	Crashes     int `json:"crashes"`
	Unconfirmed int `json:"unconfirmed_crashes"`
	Hangs       int `json:"hangs"`

	LastUpdate time.Time `json:"last_update,omitzero"`
	LastFind   time.Time `json:"last_find,omitzero"`
}

// Summarize picks out what matters. A running campaign's speed is that of its
// last minute, and a stopped one's is its mean.
func (s Stats) Summarize(name string, running bool) Summary {
	speed := s.Number("execs_per_sec")
	if recent := s.Number("execs_ps_last_min"); running && recent > 0 {
		speed = recent
	}
	return Summary{
		Name: name, Running: running, Program: s["afl_banner"],
		Executor: s["executor"], ExecutorNote: s["executor_note"], ForkFallbacks: uint64(s.Number("fork_fallbacks")),
		ForkedShare: s.Number("forked_share"),
		RunTime:     int64(s.Number("run_time")), Execs: uint64(s.Number("execs_done")), ExecsPerSec: speed,
		Edges: int(s.Number("edges_found")), Queue: int(s.Number("corpus_count")), Stability: s.Number("stability"),
		Bugs: int(s.Number("bugs")), Ignored: int(s.Number("ignored_bugs")), Crashes: int(s.Number("saved_crashes")),
		Unconfirmed: int(s.Number("unconfirmed_crashes")), Hangs: int(s.Number("saved_hangs")),
		LastUpdate: s.Time("last_update"), LastFind: s.Time("last_find"),
	}
}

// Summaries describes the campaigns that have written statistics. It fails if there are none.
func (w *Workspace) Summaries() ([]Summary, error) {
	instances, err := w.Instances()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var summaries []Summary
	for _, in := range instances {
		stats, err := in.Stats()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, stats.Summarize(in.Name, in.Running()))
	}
	if len(summaries) == 0 {
		return nil, fmt.Errorf("no campaign has run in %s; start one with `spotfuzz fuzz`, or name another workspace with -o", w.Dir)
	}
	return summaries, nil
}
