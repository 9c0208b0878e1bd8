package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/dict"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/stages"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/run/executors/ptrace"
	"spotfuzz/internal/run/launch"
	"spotfuzz/internal/target"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/places"
	"spotfuzz/internal/target/shells"
	"spotfuzz/internal/target/world"
	"spotfuzz/internal/triage"
)

// campaignTarget wires a prepared workspace's program to a campaign.
func campaignTarget(t *prepare.Target, shortcuts bool, ignore []string) campaign.Target {
	name, config := t.Selected.Name(), t.Config()
	can, given, edges := executors.For(name, config), t.Delivery(), sync.OnceValue(t.Runner.EdgeNames)
	can.Shortcuts, can.Checks = can.Shortcuts && shortcuts, can.Checks && !t.Unchecked
	quick := config
	quick.Shortcuts = can.Shortcuts
	wired := campaign.Target{
		Name: t.Program.Name(), Identity: t.Runner.Identity(), Form: given.Form, Blank: given.Blank, BlankName: given.BlankName,
		Program: trust.Program{
			Abilities: can, ChecksHeap: t.Program.HeapCheck,
			NewExecutor: func() (exec.Executor, error) { return executors.New(name, quick) },
		},
		NameEdge: func(id uint32) string {
			if edge, ok := edges().Lookup(id); ok {
				return edge.To.String()
			}
			return fmt.Sprint("edge ", id)
		},
	}
	files := []string{t.Program.Path}
	if manifest, err := target.Open(t.TargetDir()); err == nil && can.Tables {
		files = nil
		for _, module := range manifest.Modules {
			wired.Edges += int(module.Probed - module.Cells)
			wired.Cells = append(wired.Cells, abi.Span{Offset: module.FirstEdge, Size: module.Cells})
			files = append(files, module.Path)
		}
		wired.PanicEdges = places.PanicEdges(manifest)
	}
	wired.Words, wired.Keywords, wired.Clues = dict.Words(files...), dict.InOrder(files...), cluesOf(t, files)
	wired.Injection = injectionOf(t.Program)
	// Where the original cannot write, the simulation is the more faithful of the two.
	traceable := can.Simulated && can.Tables && !config.HasPoints() && launch.WritesSucceed(config.Program)
	if traceable && t.Executor == "" {
		unsimulated := executors.First(func(can exec.Abilities) bool { return can.Tables && !can.Simulated })
		wired.NewUnsimulated = func() (exec.Executor, error) { return executors.New(unsimulated, config) }
	}
	elsewhere := quick
	elsewhere.World = exec.World(world.Other(abi.World(config.World)))
	wired.NewElsewhere = func() (exec.Executor, error) { return executors.New(name, elsewhere) }
	screens := traceable && len(wired.PanicEdges) == 0 // the screen does not see a panic that the program lives through
	wired.NewConfirmer = func() (trust.Confirmer, error) {
		examiner, err := triage.Options{Unchecked: t.Unchecked, Quick: true, Ignore: ignore}.New(triage.ForCrashes(config))
		if err != nil {
			return nil, err
		}
		return &confirmer{examiner: examiner, config: config, given: given, screens: screens}, nil
	}
	return wired
}

func injectionOf(p exec.Program) stages.Injection {
	_, isShell := shells.Parse(p.Args)
	return stages.Injection{Command: exec.Command{Path: p.Path, Args: p.Args, IsScript: isShell}, Unsafe: launch.Incomplete(p)}
}

// confirmer replays a campaign's crashes as triage does.
type confirmer struct {
	examiner *triage.Examiner
	config   exec.Config
	given    delivery.Delivery
	// screens is set while there is a quicker way to run the original. The screen is started when first needed.
	screens bool
	screen  *ptrace.Screen
}

func (c *confirmer) SetTimeout(limit time.Duration) {
	most := triage.ForCrashes(c.config).Timeout
	c.examiner.SetTimeout(min(most, cmp.Or(limit, most)))
}

func (c *confirmer) Confirm(ctx context.Context, in input.Input) (finds.Verdict, error) {
	finding, err := c.examiner.ExamineUntil(ctx, c.given.Form.Bytes(in))
	return verdict(finding), err
}

func (c *confirmer) Compare(in input.Input, exitCode int) (finds.Verdict, bool, error) {
	finding, differs, err := c.examiner.Compare(c.given.Form.Bytes(in), exitCode)
	return verdict(finding), differs && (finding.Crash != nil || !c.given.Serves), err
}

func (c *confirmer) Doubts(in input.Input, exitCode int) (doubts bool) {
	var err error
	if c.screens && c.screen == nil {
		c.screen, err = ptrace.StartScreen(c.config)
	}
	if c.screens && err == nil {
		doubts, err = c.screen.Doubts(c.given.Form.Bytes(in), exitCode)
	}
	c.screens = c.screens && err == nil
	return doubts || !c.screens
}

func (c *confirmer) Outlast(ctx context.Context, in input.Input, limit time.Duration) (finds.Verdict, error) {
	finding, err := c.examiner.Outlast(ctx, c.given.Form.Bytes(in), limit)
	return verdict(finding), err
}

func (c *confirmer) Close() (err error) {
	if c.screen != nil {
		err = c.screen.Close()
	}
	return errors.Join(err, c.examiner.Close())
}

func verdict(f triage.Finding) finds.Verdict {
	if f.Crash == nil {
		return finds.Verdict{
			ExitCode: f.ExitCode, Concurrent: f.Concurrent, Wary: f.Wary, Excused: f.Excused, GaveUp: f.GaveUp,
			TimedOut: f.Status == exec.TimedOut, CutShort: f.CutShort, Duration: f.Duration,
		}
	}
	return finds.Verdict{Crashed: true, Signal: f.Signal, Bug: f.Crash.ID, IsAtFault: f.Crash.IsAtFault(), Symptom: f.Crash.Symptom(), Spared: f.Crash.Spared, Duration: f.Duration}
}
