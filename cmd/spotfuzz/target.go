package main

import (
	"fmt"
	"path/filepath"
	"sync"

	"spotfuzz/exec"
	"spotfuzz/internal/binary/symbols"
	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/dict"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target"
	"spotfuzz/internal/triage"
)

// campaignTarget wires a prepared workspace's program to a campaign.
func campaignTarget(w *workspace.Workspace) campaign.Target {
	name, config := executorName(w), w.Config()
	edges := sync.OnceValue(func() *symbols.Edges { return edgeNames(w) })
	t := campaign.Target{
		Name:       filepath.Base(w.Program.Path),
		Identity:   targetIdentity(w),
		ChecksHeap: w.Program.HeapCheck,
		NameEdge: func(id uint32) string {
			if edge, ok := edges().Lookup(id); ok {
				return edge.To.String()
			}
			return fmt.Sprint("edge ", id)
		},
		Start:         func() (exec.Executor, error) { return executors.Start(name, config) },
		StartProfiler: func() (exec.Profiler, error) { return executors.StartProfiler(name, config) },
		StartConfirmer: func() (campaign.Confirmer, error) {
			examiner, err := triage.New(triage.ForCrashes(config))
			if err != nil {
				return nil, err
			}
			return confirmer{examiner}, nil
		},
	}
	if name == executors.Snapshot {
		t.StartReference = func() (exec.Executor, error) { return executors.Start(executors.Fork, config) }
	}
	if name == executors.Snapshot || name == executors.Fork {
		t.StartLogger = func() (campaign.CompareLogger, error) { return forkserver.StartCompareLogger(config) }
	}
	if manifest, err := target.Open(w.TargetDir()); err == nil && name != executors.Qemu {
		var files []string
		for _, module := range manifest.Modules {
			t.Edges += int(module.Probed)
			files = append(files, module.Path)
		}
		t.Words = dict.Words(files...)
	}
	return t
}

// edgeNames is nil, and so knows no edge, where ids do not come from the target's tables.
func edgeNames(w *workspace.Workspace) *symbols.Edges {
	if executorName(w) == executors.Qemu {
		return nil
	}
	edges, err := symbols.OpenEdges(w.TargetDir())
	if err != nil {
		return nil
	}
	return edges
}

// confirmer replays a campaign's crashes as triage does.
type confirmer struct{ *triage.Examiner }

func (c confirmer) Confirm(input []byte) (campaign.Verdict, error) {
	finding, err := c.Examine(input)
	if err != nil || finding.Crash == nil {
		return campaign.Verdict{}, err
	}
	return campaign.Verdict{Crashed: true, Signal: finding.Signal, Bug: finding.Crash.ID}, nil
}
