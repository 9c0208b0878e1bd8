package trust

import (
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// Shortener drops calls from a library's input, and reports whether it could.
type Shortener interface {
	// Core leaves those that read the data, and Needed also those that its new edges depend on.
	Core(input.Input) (input.Input, bool, error)
	Needed(input.Input) (input.Input, bool, error)
}

// tryFewerCalls gives a find's data the chance to be queued with fewer calls, which its mutants would all
// pay for. Each call changes the counts, so the whole find then needs an edge of its own.
func (j *Judge) tryFewerCalls(f *finds.Finding) error {
	try := func(shorten func(input.Input) (input.Input, bool, error)) error {
		queued := len(j.Queue.List())
		shorter, ok, err := shorten(f.Input)
		if ok && err == nil {
			err = j.tryInstead(*f, shorter)
		}
		f.From.NeedsEdge = f.From.NeedsEdge || len(j.Queue.List()) > queued
		return err
	}
	if j.Calls == nil || !j.worthQueueing(*f) {
		return nil
	}
	if err := try(j.Calls.Core); err != nil || !j.Queue.HasNewEdge(f.Hits) {
		return err
	}
	return try(j.Calls.Needed)
}
