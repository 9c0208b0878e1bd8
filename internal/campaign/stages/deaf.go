package stages

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/settings"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// newDeafStage ends the turn of an entry whose options only print help, or make every input fail.
func newDeafStage(p *Pipeline) stage {
	return when(p.queue.Form.TakesCommands(), func(t *turn) error {
		deaf, err := p.breeder.isDeaf(p.judge, &t.subject)
		if deaf {
			t.Runs, t.Favored = 0, false
		}
		return err
	})
}

// isDeaf reports whether an entry with options or variables keeps its path with no data, and with a few
// mutants. It may only be waiting for a magic number, so the solver has seen it before, and each turn asks again.
func (b *breeder) isDeaf(j *trust.Judge, s *subject) (bool, error) {
	const mutants = 8
	if s.in.Commands() == 0 || s.seed.Trace == 0 {
		return false, nil
	}
	from, mutant := finds.Origin{Op: ledger.HavocName, Parent: s.seed}, b.sampler(s)
	differs := func(r exec.Result) bool { return !keepsPath(s.seed, r) }
	results, err := j.Try(from, s.kept, settings.Emptied(j.Queue.Form, s.in))
	if err != nil || differs(results[0]) {
		return false, err
	}
	inputs := make([]input.Input, mutants)
	for i := range inputs {
		inputs[i] = mutant()
	}
	results, err = j.Try(from, s.kept, inputs...)
	return err == nil && !slices.ContainsFunc(results, differs), err
}

// newUnreadStage finds the files of an entry that the program does not get to, as when it refuses another first.
func newUnreadStage(p *Pipeline) stage {
	return when(p.queue.Form.Takes(input.File) && !p.queue.Form.List, func(t *turn) error {
		first := t.in.Settings()
		if len(t.in.Parts)-first < 2 || t.seed.Trace == 0 {
			return nil
		}
		var inputs []input.Input
		for at := first; at < len(t.in.Parts); at++ {
			inputs = append(inputs, t.in.With(at, nil))
		}
		results, err := p.judge.Try(finds.Origin{Op: "unread", Parent: t.seed}, t.kept, inputs...)
		for i, r := range results {
			if keepsPath(t.seed, r) && len(t.in.Parts[first+i].Data) > 0 {
				t.unread |= 1 << (first + i)
			}
		}
		return err
	})
}
