package finds

import (
	"time"

	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// Past is what a resumed campaign goes on from.
type Past struct {
	Time                          time.Duration
	Runs                          uint64
	cycles, dryCycles, imported   int
	lastFind, lastCrash, lastHang time.Time
}

// LoadPast reads an instance's statistics, if it has any.
func LoadPast(in workspace.Instance, store *corpus.Store) Past {
	saved, _ := in.Stats()
	p := Past{
		Time:      time.Duration(saved.Number("run_time")) * time.Second,
		Runs:      uint64(saved.Number("execs_done")),
		cycles:    int(saved.Number("cycles_done")),
		dryCycles: int(saved.Number("cycles_wo_finds")),
		imported:  int(saved.Number("corpus_imported")),
		lastFind:  saved.Time("last_find"), lastCrash: saved.Time("last_crash"), lastHang: saved.Time("last_hang"),
	}
	// After a kill the names are newer than the statistics, and time must not run backwards.
	for _, e := range store.Found(workspace.Queue) {
		p.Time, p.Runs = max(p.Time, e.Time), max(p.Runs, e.Execs)
	}
	return p
}
