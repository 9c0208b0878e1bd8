package stages

import (
	"time"

	"spotfuzz/internal/campaign/calls"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// callStage makes other lists of calls for a library's data. Only a new edge is a reason to keep one, since each call changes the counts.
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
	return when(p.grower != nil, (&callStage{clock: p.clock, judge: p.judge, reader: p.reader, grower: p.grower}).run)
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

// newExploreStage tries each function once on each object that the data is seen to give.
func newExploreStage(p *Pipeline) stage {
	s := &callStage{clock: p.clock, judge: p.judge, grower: p.grower}
	return when(p.grower != nil, func(t *turn) (err error) {
		for err == nil && s.clock.GoesOn() && s.grower.CanExplore() {
			err = s.examine(t.seed, s.grower.Explore(s.offer(t.seed)))
		}
		return err
	})
}

func (s *callStage) grow(seed *finds.Seed, in input.Input) error {
	if isSluggish(seed) || s.grower.IsMisused(in) {
		return nil
	}
	return s.examine(seed, s.grower.Grow(in, s.offer(seed)))
}

func (s *callStage) offer(parent *finds.Seed) func(input.Input) error {
	return func(in input.Input) error {
		_, err := s.judge.Try(finds.Origin{Op: "calls", Parent: parent, NewSettings: true, NeedsEdge: true}, 0, in)
		return err
	}
}

// examine takes the outcome of some growth, and passes on the calls that have crashed in it.
func (s *callStage) examine(parent *finds.Seed, err error) error {
	for _, suspect := range s.grower.TakeSuspects() {
		if err == nil {
			err = s.judge.Examine(suspect, finds.Origin{Op: "calls", Parent: parent})
		}
	}
	return err
}

// isSluggish reports whether an entry takes too long for the hundreds of runs that other lists would have it make.
func isSluggish(s *finds.Seed) bool {
	const mostSlowing, quick = 8, 200 * time.Microsecond
	return s.RunTime > mostSlowing*s.FirstAncestor().RunTime+quick
}
