// Package campaign is the fuzzing loop: workers take turns on the seeds of one
// queue, and keep the mutants that reach something new, crash or hang.
//
// The workers share a few parts, each with its own state and lock: the queue, the
// faults, the accounts, and the disputes over the executor. No part calls another
// or writes to disk while it holds its lock; writes go through the archive. A
// worker passes each turn through the list in stages.go.
//
// # Stages
//
// The list in stages.go gives each stage's share of the time. Where it has a floor and a ceiling,
// the share follows the stage's finds a second against havoc's, and a new edge counts four times a
// new hit count.
//
//	remember     saves what has been learned, for a resumed campaign
//	inherit      gives a seed the fields of its nearest studied ancestor
//	sync         runs other campaigns' finds
//	aim          looks for an arrival at --target
//	profile      makes timed runs for the schedule; one costs about 100 ordinary runs
//	learn        finds fields and encoded spans
//	trim         shortens a seed, but keeps what an unpassed wide comparison reads
//	custom       runs a custom mutator's mutants, as many as havoc's
//	replies      takes tokens from a server's replies
//	solve        replaces operands that stand in the input
//	invert       solves operands that are computed from it
//	records      resizes, repeats, deletes, exchanges and invents records
//	unpack       is havoc inside an encoded span
//	checksum     runs mutants whose checksum only the program can compute
//	climb        seeks mutants that do more work, under -p slow
//	walk         is AFL's deterministic steps, on favored seeds
//	grammar      mutates by the user's grammar
//	text         mutates by learned syntax
//	havoc        stacks random changes, at first near the bytes that made the seed new
//	full_path    repeats a batch without shortcuts
//	splice       is havoc on two seeds joined
//	heap         examines uninitialised reads, or uses guard pages
//	checked      runs each seed, and then mutants, on the checked build
//	panics       has the original judge runs that panic
//	hangs        gives time-outs a full second
//	check        repeats snapshot runs under fork
//	original     compares each queue entry with the original program
//	diverged     runs on the original the mutants of a seed that differed there
//	slow         solves and mutates entries that pass the time-out
//
// A stage marked "waits" starts once 10,000 of havoc's runs find under two new edges, or after a
// minute. Under the default schedule the first 16 seed files then get a turn each, and one turn in
// 32 after that, since they are valid where most mutants are not. The "exhausted" shares apply when
// nothing has been found in the campaign's second half, or for ten minutes. Slow suspects get half
// of their stage's time, with a crash's time-out.
//
// Entries are compared with the original in this order: those that make a new call, command, set of
// flags or error, those with a new edge, and the rest. They share one start-up, unless the program
// takes a socket or --function, or is written in Go or Rust.
//
// # Hot bytes
//
// A slow mutant's chance of running falls in proportion to its expected time, but no further than
// slow mutants' finds a second do against quick ones'. Nothing is learned or held back while slow
// mutants take under a tenth of the time of quick ones. Cutting runs short would lose crashes and
// hangs for little gain: on five stock parsers, mutants that take 8 times their seed's time are
// under 6% of all time.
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
