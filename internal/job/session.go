package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/output/ui"
	"spotfuzz/internal/prepare"
	"spotfuzz/internal/store/workspace"
)

// session is one run of `fuzz`. It stops the campaign, rewrites and resumes
// whenever an input reaches a library that has no probes.
type session struct {
	target   *prepare.Target
	config   campaign.Config
	outposts *Outposts
	compare  bool // whether a new rewrite is compared with the original
	isNew    bool // whether the workspace or the seeds are, so that a hint is due
	display  *ui.Display
}

// run fuzzes, and shows how it goes, until a limit or a signal ends it.
func (s *session) run() error {
	ctx, stop := console.UntilInterrupted()
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends us at once

	s.display = ui.New(os.Stdout, func(message string) { console.Notef("%s", message) })
	s.config.Notify = s.display.Notify
	s.target.Note = func(format string, args ...any) { s.display.Notify(fmt.Sprintf(format, args...)) }
	deadline := time.Now().Add(s.config.MaxTime)
	for {
		status, lead, err := s.fuzz(ctx, stop)
		if err == nil && lead != "" && ctx.Err() == nil && s.hasLeft(deadline, status.SessionExecs) {
			if err := s.target.TakeIn(lead, s.compare); err != nil {
				return err
			}
			if ctx.Err() == nil && s.hasLeft(deadline, 0) {
				continue
			}
		}
		if status.Crashes > 0 && (err == nil || errors.Is(err, finds.ErrCrashFound)) {
			console.Notef("the crashes are in %s; `spotfuzz triage` explains them", s.config.Instance.Path(workspace.Crashes))
		}
		return err
	}
}

// hasLeft takes what has been spent off the limits, and reports whether they allow more.
func (s *session) hasLeft(deadline time.Time, runs uint64) bool {
	c := &s.config
	if c.MaxExecs > 0 && c.MaxExecs <= runs || c.MaxTime > 0 && time.Until(deadline) <= 0 {
		return false
	}
	if c.MaxExecs > 0 {
		c.MaxExecs -= runs
	}
	if c.MaxTime > 0 {
		c.MaxTime = max(time.Until(deadline), 1)
	}
	return true
}

// fuzz runs the campaign on the target as it is. If it was stopped for a
// library, lead is the queue's entry that reaches it.
func (s *session) fuzz(ctx context.Context, quit func()) (status stats.Status, lead string, err error) {
	use, err := s.target.UseTarget()
	if err != nil {
		return status, "", err
	}
	defer func() { _ = use.Close() }()
	lookout, err := s.target.NewLookout(s.compare)
	if err != nil {
		return status, "", err
	}
	pins, err := s.target.Builds.Pin()
	if err != nil {
		return status, "", err
	}
	s.target.Program.Unchanged = pins
	s.config.Target, s.config.Entered = campaignTarget(s.target, !s.config.NoShortcuts, s.config.Ignore), lookout.Offer
	// The heap is mostly the seeds' edges, which hold no pointers, so collecting often is cheap.
	debug.FreeOSMemory()
	debug.SetGCPercent(25)
	c, stopSync, err := s.outposts.newCampaign(s.config)
	if err != nil {
		return status, "", err
	}
	defer stopSync()

	if s.isNew {
		s.isNew = false
		defer s.hintVariables(ctx)()
	}
	ctx, stop := context.WithCancel(ctx)
	var looking sync.WaitGroup
	looking.Go(func() {
		lead = lookout.Await(ctx)
		if lead != "" {
			stop()
		}
	})
	var replaced error
	looking.Go(func() {
		replaced = pins.Await(ctx)
		stop()
	})
	err = s.display.Show(c.Status, quit, func() error { return c.Run(ctx) })
	stop()
	looking.Wait()
	return c.Status(), lead, cmp.Or(err, replaced)
}
