package stages

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// profiler runs one worker's timed build.
type profiler struct {
	clock  *ledger.Clock
	queue  *finds.Queue
	runner *trust.Runner
	notef  stats.Notifier

	// needed is set if the schedule cannot do without exact counts.
	needed, emulated, broken bool
}

// catchUp times seeds for the model: the turn's own first, then the oldest.
func (p *profiler) catchUp(t *turn, b *corpus.Buffer) error {
	for p.affordable() && p.clock.GoesOn() {
		s := p.queue.ClaimProfile(t.seed)
		if s == nil {
			break
		}
		in, err := p.queue.Read(b, s)
		if err != nil {
			return err
		}
		edges, err := p.profile(in, exec.Cycles)
		if err == nil && len(edges) > 0 {
			err = p.queue.SaveProfile(s, edges)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// affordable reports whether it is time to start the timed build, whose start-up takes about ten times as long as the fast
// one's, or twice under QEMU, where most of it is translation. Where that is seconds, it waits until they are a twentieth of the session.
func (p *profiler) affordable() bool {
	const quick, patience = 2 * time.Second, 20
	start := 10 * p.runner.StartTime
	if p.emulated {
		start = 2 * p.runner.StartTime
	}
	return p.needed || start < quick || time.Since(p.clock.Accounts.Started) > patience*start
}

func (p *profiler) works() bool { return !p.broken && p.affordable() }

// run makes a request to the timed build, if that works.
func (p *profiler) run(request exec.Request) (_ exec.Result, _ exec.Response, ok bool) {
	if !p.works() {
		return exec.Result{}, exec.Response{}, false
	}
	result, response, err := p.runner.One(request)
	if p.broken = err != nil; p.broken {
		p.notef("cannot time edges, so the model goes by hit counts alone, and no costs are sought: %v", err)
	}
	return result, response, !p.broken
}

// profile returns an input's exact counts and, if they are wanted, its cycles. It returns nothing for
// a run that was cut short. While there is no timed build, the fast one's counters stand in for it.
func (p *profiler) profile(in input.Input, want exec.Want) ([]exec.EdgeTime, error) {
	if result, response, ok := p.run(exec.Request{Inputs: []input.Input{in}, Build: abi.Timed, Want: want}); ok && result.Status == exec.Exited {
		return response.Edges, nil
	} else if ok {
		return nil, nil
	}
	traced, err := p.runner.Trace(in)
	if err != nil || traced.Status != exec.Exited {
		return nil, err
	}
	edges := make([]exec.EdgeTime, len(traced.Hits))
	for i, hit := range traced.Hits {
		edges[i] = exec.EdgeTime{Edge: hit.Edge, Count: uint64(hit.Count)}
	}
	return edges, nil
}
