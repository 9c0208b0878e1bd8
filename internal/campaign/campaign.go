// Package campaign is the fuzzing loop: workers take turns on the seeds of one
// queue, and keep the mutants that reach something new, crash or hang.
//
// The workers share a few parts, each with its own state and lock: the queue, the
// faults, the accounts, and the disputes over the executor. No part calls another
// or writes to disk while it holds its lock; writes go through the archive. A
// worker passes each turn through the list in stages.go.
package campaign

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"spotfuzz/exec"
	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/store/corpus"
)

// ErrCrashFound is how Run ends under Config.UntilCrash.
var ErrCrashFound = errors.New("found a crash")

// errDone unwinds a worker when the campaign has reached a limit or been cancelled.
var errDone = errors.New("the campaign is over")

// Campaign starts the workers, and holds the parts that they share.
type Campaign struct {
	config    Config
	archive   *archive
	accounts  *accounts
	queue     *queue
	faults    *faults
	panics    *panics
	disputes  *disputes
	executors *executors
	trends    *trends
	inbox     inbox
	libraries []*custom.Library
	given     givenBytes
	backlog   backlog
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
	past := loadPast(config.Instance, store)
	c := &Campaign{config: config, archive: newArchive(store), accounts: newAccounts(past), inbox: make(inbox, 1)}
	c.queue = newQueue(&c.config, c.archive, c.accounts, past)
	c.faults = newFaults(&c.config, c.archive, c.accounts, past)
	c.libraries, c.faults.aim = libraries, c.queue.aim
	c.panics = &panics{edges: config.Target.PanicEdges}
	c.disputes = &disputes{reached: c.queue.reached, notef: c.config.notef, edges: map[uint32]bool{}}
	c.disputes.shortcuts.On = config.Target.Shortcuts
	c.executors = &executors{infos: make([]exec.Info, config.Workers)}
	c.trends = &trends{started: c.accounts.started, historyStep: 1}
	return c, nil
}

// Run fuzzes until ctx is done or a limit is reached. Call it once.
func (c *Campaign) Run(ctx context.Context) error {
	suspects, err := corpus.LoadSuspects(c.config.Instance)
	if err != nil {
		c.config.notef("cannot read the inputs that the last session left unexamined: %v", err)
	}
	c.backlog.open(ctx, suspects)
	defer c.backlog.stop()
	ctx = c.backlog.ctx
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

	if post := newPostProcessor(custom.NewChain(c.libraries, c.config.RandSeed), &c.given); post != nil {
		defer post.chain.Close()
		c.archive.store.Form = post.savedForm(c.config.Custom.KeepOriginal)
	}
	go c.archive.serve()
	group, ctx := errgroup.WithContext(ctx)
	ready := make(chan struct{})
	for i := range c.config.Workers {
		group.Go(func() error {
			if i < len(cores) {
				if err := parallel.Pin(cores[i]); err != nil {
					c.config.notef("cannot keep to core %d (%v), so speed will suffer", cores[i], err)
				}
			}
			return c.newWorker(ctx, i).work(ctx, i == 0, ready)
		})
	}
	group.Go(func() error { return c.keepRecords(ctx, ready) })
	group.Go(func() error { return lateJudge{&c.config, c.faults, &c.queue.slow, &c.given}.watch(ctx, ready) })
	// A source may block for long, so nothing waits for it.
	for _, source := range c.config.Sources {
		go c.inbox.listen(ctx, source, ready)
	}

	err = group.Wait()
	c.noteSlowest()
	err = c.examineBacklog(err)
	closing := errors.Join(c.writeRecords(true), c.archive.close(), c.queue.aim.conclude(c.queue.list()))
	if err != nil {
		return err
	}
	return closing
}

// noteSlowest names the result of a climb, and the loop that is responsible.
func (c *Campaign) noteSlowest() {
	if peak := c.queue.hottest(); peak.Count > 0 {
		c.config.notef("the slowest input is %s\nits hottest loop runs %d times, at %s",
			c.queue.list()[peak.Seed].path, peak.Count, c.config.Target.NameEdge(peak.Edge))
	}
}

// notifier tells the user something once.
type notifier func(format string, args ...any)

func (c *Config) notef(format string, args ...any) { c.Notify(fmt.Sprintf(format, args...)) }
