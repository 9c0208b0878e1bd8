package forkserver

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/edgemap"
)

// BatchTime is how long a batch may go on starting runs. It keeps the caller responsive.
const BatchTime = 20 * time.Millisecond

// Executor runs every input in a fresh child of a server.
type Executor struct {
	*Server
	Map  *edgemap.Map
	name string
}

// NewExecutor takes over a server whose program counts edges.
func NewExecutor(s *Server, name string) *Executor {
	if s.agent == nil {
		return &Executor{s, edgemap.New(s.mapSize), name}
	}
	return &Executor{s, edgemap.Over(s.agent.segment.mem[sharedSize:], s.windows...), name}
}

// Run implements exec.OldExecutor. A run with Hits ends the batch.
func (e *Executor) Run(inputs [][]byte, results []exec.Result) (n int, err error) {
	for spent := time.Duration(0); n < len(inputs) && spent < BatchTime; {
		result := &results[n]
		if *result, err = e.Server.Run(inputs[n]); err != nil {
			return n, err
		}
		n++
		if e.Map.Collect(e.Shared(), result, false); result.New || result.Status != exec.Exited {
			result.FaultAt = e.TakeFault()
			break
		}
		spent += result.Duration
	}
	return n, nil
}

// Trace implements exec.OldExecutor.
func (e *Executor) Trace(input []byte) (exec.Result, error) {
	result, err := e.Server.Run(input)
	if err == nil {
		e.Map.Collect(e.Shared(), &result, true)
	}
	return result, err
}

// Ignore implements exec.OldExecutor.
func (e *Executor) Ignore(hits []exec.Hit) { e.Map.Ignore(hits) }

// Info implements exec.OldExecutor.
func (e *Executor) Info() exec.Info {
	return exec.Info{Name: e.name, Edges: e.mapSize, Fallbacks: e.real.count, Note: e.real.note}
}
