package trust

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// ErrOverdrawn ends an experiment that has taken too much of its stage's time.
var ErrOverdrawn = errors.New("the stage is out of time")

// Runner makes every run of one worker, on any build. Whatever the request, it post-processes the
// inputs, runs them in the quickest way that is still trusted, counts the runs and reviews their panics.
type Runner struct {
	panel     *Panel
	worker    int
	clock     *ledger.Clock
	confirmer *confirmer
	post      *postProcessor

	// Patience, if it is longer than the time-out, takes its place.
	Patience time.Duration
	// Deadline, if set, is when a batch gives up with ErrOverdrawn.
	Deadline time.Time
	// StartTime is what the program's start-up took, be that before the first run or in it.
	StartTime  time.Duration
	hasStarted bool

	// unsimulated is nil until the fast build's runs have moved to it.
	executor, unsimulated exec.Executor
	// elsewhere is nil until Converse needs it.
	elsewhere      exec.Executor
	lacksElsewhere bool
	told           int        // how much of the coverage map the executor has been told
	untold         []exec.Hit // what else it is to take for known
	// unwritten are inputs that read unwritten memory or touched a canary, and wait to be examined.
	unwritten []input.Input
	rereads   rereads
}

// Start starts the program, and returns how many edge ids it has.
func (r *Runner) Start() (edges int, err error) {
	began := time.Now()
	if r.executor, err = r.panel.Program.NewExecutor(); err != nil {
		return 0, err
	}
	_, err = r.send(exec.Request{}, nil)
	r.StartTime = time.Since(began)
	return r.executor.Info().Edges, err
}

// One runs the one input of a request, even past the campaign's limits. The result is the caller's
// to keep, and the rest of the response lasts until the next run.
func (r *Runner) One(request exec.Request) (exec.Result, exec.Response, error) {
	inputs := request.Inputs
	request.Inputs = []input.Input{r.post.one(inputs[0])}
	response, err := r.send(request, inputs)
	result := response.Last()
	result.Hits = slices.Clone(result.Hits)
	return result, response, err
}

// Experiment runs an input as it is, and draws no conclusion from how that ends.
func (r *Runner) Experiment(request exec.Request) (exec.Response, error) {
	r.clock.CountRuns(1)
	return r.executor.Run(request)
}

// Run runs an input as a mutant is run.
func (r *Runner) Run(in input.Input, want exec.Want) (exec.Result, exec.Response, error) {
	return r.One(exec.Request{Inputs: []input.Input{in}, Want: want, Shortcuts: true})
}

// Trace lists an input's hits in a fresh process, with time enough that only a true hang runs out of it.
func (r *Runner) Trace(in input.Input) (exec.Result, error) { return r.hits(exec.Trace(in)) }

// Survey is Trace for a caller that can do with what a snapshot sees, which takes a tenth of the time.
func (r *Runner) Survey(in input.Input) (exec.Result, error) {
	return r.hits(exec.Request{Inputs: []input.Input{in}, Want: exec.Hits, Shortcuts: true})
}

func (r *Runner) hits(request exec.Request) (exec.Result, error) {
	request.Timeout = max(r.panel.HangTimeout(), r.Patience)
	result, _, err := r.One(request)
	return result, err
}

// all runs the inputs of a request, and shows visit their results, a few at a time, with the index of
// the first. An input that a custom mutator refuses is not run, and has an empty result. Visit may change how the rest are run.
func (r *Runner) all(whole *exec.Request, visit func(first int, results []exec.Result) error) error {
	inputs := whole.Inputs
	given := r.post.all(inputs)
	for done := 0; done < len(inputs); {
		limit, err := r.clock.Allowed(len(inputs) - done)
		if err != nil {
			return err
		}
		if !r.Deadline.IsZero() && time.Now().After(r.Deadline) {
			return ErrOverdrawn
		}
		var response exec.Response
		request := *whole
		if request.Inputs = r.post.accepted(given[done : done+limit]); len(request.Inputs) > 0 {
			response, err = r.send(request, inputs[done:])
		} else {
			response.Results = make([]exec.Result, 1)
			r.clock.CountRuns(1) // or a mutator that refuses all would never let a campaign end
		}
		if err == nil {
			err = visit(done, response.Results)
		}
		if err != nil {
			return err
		}
		done += len(response.Results)
	}
	return nil
}

