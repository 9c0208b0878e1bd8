// Package campaign is the fuzzing loop: workers take turns on the seeds of one
// queue, and keep the mutants that reach something new, crash or hang.
//
// This package takes in the seeds, starts the workers and writes the statistics. The
// rest is in these, each of which imports only those after it:
//
//	stages  what a worker does on a turn: mutating, solving, learning, trimming
//	trust   running inputs, and calibrating and confirming what they find
//	finds   the queue, the crashes and the hangs
//	ledger  the runs and the time, and each stage's share
//	stats   what the user is told
package campaign

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stages"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/sched"
)

// Campaign starts the workers, and holds the parts that they share.
type Campaign struct {
	config    Config
	archive   *finds.Archive
	accounts  *ledger.Accounts
	stages    []*ledger.Account
	queue     *finds.Queue
	faults    *finds.Faults
	costs     *stages.Costs // nil unless it seeks them
	panel     *trust.Panel
	trends    *trends
	progress  progress
	inbox     finds.Inbox
	libraries []*custom.Library
}

// New prepares a campaign, which goes on from whatever its instance holds.
func New(config Config) (*Campaign, error) {
	libraries, err := openLibraries(&config)
	if err != nil {
		return nil, err
	}
	if goal := config.Goal; goal != nil {
		if goal.Route, err = goal.Locate(); err != nil {
			return nil, err
		}
	}
	store, err := corpus.Open(config.Instance)
	if err != nil {
		return nil, err
	}
	past := finds.LoadPast(config.Instance, store)
	c := &Campaign{config: config, archive: finds.NewArchive(store, config.Target.Form), accounts: ledger.NewAccounts(past.Time, past.Runs), inbox: make(finds.Inbox, 1), libraries: libraries}
	c.stages = stages.OpenAccounts(c.accounts)
	c.queue = finds.NewQueue(finds.QueueConfig{
		MaxLen: config.MaxLen, Schedule: sched.NewQueue(config.Schedule, config.RandSeed),
		Cells: config.Target.Cells, Goal: config.Goal, Entered: config.Entered, Notef: c.config.notef,
	}, c.archive, c.accounts, past)
	c.faults = finds.NewFaults(c.queue, config.UntilCrash, config.Ignore, past)
	if config.uses("costs") || config.Schedule.Climbs() {
		c.costs = stages.NewCosts(config.Instance, config.Target.Identity, config.Target.NameEdge)
	}
	c.panel = trust.NewPanel(c.program(), config.Workers, config.Timeout, c.queue, c.faults, c.config.notef)
	c.panel.Leashes = config.uses("leash")
	c.trends = &trends{started: c.accounts.Started, historyStep: 1}
	return c, nil
}

// Run fuzzes until ctx is done or a limit is reached. Call it once.
func (c *Campaign) Run(ctx context.Context) error {
	ctx = c.panel.OpenBacklog(ctx, c.config.Instance)
	if c.config.MaxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.config.MaxTime)
		defer cancel()
	}
	cores, release := parallel.ClaimCores(c.config.Cores, c.config.Workers)
	defer release()
	if len(cores) < c.config.Workers && !c.config.Cores.None {
		c.config.notef("only %d of the %d cores needed are free of other fuzzers, so speed will suffer", len(cores), c.config.Workers)
	}

	saving, examining := custom.NewChain(c.libraries, c.config.RandSeed), custom.NewChain(c.libraries, c.config.RandSeed)
	defer saving.Close()
	defer examining.Close()
	c.panel.SaveProcessed(saving, c.config.Custom.KeepOriginal)
	group, ctx := errgroup.WithContext(ctx)
	ready := make(chan struct{})
	for i := range c.config.Workers {
		group.Go(func() error {
			if i < len(cores) {
				if err := parallel.Pin(cores[i]); err != nil {
					c.config.notef("cannot keep to core %d (%v), so speed will suffer", cores[i], err)
				}
			}
			return c.work(ctx, i, ready)
		})
	}
	for _, task := range []func(context.Context) error{c.keepRecords, c.panel.WatchHangs, c.listen} {
		group.Go(func() error {
			if !await(ctx, ready) {
				return nil
			}
			return task(ctx)
		})
	}

	err := group.Wait()
	c.noteSlowest()
	err = c.panel.CloseBacklog(err, c.config.Instance, examining)
	closing := errors.Join(c.writeRecords(true), c.archive.Close(), c.queue.Aim.Conclude(c.queue.List()))
	if err != nil {
		return err
	}
	return closing
}

// listen does not wait for the sources, since one may block for long.
func (c *Campaign) listen(ctx context.Context) error {
	for _, source := range c.config.Sources {
		go c.inbox.Listen(ctx, source)
	}
	return nil
}

// noteSlowest names the result of a climb, and the loop that is responsible.
func (c *Campaign) noteSlowest() {
	if s := c.queue.Slowest(); s.Seed != nil && c.config.Schedule.Climbs() {
		c.config.notef("the slowest input is %s\nits hottest loop runs %d times, at %s",
			s.Seed.Path, s.Loop.Count, c.config.Target.NameEdge(s.Loop.Edge))
	}
}
