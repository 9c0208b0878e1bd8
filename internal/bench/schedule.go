package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"spotfuzz/internal/base/parallel"
	"spotfuzz/internal/output/page"
)

// plan deals the trials out to lanes, one for each core. Every cell has its
// n-th trial before any has its next, so that a drift of the machine touches
// all alike. From round to round a cell moves to the next core, and the cells
// run in the opposite order.
func plan(cells []*cell, trials, lanes int) [][]job {
	dealt := make([][]job, lanes)
	for round := range trials {
		for turn := range cells {
			i := turn
			if round%2 == 1 {
				i = len(cells) - 1 - turn
			}
			lane := (i + round) % lanes
			dealt[lane] = append(dealt[lane], job{cells[i], round + 1})
		}
	}
	return dealt
}

// progress is the state of the running lanes.
type progress struct {
	sync.Mutex
	left        []int // trials in each lane
	total, done int
	ran         int // of done, in this process
	spent       time.Duration
}

// timeLeft expects each trial to take as long as those so far, replay included.
func (p *progress) timeLeft(budget time.Duration) time.Duration {
	if p.ran > 0 {
		budget = max(budget, p.spent/time.Duration(p.ran))
	}
	return (budget * time.Duration(slices.Max(p.left))).Round(time.Second)
}

// runTrials runs every trial that is not done, until ctx ends.
func (b *bench) runTrials(ctx context.Context, cells []*cell) {
	lanes := plan(cells, b.Trials, len(b.cores))
	p := &progress{left: make([]int, len(lanes)), total: len(cells) * b.Trials}
	for i, lane := range lanes {
		lanes[i] = nil
		for _, j := range lane {
			if trial := j.load(); trial != nil {
				j.trials = append(j.trials, trial)
				p.done++
			} else {
				lanes[i] = append(lanes[i], j)
			}
		}
		p.left[i] = len(lanes[i])
	}
	b.Note("%d trials of %d s, %d already done; at least %v left", p.total, b.Seconds, p.done, p.timeLeft(b.budget()))
	var group sync.WaitGroup
	for i, lane := range lanes {
		group.Go(func() { b.runLane(ctx, i, lane, p) })
	}
	group.Wait()
}

func (b *bench) runLane(ctx context.Context, lane int, jobs []job, p *progress) {
	pinErr := parallel.Pin(b.cores[lane])
	for _, j := range jobs {
		p.Lock()
		err := cmp.Or(j.failure, pinErr)
		p.Unlock()
		start := time.Now()
		var trial *Trial
		if err == nil {
			trial, err = b.runTrial(ctx, j, b.cores[lane])
		}
		if err != nil && ctx.Err() != nil {
			return
		}
		p.Lock()
		p.done++
		p.left[lane]--
		outcome := "failed"
		if err == nil {
			p.ran, p.spent = p.ran+1, p.spent+time.Since(start)
			j.trials = append(j.trials, trial)
			outcome = page.Number(trial.rate()) + " runs/s"
			if trial.Edges != nil {
				outcome += fmt.Sprintf(", %d edges", trial.Edges[curveSteps])
			}
		} else if j.failure == nil {
			j.failure, outcome = err, err.Error()
		}
		b.Note("[%d/%d] %s, %s, trial %d: %s; about %v left", p.done, p.total, j.target.Name, j.contender.Name, j.number, outcome, p.timeLeft(b.budget()))
		p.Unlock()
	}
}