// send is the one place that calls an executor. The request has what post-processing has made of inputs.
func (r *Runner) send(request exec.Request, inputs []input.Input) (response exec.Response, err error) {
	p, fast := r.panel, request.Build == abi.Fast
	request.Spared, request.Shortcuts = r.confirmer.spared, request.Shortcuts && p.disputes.allowsShortcuts()
	if r.post != nil { // what it has made is remembered for the whole input
		request.CutAt = 0
	}
	if fast {
		response, err = r.sendFast(request)
	} else {
		response, err = r.executor.Run(request)
	}
	if err != nil {
		return exec.Response{}, err
	}
	if r.clock.CountRuns(len(response.Results)); fast && !r.hasStarted && response.Last().StartUp > 0 {
		r.StartTime, r.hasStarted = r.StartTime+response.Last().StartUp, true
	}
	for i := range response.Results {
		result := &response.Results[i]
		if in := &inputs[i]; request.CutAt > 0 && result.Messages > 0 {
			in.Parts = in.Parts[:min(p.Queue.Form.CountExtras(*in)+result.Messages, len(in.Parts))]
		}
		if result.Hits == nil && result.Status == exec.Exited && !result.ReadUnwritten {
			continue
		}
		r.post.remember(inputs[i], request.Inputs[i])
		switch {
		case !result.ReadUnwritten || !fast || result.Status == exec.TimedOut:
		case result.EarlierReads == 0:
			r.unwritten = append(r.unwritten, inputs[i].Clone())
		default:
			r.rereads.add(inputs[i], result.EarlierReads)
		}
		if result.Status == exec.Crashed && fast { // the checked build ends a run itself, with no fault
			result.FaultAt = cmp.Or(response.MemoryError, result.FaultAt)
		}
		// A run that had less time than a hang is traced with more.
		if result.Status != exec.TimedOut || fast && !result.Leashed && cmp.Or(request.Timeout, p.timeout()) >= p.HangTimeout() {
			p.panics.review(inputs[i], result, r.confirmer)
		}
	}
	return response, nil
}

func (r *Runner) sendFast(request exec.Request) (_ exec.Response, err error) {
	p, executor, trusted := r.panel, r.executor, r.panel.disputes.trusted()
	if trusted == trustOriginal {
		if r.unsimulated == nil {
			if r.unsimulated, err = p.Program.NewUnsimulated(); err != nil {
				return exec.Response{}, err
			}
			r.told = 0
		}
		executor = r.unsimulated
	}
	news := p.Queue.Reached.Since(r.told)
	r.ignore(news)
	request.Known, r.untold, r.told = r.untold, r.untold[:0], r.told+len(news)
	request.Timeout = cmp.Or(request.Timeout, max(r.Patience, p.timeout()))
	request.Fresh = request.Fresh || trusted == trustSimulation
	snapshots := !request.Fresh && trusted == trustSnapshots && p.Program.Abilities.Snapshots
	response, err := executor.Run(request)
	if cause := err; cause != nil && snapshots {
		// If a fresh process fails too, the snapshots were not the cause.
		request.Fresh, snapshots = true, false
		if response, err = executor.Run(request); err == nil {
			p.disputes.demote(cause.Error())
		}
	}
	runs := len(response.Results)
	if request.Want&exec.Hits != 0 {
		runs = 0
	}
	p.executors.note(r.worker, executor.Info(), runs, !snapshots)
	return response, err
}

// ignore keeps the buckets of hits from making later runs New.
func (r *Runner) ignore(hits []exec.Hit) {
	r.untold = append(r.untold, r.panel.panics.without(hits)...)
}

// Close ends the programs.
func (r *Runner) Close() (err error) {
	for _, e := range []exec.Executor{r.executor, r.unsimulated, r.elsewhere} {
		if e != nil {
			err = errors.Join(err, e.Close())
		}
	}
	return err
}
