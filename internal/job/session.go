package job

import (
	"context"
	"errors"
	"os"
	"runtime/debug"

	"spotfuzz/internal/campaign"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/output/ui"
	"spotfuzz/internal/store/workspace"
)

// runCampaign fuzzes, and shows how it goes, until a limit or a signal ends it.
func runCampaign(config campaign.Config, o *Outposts) error {
	// The heap is mostly the seeds' edges, which hold no pointers, so collecting often is cheap.
	debug.FreeOSMemory()
	debug.SetGCPercent(25)
	ctx, stop := console.UntilInterrupted()
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends us at once

	display := ui.New(os.Stdout, func(message string) { console.Notef("%s", message) })
	config.Notify = display.Notify
	c, stopSync, err := o.newCampaign(config)
	if err != nil {
		return err
	}
	defer stopSync()
	err = display.Show(c.Status, stop, func() error { return c.Run(ctx) })
	if s := c.Status(); s.Crashes > 0 && (err == nil || errors.Is(err, campaign.ErrCrashFound)) {
		console.Notef("the crashes are in %s; `spotfuzz triage` explains them", config.Instance.Path(workspace.Crashes))
	}
	return err
}
