// Package campaign is the fuzzing loop: workers take turns on the seeds of one
// queue, and keep the mutants that reach something new, crash or hang.
package campaign

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"spotfuzz/exec"
	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/sched"
)

// ErrCrashFound is how Run ends under Config.UntilCrash.
var ErrCrashFound = errors.New("found a crash")

// errDone unwinds a worker when the campaign has reached a limit or been cancelled.
var errDone = errors.New("the campaign is over")

// Campaign is the state that workers share.
type Campaign struct {
	config  Config
	imports chan []Import

	mu sync.Mutex // guards all below

	store    *corpus.Store
	queue    *sched.Queue
	seeds    []*seed // as the queue numbers them
	current  int     // id of the entry whose turn began last
	coverage *coverage.Map
	timeout  time.Duration
	faults
	disputes
	profiles
	ledger
	totals
	workers []exec.Info
}

// seed is a queue entry. Its bytes stay on disk, so memory does not grow with them.
type seed struct {
	id      int
	path    string
	parent  *seed // nil if unknown
	depth   int
	runTime time.Duration
	trace   uint64 // the Path of its runs
	corpus.Effort
	// claimed is set while one worker may trim it and move its walk.
	claimed  bool
	walk     mutate.Walk
	profiled bool
	solved   bool
}

// New prepares a campaign, which goes on from whatever its instance holds.
func New(config Config) (*Campaign, error) {
	store, err := corpus.Open(config.Instance)
	if err != nil {
		return nil, err
	}
	return &Campaign{
		config:  config,
		imports: make(chan []Import, 1),
		store:   store,
		queue:   sched.NewQueue(config.Schedule, config.RandSeed),
		faults:  newFaults(),
		ledger:  newLedger(),
		totals:  loadTotals(config.Instance, store),
		workers: make([]exec.Info, config.Workers),
	}, nil
}

// Run fuzzes until ctx is done or a limit is reached. Call it once.
func (c *Campaign) Run(ctx context.Context) error {
	if c.config.MaxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.config.MaxTime)
		defer cancel()
	}
	cores, release := claimCores(c.config.Workers)
	defer release()
	if free := len(cores); free < c.config.Workers {
		c.notef("only %d of the %d cores needed are free of other fuzzers, so speed will suffer", free, c.config.Workers)
	}

	group, ctx := errgroup.WithContext(ctx)
	ready := make(chan struct{})
	for i := range c.config.Workers {
		group.Go(func() error {
			if i < len(cores) {
				if err := parallel.Pin(cores[i]); err != nil {
					c.notef("cannot keep to core %d (%v), so speed will suffer", cores[i], err)
				}
			}
			return newWorker(ctx, c, i).work(ready)
		})
	}
	group.Go(func() error { return c.keepRecords(ctx, ready) })
	// A source may block for long, so nothing waits for it.
	for _, source := range c.config.Sources {
		go c.listen(ctx, source, ready)
	}

	err := group.Wait()
	c.noteSlowest()
	if errors.Is(err, errDone) {
		err = nil
	}
	if closing := errors.Join(c.writeRecords(true), c.store.Close()); err == nil {
		err = closing
	}
	return err
}

func (c *Campaign) notef(format string, args ...any) { c.config.Notify(fmt.Sprintf(format, args...)) }

// locked runs f with the shared state to itself.
func (c *Campaign) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}
