package job

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/dict"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/forkserver"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/run/startup"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/places"
	"spotfuzz/internal/triage"
)

// campaignTarget wires a prepared workspace's program to a campaign.
func campaignTarget(t *prepare.Target, shortcuts bool, ignore []string) campaign.Target {
	name, config := t.Selected.Name(), t.Config()
	quick := config
	manifest, err := target.Open(t.TargetDir())
	quick.Shortcuts = shortcuts && name == executors.Snapshot && err == nil && forkserver.HasShortcuts(manifest)
	edges := sync.OnceValue(t.Runner.EdgeNames)
	wired := campaign.Target{
		Name:       filepath.Base(t.Program.Path),
		Identity:   t.Runner.Identity(),
		Messages:   t.Program.Socket != "",
		ChecksHeap: t.Program.HeapCheck,
		NameEdge: func(id uint32) string {
			if edge, ok := edges().Lookup(id); ok {
				return edge.To.String()
			}
			return fmt.Sprint("edge ", id)
		},
		Start:         func() (exec.OldExecutor, error) { return executors.StartOld(name, quick) },
		Shortcuts:     quick.Shortcuts,
		StartProfiler: func() (exec.Profiler, error) { return executors.StartProfiler(name, config) },
		StartConfirmer: func() (campaign.Confirmer, error) {
			examiner, err := triage.Options{Unchecked: t.Unchecked, Quick: true, Ignore: ignore}.New(triage.ForCrashes(config))
			if err != nil {
				return nil, err
			}
			return confirmer{examiner, triage.ForCrashes(config).Timeout}, nil
		},
	}
	if name == executors.Snapshot {
		wired.StartReference = func() (exec.OldExecutor, error) { return executors.StartOld(executors.Fork, config) }
	}
	if name == executors.Snapshot || name == executors.Fork {
		wired.Simulated = true
		// Where the original cannot write, the simulation is the more faithful of the two.
		if t.Executor == "" && startup.Automatic(config) == nil && launch.WritesSucceed(config.Program) {
			wired.StartOriginal = func() (exec.OldExecutor, error) { return executors.StartOld(executors.Ptrace, config) }
		}
		wired.StartLogger = func() (campaign.CompareLogger, error) { return executors.NewOld(name, quick) }
	}
	if err == nil && name != executors.Qemu {
		if manifest.Checked && wired.Simulated && !t.Unchecked {
			checked := config
			checked.Program.HeapCheck = true
			wired.StartChecked = func() (exec.OldExecutor, error) { return executors.StartOld(name, checked) }
		}
		var files []string
		for _, module := range manifest.Modules {
			wired.Edges += int(module.Probed - module.Cells)
			wired.Cells = append(wired.Cells, abi.Span{Offset: module.FirstEdge, Size: module.Cells})
			files = append(files, module.Path)
		}
		wired.PanicEdges = places.PanicEdges(manifest)
		wired.Words = dict.Words(files...)
	}
	// The screen does not see a panic that the program lives through.
	if wired.Simulated && len(wired.PanicEdges) == 0 && startup.Automatic(config) == nil && launch.WritesSucceed(config.Program) {
		wired.StartScreen = func() (campaign.Screen, error) {
			screen, err := executors.StartScreen(config)
			if err != nil {
				return nil, err
			}
			return screen, nil
		}
	}
	return wired
}

// confirmer replays a campaign's crashes as triage does.
type confirmer struct {
	*triage.Examiner
	timeout time.Duration
}

func (c confirmer) SetTimeout(limit time.Duration) {
	c.Examiner.SetTimeout(min(c.timeout, cmp.Or(limit, c.timeout)))
}

func (c confirmer) Confirm(ctx context.Context, input []byte) (campaign.Verdict, error) {
	finding, err := c.ExamineUntil(ctx, input)
	return verdict(finding), err
}

func (c confirmer) Compare(input []byte, exitCode int) (campaign.Verdict, bool, error) {
	finding, differs, err := c.Examiner.Compare(input, exitCode)
	return verdict(finding), differs, err
}

func (c confirmer) Outlast(ctx context.Context, input []byte, limit time.Duration) (campaign.Verdict, error) {
	finding, err := c.Examiner.Outlast(ctx, input, limit)
	return verdict(finding), err
}

func verdict(f triage.Finding) campaign.Verdict {
	if f.Crash == nil {
		return campaign.Verdict{
			ExitCode: f.ExitCode, Concurrent: f.Concurrent, Wary: f.Wary, Excused: f.Excused,
			TimedOut: f.Status == exec.TimedOut, CutShort: f.CutShort, Duration: f.Duration,
		}
	}
	return campaign.Verdict{Crashed: true, Signal: f.Signal, Bug: f.Crash.ID, Spared: f.Crash.Spared, Duration: f.Duration}
}
