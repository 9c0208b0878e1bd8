// Package testrun drives an executor for a test, with inputs in their stored form.
package testrun

import (
	"slices"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/target/input"
)

// Runner fails its test at any error.
type Runner struct {
	exec.Executor
	// Request has the settings of the next runs.
	exec.Request
	t    testing.TB
	form input.Form
}

// Start starts the named executor for as long as the test runs. Runs take shortcuts if the config allows them.
func Start(t testing.TB, name string, config exec.Config) *Runner {
	t.Helper()
	e, err := executors.Start(name, config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Runner{e, exec.Request{Shortcuts: config.Shortcuts}, t, delivery.For(config.Program).Form}
}

// Ask makes one request, of Request as it is after change.
func (r *Runner) Ask(change func(*exec.Request), stored ...[]byte) exec.Response {
	r.Inputs = slices.Grow(r.Inputs[:0], len(stored))[:len(stored)]
	for i := range stored {
		r.Inputs[i] = r.form.Parse(r.Inputs[i].Parts, stored[i])
	}
	usual := r.Request
	change(&r.Request)
	response, err := r.Run(r.Request)
	if r.Request, r.Known = usual, nil; err != nil {
		r.t.Fatal(err)
	}
	return response
}

// All runs inputs as a campaign does, so that only a path's first run is new.
func (r *Runner) All(stored [][]byte, results []exec.Result) {
	for done := 0; done < len(stored); {
		done += copy(results[done:], r.Ask(func(*exec.Request) {}, stored[done:min(done+256, len(stored))]...).Results)
		r.Known = slices.Clone(results[done-1].Hits)
		results[done-1].Hits = r.Known
	}
}

// One is All for one input.
func (r *Runner) One(stored []byte) exec.Result {
	var results [1]exec.Result
	r.All([][]byte{stored}, results[:])
	return results[0]
}

// Trace runs an input in a fresh process, and lists its Hits.
func (r *Runner) Trace(stored []byte) exec.Result {
	result := r.Ask(func(r *exec.Request) { r.Want, r.Fresh = exec.Hits, true }, stored).Last()
	result.Hits = slices.Clone(result.Hits)
	return result
}

// Profile runs an input on the timed build.
func (r *Runner) Profile(stored []byte) ([]exec.EdgeTime, exec.Result) {
	response := r.Ask(func(r *exec.Request) { *r = exec.Profile(r.Inputs[0]) }, stored)
	return slices.Clone(response.Edges), response.Last()
}
