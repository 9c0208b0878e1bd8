package trust

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/campaign/dialog"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/order"
)

// HasThreads reports whether any of the worker's runs has had several.
func (r *Runner) HasThreads() bool { return r.executor.Info().Threads }

// isNovel wants a new edge of an input that has an order of threads, or idles, since those change hit counts endlessly.
func (j *Judge) isNovel(in input.Input, hits []exec.Hit) bool {
	novelty := j.Queue.Reached.Judge(hits)
	return novelty == coverage.NewEdge || novelty != coverage.Known && !dialog.Idles(in) && !in.Has(input.Order)
}

// tryUnordered gives a find's bytes the chance to be queued without its order, which slows the runs of its mutants.
func (j *Judge) tryUnordered(f finds.Finding) error {
	if !f.Input.Has(input.Order) || !j.worthQueueing(f) {
		return nil
	}
	return j.tryInstead(f, input.Input{Parts: slices.DeleteFunc(slices.Clone(f.Input.Parts), func(p input.Part) bool { return p.Kind == input.Order })})
}

// tryInstead gives a plainer input the chance to be queued in a find's place.
func (j *Judge) tryInstead(f finds.Finding, plainer input.Input) error {
	f.Input = plainer
	ran, _, err := j.Runner.Run(f.Input, exec.Hits)
	if err != nil || ran.Status != exec.Exited {
		return err
	}
	return j.confirmFind(f.With(ran))
}

// confirmInTurn is for a crash that the original's threads did not repeat when left to themselves. They may if they take turns, as simulated ones do.
func (j *Judge) confirmInTurn(f finds.Finding, verdict finds.Verdict) (finds.Finding, finds.Verdict) {
	if verdict.Crashed || !verdict.Concurrent || !j.Queue.Form.Takes(input.Order) || !j.Program.Abilities.Orders || f.Input.Has(input.Order) {
		return f, verdict
	}
	ordered := f
	ordered.Input.Parts = j.Queue.Form.Add(slices.Clone(f.Input.Parts), order.InTurn)
	if second := j.confirmer.confirm(ordered.Input); second.Crashed {
		return ordered, second
	}
	return f, verdict
}
