package stages

import (
	"spotfuzz/internal/campaign/calls"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// callStage tries a library's data with other lists of calls. Only a new edge is a reason to keep one, since each call changes the counts.
type callStage struct {
	clock  *ledger.Clock
	judge  *trust.Judge
	reader *reader
	grower *calls.Grower
	// seen is how much of the queue has been looked at, and waiting has the entries of it with a new edge that have yet to be grown.
	seen    int
	waiting []*finds.Seed
}

func newCallStage(p *Pipeline) stage {
	if p.Library == nil {
		return nil
	}
	s := &callStage{clock: p.clock, judge: p.judge, reader: p.reader}
	lab := calls.Lab{Run: p.judge.Runner.Experiment, Can: p.judge.Program.Abilities, Form: p.queue.Form, GoesOn: p.clock.GoesOn}
	s.grower = calls.NewGrower(p.Library, lab, p.rng, p.queue.Reached.CountNewEdges)
	return s.run
}

// run takes the newest entries first, since the schedule may be long in getting to them, and then the turn's.
func (s *callStage) run(t *turn) error {
	const misusedShare = 8 // of a turn, for an entry whose mutants often crash for no bug
	if s.grower.IsMisused(t.in) {
		t.Runs /= misusedShare
	}
	for all := s.judge.Queue.List(); s.seen < len(all); s.seen++ {
		if all[s.seen].Pioneer {
			s.waiting = append(s.waiting, all[s.seen])
		}
	}
	for last := len(s.waiting) - 1; last >= 0 && s.clock.GoesOn(); last-- {
		seed := s.waiting[last]
		s.waiting = s.waiting[:last]
		in, err := s.judge.Queue.Read(&s.reader.other, seed)
		if err == nil {
			err = s.grow(seed, in)
		}
		if err != nil {
			return err
		}
	}
	if !s.clock.HasTimeToSpare() {
		return nil
	}
	return s.grow(t.seed, t.in)
}

func (s *callStage) grow(seed *finds.Seed, in input.Input) error {
	offer := func(all ...input.Input) error {
		_, err := s.judge.Try(finds.Origin{Op: "calls", Parent: seed, NewSettings: true, NeedsEdge: true}, 0, all...)
		return err
	}
	if err := offer(s.grower.Crossed(in)...); err != nil || s.grower.IsMisused(in) {
		return err
	}
	err := s.grower.Grow(in, func(grown input.Input) error { return offer(grown) })
	for _, suspect := range s.grower.TakeSuspects() {
		if err == nil {
			err = s.judge.Examine(suspect, finds.Origin{Op: "calls", Parent: seed})
		}
	}
	return err
}
