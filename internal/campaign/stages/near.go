package stages

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/near"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// nearStage follows near misses, by the gauged build's extents and by the timed build's counts.
type nearStage struct {
	*costStage
	byExtent, byCount *near.Search
	gauge             *extentLab
	// idle is the stage's time that no stride has paid for. Once that is long, it rests until restUntil.
	idle      time.Duration
	restUntil time.Time
}

func newNearStage(p *Pipeline) stage {
	if !p.SeeksNearMisses || !p.judge.Program.ChecksHeap {
		return nil
	}
	s := &nearStage{costStage: p.newCostSearch("near")}
	can := p.judge.Program.Abilities
	s.gauge = &extentLab{costStage: s.costStage, works: can.Checks && can.Rewritten}
	s.byExtent = &near.Search{Lab: s.gauge, Pumps: s.search, Rand: p.rng}
	s.byCount = &near.Search{Lab: &countLab{costStage: s.costStage}, Pumps: s.search, Rand: p.rng, OnlyRepeats: true}
	return s.run
}

func (s *nearStage) run(t *turn) (err error) {
	// A stage that comes no nearer for so long has 3% of the time, even if no other finds anything.
	const patience, restFactor, strideWorth = 2 * time.Second, 32, 100 * ms
	began := time.Now()
	// A burst finds the caches warm.
	if !s.clock.HasSaved(0.1) || began.Before(s.restUntil) {
		return nil
	}
	for more := true; more && err == nil && s.clock.InBudget(); {
		more, err = s.step(t)
	}
	s.idle = max(s.idle+time.Since(began)-time.Duration(s.byExtent.Strides+s.byCount.Strides)*strideWorth, 0)
	if s.byExtent.Strides, s.byCount.Strides = 0, 0; s.idle > patience && !s.byExtent.IsSumming() {
		s.restUntil = time.Now().Add(restFactor * time.Since(began))
	}
	return unlessCutShort(err)
}

func (s *nearStage) step(t *turn) (more bool, _ error) {
	search := s.byExtent
	switch gauges := s.gauge.isReady(); {
	case gauges && search.IsBusy():
		return true, search.Descend()
	case s.profiler.works() && (!gauges || s.rng.IntN(4) == 0):
		search = s.byCount
	case !gauges:
		return false, nil
	}
	sites, err := s.sites(s.nextSeed(t))
	if len(sites) == 0 {
		return false, err
	}
	return true, search.Explore(sites[s.rng.IntN(len(sites))])
}

// overdrawn bounds the stall that one slow seed can cause.
func (s *costStage) overdrawn() error {
	if !s.clock.MayOverdraw(solveOverdraft) {
		return trust.ErrOverdrawn
	}
	_, err := s.clock.Allowed(1)
	return err
}

// extentLab runs the gauged build.
type extentLab struct {
	*costStage
	works, hasStarted bool
	untold            []exec.Hit // the last run's, which the next is to take for known
}

// isReady holds the build back until its start-up, which takes a few times as long as the checked one's, is a small part of the session.
func (l *extentLab) isReady() bool {
	const quick, patience = 500 * ms, 100
	start := l.judge.Runner.StartTime
	return l.works && (start < quick || time.Since(l.clock.Accounts.Started) > patience*start)
}

func (l *extentLab) Measure(seed *finds.Seed, in input.Input, focus abi.Extent) (exec.Status, []abi.Extent, error) {
	// The build is some ten times as slow as the checked one. Many changes to an image's header make it far slower still.
	const least, slowdown, most = 20 * ms, 30, 200 * ms
	if err := l.overdrawn(); err != nil {
		return 0, nil, err
	}
	if !l.hasStarted {
		l.hasStarted = true
		defer l.clock.Excuse(time.Now())
	}
	limit := least + min(slowdown*seed.WholeTime, most)
	result, response, err := l.judge.Runner.One(exec.Request{Inputs: []input.Input{in}, Build: abi.Gauged, Timeout: limit, CutAt: l.cutAt, Known: l.untold, Focus: focus, Shortcuts: true})
	if l.untold = result.Hits; err != nil {
		l.works = false
		l.judge.Notef("accesses cannot be measured, so fewer near misses are followed: %v", err)
		return 0, nil, errNoLog
	}
	switch {
	case result.Status == exec.Crashed || result.ReadUnwritten:
		_, err = l.Time(seed, in, limit)
	case result.Status == exec.Exited && result.New && l.queue.HasNewEdge(result.Hits):
		_, err = l.judge.Try(finds.Origin{Op: l.op, Parent: seed, NeedsEdge: true, CutAt: l.cutAt}, 0, in)
	}
	return result.Status, response.Extents, err
}

// countLab takes each edge for an access that moves on whenever it is taken.
type countLab struct {
	*costStage
	extents []abi.Extent
}

func (l *countLab) Measure(seed *finds.Seed, in input.Input, _ abi.Extent) (exec.Status, []abi.Extent, error) {
	const long = 4 << 10 // havoc makes shorter inputs itself
	if err := l.overdrawn(); err != nil {
		return 0, nil, err
	}
	run, err := l.Count(seed, in, false)
	l.extents = l.extents[:0]
	for _, e := range run.Edges {
		l.extents = append(l.extents, abi.Extent{Site: uint64(e.Edge), High: int64(e.Count)})
	}
	// The timed build has no checks.
	if err == nil && (run.Status == exec.Crashed || run.Status == exec.Exited && l.queue.Form.Size(in) > long) {
		run, err = l.Time(seed, in, 100*ms)
	}
	return run.Status, l.extents, err
}
