package stages

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/order"
)

const (
	// Lu et al., "Learning from Mistakes", found that nine in ten races need an order among at most four accesses.
	mostAdded = 3
	// mostSwitches ends the growth of an order that is queued and added to again and again.
	mostSwitches = 8
	// mostKeptPasses bounds the studies of one worker at some tens of megabytes.
	mostKeptPasses = 200_000
)

// threadStage adds switches to a seed: each of its points alone, and then a few at random, also on its mutants.
type threadStage struct {
	*breeder
	judge   *trust.Judge
	studies map[*finds.Seed]*threadStudy
	kept    int
	// tried has the points that any seed has had a switch at, and swept the seeds that have had all of theirs.
	tried map[order.Point]bool
	swept map[*finds.Seed]bool
}

func newThreadStage(p *Pipeline) stage {
	s := &threadStage{breeder: p.breeder, judge: p.judge, studies: map[*finds.Seed]*threadStudy{}, tried: map[order.Point]bool{}, swept: map[*finds.Seed]bool{}}
	return when(p.queue.Form.Takes(input.Order) && p.judge.Program.Abilities.Orders, s.run)
}

func (s *threadStage) run(t *turn) error {
	if !s.judge.Runner.HasThreads() || len(order.Of(t.in.Parts))+mostAdded > mostSwitches {
		return nil
	}
	study, err := s.study(t)
	if err != nil || study.threads == 0 {
		return err
	}
	// Later stages repeat the last batch, and take it for mutants that keep the seed's settings.
	defer s.batch.reset(0, 0)
	for s.focus(&t.subject, input.Input{}); err == nil && s.clock.GoesOn(); {
		// A long sweep must leave the combinations some time.
		const sweepShare, runsEach = 0.75, 64
		sweeps := s.rng.Float64() < sweepShare
		for s.batch.reset(runsEach, t.seed.RunTime); !s.batch.full(); {
			if !sweeps || len(study.singles) == 0 {
				s.addRandom(t, study)
				continue
			}
			s.add(t.in, study.singles[0])
			s.tried[study.singles[0].Point] = true
			study.singles = study.singles[1:]
			s.swept[t.seed] = len(study.singles) == 0
		}
		_, err = s.batch.try(finds.Origin{Op: "threads", Parent: t.seed})
	}
	return err
}

func (s *threadStage) study(t *turn) (*threadStudy, error) {
	if study := s.studies[t.seed]; study != nil {
		return study, nil
	}
	_, response, err := s.judge.Runner.One(exec.Request{Inputs: []input.Input{t.in}, Want: exec.Passes, Timeout: s.judge.HangTimeout()})
	if err != nil {
		return nil, err
	}
	if s.kept += len(response.Passes); s.kept > mostKeptPasses {
		clear(s.studies)
		s.kept = len(response.Passes)
	}
	study := newThreadStudy(response.Passes)
	if !s.swept[t.seed] {
		study.planSingles(response.Passes, s.tried)
	}
	s.studies[t.seed] = study
	return study, nil
}

func (s *threadStage) add(in input.Input, switches ...order.Switch) {
	parts := slices.DeleteFunc(slices.Clone(in.Parts), order.InTurn.IsLike)
	for _, one := range switches {
		parts = s.batch.queue.Form.Add(parts, one.Part())
	}
	s.batch.add(input.Input{Parts: parts}, 0)
}

// addRandom also changes bytes, since a race may need a value that takes no new edge.
func (s *threadStage) addRandom(t *turn, study *threadStudy) {
	const mutantEvery = 4
	in, count := t.in, 1+s.rng.IntN(mostAdded)
	if count == 1 || s.rng.IntN(mutantEvery) == 0 {
		in, _ = s.editor.Havoc(&s.batch.arena, t.in, input.Input{})
	}
	s.add(in, study.draw(s.rng, count)...)
}
