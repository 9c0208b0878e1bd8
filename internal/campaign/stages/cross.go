package stages

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"spotfuzz/internal/campaign/calls"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// crossStage runs a library's lists of calls with the data of the queue's other entries: the best
// lists with all, and the rest with those that have a new edge. A batch has one list, whose set-up is then done once.
type crossStage struct {
	clock  *ledger.Clock
	judge  *trust.Judge
	reader *reader
	grower *calls.Grower
	// seen is how much of the queue has been looked at. Of its entries with the same data, all and pioneers have the first.
	seen          int
	sums          map[uint64]bool
	all, pioneers []*finds.Seed
	arena         input.Arena
}

func newCrossStage(p *Pipeline) stage {
	return when(p.grower != nil, (&crossStage{clock: p.clock, judge: p.judge, reader: p.reader, grower: p.grower, sums: map[uint64]bool{}}).run)
}

// leastCrossed runs take about as long as a change of list does.
const leastCrossed = 16

func (s *crossStage) run(*turn) error {
	if err := s.catchUp(); err != nil {
		return err
	}
	for s.clock.GoesOn() {
		c := slices.MaxFunc(s.grower.Crossings(), func(a, b *calls.Crossing) int { return len(s.due(a)) - len(s.due(b)) })
		if due := len(s.due(c)); due == 0 || due < leastCrossed && !s.clock.HasTimeToSpare() {
			break
		}
		if err := s.cross(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *crossStage) catchUp() error {
	for all := s.judge.Queue.List(); s.seen < len(all); s.seen++ {
		seed := all[s.seen]
		in, err := s.judge.Queue.Read(&s.reader.other, seed)
		if err != nil {
			return err
		}
		if seed.Pioneer {
			s.grower.Note(in)
		}
		if sum := xxhash.Sum64(in.Parts[len(in.Parts)-1].Data); !s.sums[sum] {
			if s.sums[sum], s.all = true, append(s.all, seed); seed.Pioneer && !isSluggish(seed) {
				s.pioneers = append(s.pioneers, seed)
			}
		}
	}
	return nil
}

func (s *crossStage) due(c *calls.Crossing) []*finds.Seed {
	if c.IsBest {
		return s.all[c.Done:]
	}
	return s.pioneers[c.Done:]
}

// cross runs one batch.
func (s *crossStage) cross(c *calls.Crossing) error {
	var inputs []input.Input
	var took time.Duration
	blank, due := s.grower.Blank(c), s.due(c)
	for s.arena.Reset(batchBytes); len(inputs) < len(due) && s.arena.Used() < batchBytes && (len(inputs) < leastCrossed || took < batchTime); {
		seed := due[len(inputs)]
		in, err := s.judge.Queue.Read(&s.reader.other, seed)
		if err != nil {
			return err
		}
		inputs, took = append(inputs, s.arena.With(blank, len(blank.Parts)-1, s.arena.Copy(in.Parts[len(in.Parts)-1].Data))), took+seed.RunTime
	}
	c.Done += len(inputs)
	_, err := s.judge.Try(finds.Origin{Op: "cross", Parents: due[:len(inputs)], NewSettings: true, NeedsEdge: true}, 0, inputs...)
	return err
}
