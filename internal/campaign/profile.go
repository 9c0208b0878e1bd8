package campaign

import (
	"time"

	"spotfuzz/exec"
)

// profileStage times seeds for the model: the turn's own first, then the oldest.
type profileStage struct {
	clock    *clock
	queue    *queue
	profiler *profiler
	*spare
}

func newProfileStage(w *worker) stage {
	return &profileStage{clock: w.clock, queue: w.queue, profiler: w.profiler, spare: &w.batch.spare}
}

func (p *profileStage) run(t *turn) (err error) {
	for p.profiler.affordable() && p.clock.inBudget() && !p.clock.cancelled() {
		s := p.queue.claimProfile(t.seed)
		if s == nil {
			break
		}
		p.parent, err = p.queue.read(p.parent, s)
		if err != nil {
			return err
		}
		edges, err := p.profiler.profile(p.parent)
		if err == nil && len(edges) > 0 {
			err = p.queue.saveProfile(s, edges)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// profiler runs one worker's timed build, which it starts when first needed.
type profiler struct {
	start  func() (exec.Profiler, error)
	clock  *clock
	runner *runner
	notef  notifier

	timed  exec.Profiler
	broken bool
}

// affordable reports whether it is time to start the timed build, whose start-up takes about
// ten times as long as the fast one's. Where that is seconds, it waits until they are a twentieth of the session.
func (p *profiler) affordable() bool {
	const quick, patience = 200 * time.Millisecond, 200
	return p.timed != nil || p.runner.startTime < quick || time.Since(p.clock.accounts.started) > patience*p.runner.startTime
}

// profile returns nothing for a run that was cut short. While there is no timed
// build, the executor's counters stand in for it.
func (p *profiler) profile(input []byte) ([]exec.EdgeTime, error) {
	if !p.broken && p.affordable() {
		edges, err := p.timeEdges(input)
		if err == nil {
			return edges, nil
		}
		p.broken = true
		p.notef("cannot time edges, so the model goes by hit counts alone: %v", err)
	}
	traced, err := p.runner.trace(input)
	if err != nil || traced.Status != exec.Exited {
		return nil, err
	}
	edges := make([]exec.EdgeTime, len(traced.Hits))
	for i, hit := range traced.Hits {
		edges[i] = exec.EdgeTime{Edge: hit.Edge, Count: uint64(hit.Count)}
	}
	return edges, nil
}

func (p *profiler) timeEdges(input []byte) ([]exec.EdgeTime, error) {
	if p.timed == nil {
		timed, err := p.start()
		if err != nil {
			return nil, err
		}
		p.timed = timed
	}
	return p.wholeRun(p.timed.Profile(p.runner.post.one(input)))
}

// counter is a profiler that is quicker when no times are needed.
type counter interface {
	Count(input []byte) ([]exec.EdgeTime, exec.Result, error)
}

// count is profile for a caller that needs only the exact counts.
func (p *profiler) count(input []byte) ([]exec.EdgeTime, error) {
	if quick, ok := p.timed.(counter); ok && !p.broken {
		return p.wholeRun(quick.Count(p.runner.post.one(input)))
	}
	return p.profile(input)
}

// wholeRun counts a run, and drops its edges if it was cut short.
func (p *profiler) wholeRun(edges []exec.EdgeTime, result exec.Result, err error) ([]exec.EdgeTime, error) {
	p.clock.countRuns(1)
	if result.Status != exec.Exited {
		return nil, err
	}
	return edges, err
}

func (p *profiler) Close() error { return closeAll(p.timed) }
