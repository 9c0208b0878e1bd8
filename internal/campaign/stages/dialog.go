package stages

import (
	"spotfuzz/exec"
	"spotfuzz/internal/campaign/dialog"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/input"
)

// dialogStage studies each seed's conversation once: it binds the values that the seed has from replies,
// and if the seed brought a new edge, it tries stale values, the program's other sockets, and what else a peer can do.
type dialogStage struct {
	*breeder
	judge   *trust.Judge
	studied map[*finds.Seed]bool
}

func newDialogStage(p *Pipeline) stage {
	return when(p.queue.Form.List, (&dialogStage{p.breeder, p.judge, map[*finds.Seed]bool{}}).run)
}

func (s *dialogStage) run(t *turn) error {
	if !t.Owner || s.studied[t.seed] || !s.judge.HasTranscripts() {
		return nil
	}
	s.studied[t.seed] = true
	run := s.judge.Runner.Converse
	pair, err := dialog.RunTwice(t.in, run)
	if err == nil {
		pair, err = pair.Bind(run)
	}
	if err == nil {
		err = s.adopt(t, pair.Input)
	}
	if err != nil || !t.seed.Pioneer || len(pair.Here.Transcript) == 0 {
		return err
	}
	first, err := s.reader.inherited(t.seed, t.in)
	if err != nil {
		return err
	}
	if err := s.tryUpgrade(t, first, pair.Here); err != nil {
		return err
	}
	answers, err := dialog.Answers(t.in, first, pair.Here, run)
	if err != nil {
		return err
	}
	// A seed file's values are all stale. A mutant has only those that a new message has borrowed.
	mostRefreshed := 16
	if t.seed.Parent == nil {
		mostRefreshed = 512
	}
	for _, trials := range []struct {
		op     string
		inputs []input.Input
	}{{"ticket", pair.Refresh(first, mostRefreshed)}, {"connect", answers}, {"peer", dialog.Variants(t.in, first)}} {
		if err := s.try(t, trials.op, trials.inputs...); err != nil {
			return err
		}
	}
	return s.idle(t, first)
}

// adopt saves a seed with its tickets, so that its mutants have them. Its bytes and its run are the same.
func (s *dialogStage) adopt(t *turn, bound input.Input) error {
	q := s.batch.queue
	if bound.Equal(t.in) || q.Form.Size(bound) > q.MaxLen {
		return nil
	}
	t.in = bound
	return q.Replace(t.seed, bound)
}

// tryUpgrade adds a handshake where the program waits for one, and has not said so as the usual protocols do.
func (s *dialogStage) tryUpgrade(t *turn, first int, ran dialog.Run) error {
	secured, err := dialog.FindUpgrade(t.in, first+1, ran, s.judge.Runner.Converse)
	if len(secured.Parts) == 0 {
		return err
	}
	return s.try(t, "tls", secured)
}

func (s *dialogStage) try(t *turn, op string, trials ...input.Input) error {
	for i := range trials {
		trials[i] = s.cut(trials[i])
	}
	_, err := s.judge.Try(finds.Origin{Op: op, Parent: t.seed, CutAt: s.batch.handshakes.cutAt(&t.subject, 0) + moreHandshakes}, 0, trials...)
	return err
}

// idle tries the longest time after each new message. Only if that does something are the shorter ones tried, and first.
func (s *dialogStage) idle(t *turn, first int) error {
	const mostPlaces = 12 // each can take a thousand ticks
	longest := dialog.IdleTimes[len(dialog.IdleTimes)-1]
	for part := max(first, len(t.in.Parts)-mostPlaces, s.batch.queue.Form.CountExtras(t.in)); part < len(t.in.Parts); part++ {
		if _, err := s.clock.Allowed(1); err != nil {
			return err
		}
		ran, _, err := s.judge.Runner.Run(dialog.IdleAfter(t.in, part, longest), 0)
		if err != nil {
			return err
		}
		if ran.Status == exec.Exited && !s.batch.queue.HasNewEdge(ran.Hits) {
			continue
		}
		for _, seconds := range dialog.IdleTimes {
			results, err := s.judge.Try(finds.Origin{Op: "idle", Parent: t.seed}, 0, s.cut(dialog.IdleAfter(t.in, part, seconds)))
			if err != nil {
				return err
			}
			if results[0].Status != exec.Exited {
				break
			}
		}
	}
	return nil
}

// newPeerStage makes random changes to connections, half of them to havoc's mutants.
func newPeerStage(p *Pipeline) stage {
	b := p.breeder
	return when(p.queue.Form.List, func(t *turn) error {
		const share, runsEach = 4, 64 // of a turn's runs, and of a second seed
		err := b.focusTurn(t)
		for left, more := t.Runs/share, p.judge.HasTranscripts(); more && err == nil && left > 0 && b.clock.InBudget(); left -= b.batch.cost() {
			_, other, failed := b.reader.random(b.rng)
			if failed != nil {
				return failed
			}
			for b.batch.reset(min(left, runsEach), t.seed.RunTime); !b.batch.full(); {
				in := t.in
				if b.rng.IntN(2) == 0 {
					in, _ = b.editor.Havoc(&b.batch.arena, t.in, other)
				}
				b.batch.add(dialog.Edit(b.rng, in, other, t.kept), 1)
			}
			more, err = b.batch.spendOn(t, finds.Origin{Op: "peers", NeedsEdge: true, CutAt: b.batch.cutAt + moreHandshakes})
		}
		return err
	})
}
