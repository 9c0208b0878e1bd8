package rewrite

import (
	"time"

	"spotfuzz/internal/target/abi"
	"spotfuzz/rewrite/internal/cfg"
)

// Summary says what a rewrite did.
type Summary struct {
	// Program is the path of the rewritten program.
	Program string `json:"program"`
	// Modules has the program first, unless that is a library's driver, and then its libraries.
	Modules []ModuleSummary `json:"modules"`
	Seconds float64         `json:"seconds"`
}

// ModuleSummary says what was done to one file.
type ModuleSummary struct {
	Name      string `json:"name"`
	Path      string `json:"path"`
	Functions int    `json:"functions"`
	Blocks    int    `json:"blocks"`
	Edges     int    `json:"edges"`
	// Probes is how many of the edges the fast build counts.
	Probes int `json:"probes"`
	// Instrumented is the share of the code's bytes that was moved, from 0 to 1.
	// Padding and the procedure linkage table do not count as code.
	Instrumented float64    `json:"instrumented"`
	Kept         []cfg.Kept `json:"kept"`
}

func (j *job) summary(took time.Duration) *Summary {
	s := &Summary{Program: j.manifest.File(abi.Fast, 0), Seconds: took.Seconds()}
	for _, m := range j.modules {
		e := m.entry()
		if e.Driver {
			continue
		}
		ms := ModuleSummary{
			Name: e.Name, Path: e.Path, Functions: len(m.graph.Functions), Blocks: len(m.graph.Blocks),
			Edges: int(e.Edges - e.Cells), Probes: int(e.Probed - e.Cells), Kept: append([]cfg.Kept{}, m.graph.Kept...),
		}
		moved, kept := 0, 0
		for i := range m.graph.Blocks {
			moved += int(m.graph.Blocks[i].Size)
		}
		for _, k := range m.graph.Kept {
			kept += k.Bytes
		}
		ms.Instrumented = float64(moved) / float64(max(1, moved+kept))
		s.Modules = append(s.Modules, ms)
	}
	return s
}
