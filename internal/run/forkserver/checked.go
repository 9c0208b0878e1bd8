package forkserver

import (
	"errors"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/run/heapcheck"
)

// checker runs the checked build, or the gauged one.
type checker struct {
	*executor
	control *heapcheck.Control
}

func (c checker) Run(r exec.Request) (exec.Response, error) {
	copy(c.control.Spared[:], r.Spared)
	if c.control.Gauges != 0 {
		c.control.Log.Focus = r.Focus
	}
	response, err := c.executor.Run(r)
	response.MemoryError, response.Extents = c.control.TakeReport(), c.control.TakeExtents()
	read, before := c.control.ReadFresh()
	if err != nil || len(response.Results) == 0 || !read {
		return response, err
	}
	if len(response.Results) == 1 && response.Last().Status != exec.TimedOut {
		response.Results[0].ReadUnwritten, response.Results[0].EarlierReads = true, before
		return response, nil
	}
	response.Results = slices.Clone(response.Results)
	return response, c.findReaders(r, response.Results)
}

// findReaders runs a batch again, one input at a time, to see which of them read unwritten memory.
func (c checker) findReaders(r exec.Request, results []exec.Result) error {
	last := &results[len(results)-1]
	last.Hits = slices.Clone(last.Hits)
	c.control.Rewatch()
	defer c.control.TakeReport()
	inputs := r.Inputs
	for i := range results {
		if results[i].Status == exec.TimedOut {
			continue
		}
		r.Inputs = inputs[i : i+1]
		if _, err := c.executor.Run(r); err != nil {
			return err
		}
		results[i].ReadUnwritten, results[i].EarlierReads = c.control.ReadFresh()
	}
	return nil
}

func (c checker) Close() error { return errors.Join(c.executor.Close(), c.control.Close()) }
