package executors

import (
	"bytes"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// Old serves callers that have not moved to exec.Request.
type Old struct {
	exec.Executor
	form             input.Form
	request          exec.Request
	inputs           []input.Input
	checks, fullPath bool
	fresh            bool
	report           uint64
	replies          []byte
	calls            abi.CallKinds
}

// NewOld starts nothing.
func NewOld(name string, config exec.Config) (*Old, error) {
	e, err := New(name, config)
	return &Old{Executor: e, form: delivery.For(config.Program).Form, checks: config.Program.HeapCheck && For(name, config).Checks, fullPath: !config.Shortcuts}, err
}

// StartOld starts the fast build.
func StartOld(name string, config exec.Config) (exec.OldExecutor, error) {
	o, err := NewOld(name, config)
	if err == nil {
		_, err = o.Executor.Run(exec.Request{})
	}
	if err != nil {
		return nil, err
	}
	return o, nil
}

// StartProfiler prepares the timed build.
func StartProfiler(name string, config exec.Config) (exec.Profiler, error) {
	return NewOld(name, config)
}

func (o *Old) ask(build abi.Build, want exec.Want, fresh bool, stored ...[]byte) (exec.Response, error) {
	o.inputs = slices.Grow(o.inputs[:0], len(stored))[:len(stored)]
	for i := range stored {
		o.inputs[i] = o.form.Parse(o.inputs[i].Parts, stored[i])
	}
	r := o.request
	r.Inputs, r.Build, r.Want, r.Fresh, r.Shortcuts = o.inputs, build, want, fresh, !o.fullPath
	o.request.Known = o.request.Known[:0]
	response, err := o.Executor.Run(r)
	o.report = response.MemoryError
	for i, kinds := range response.Calls {
		o.calls[i] |= kinds
	}
	o.replies = append(o.replies[:0], response.Replies...)
	o.fresh = o.fresh || slices.ContainsFunc(response.Results, func(r exec.Result) bool { return r.ReadUnwritten })
	return response, err
}

func (o *Old) Run(inputs [][]byte, results []exec.Result) (int, error) {
	response, err := o.ask(abi.Fast, 0, false, inputs...)
	return copy(results, response.Results), err
}

func (o *Old) Trace(in []byte) (exec.Result, error) {
	response, err := o.ask(abi.Fast, exec.Hits|exec.Replies|exec.Calls, true, in)
	return response.Last(), err
}

func (o *Old) Survey(in []byte) (exec.Result, error) {
	response, err := o.ask(abi.Fast, exec.Hits, false, in)
	return response.Last(), err
}

func (o *Old) Profile(in []byte) ([]exec.EdgeTime, exec.Result, error) {
	response, err := o.ask(abi.Timed, exec.Cycles, false, in)
	return response.Edges, response.Last(), err
}

func (o *Old) Log(in []byte, limit time.Duration) ([]abi.Compare, []abi.CompareArgs, error) {
	o.request.Timeout = limit
	response, err := o.ask(abi.Cmp, 0, false, in)
	return response.Compares, response.CompareArgs, err
}

func (o *Old) Ignore(hits []exec.Hit)     { o.request.Known = append(o.request.Known, hits...) }
func (o *Old) SetTimeout(d time.Duration) { o.request.Timeout = d }
func (o *Old) TakeFullPath(full bool)     { o.fullPath = full }
func (o *Old) Checks() bool               { return o.checks }
func (o *Old) Rewatch()                   {}
func (o *Old) TakeReport() uint64         { return o.report }
func (o *Old) Spare(reads []uint32)       { o.request.Spared = reads }
func (o *Old) Replies() []byte            { return bytes.Clone(o.replies) }

func (o *Old) ReadFresh() (fresh bool) {
	fresh, o.fresh = o.fresh, false
	return fresh
}

func (o *Old) TakeCalls() (calls abi.CallKinds) {
	calls, o.calls = o.calls, calls
	return calls
}
