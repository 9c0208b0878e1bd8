package stages

import (
	"spotfuzz/internal/campaign/dialog"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
)

// A TLS handshake takes the program as long as some tens of runs. So a random mutant ends before its first one
// after the parts that its turn keeps, and most turns keep those of their seed. An experiment, which must be
// able to take its seed's path, has as many as the seed. The stages that are about connections have a few more.
const (
	cutAtFirst     = 1
	moreHandshakes = 2 // a reconnection or a second client, and then another
)

// handshakeBook knows where the seeds have handshakes.
type handshakeBook struct {
	judge     *trust.Judge
	known     map[*finds.Seed]handshakeNote
	hasWarned bool
}

type handshakeNote struct {
	parts int // how many the seed had, which trimming may change
	all   []dialog.Handshake
}

// of lists a seed's. If a run fails, the next says why.
func (b *handshakeBook) of(s *subject) []dialog.Handshake {
	if !b.judge.HasTranscripts() {
		return nil
	}
	if b.known[s.seed].parts != len(s.in.Parts) {
		ran, _ := b.judge.Runner.Converse(s.in, false)
		b.known[s.seed] = handshakeNote{len(s.in.Parts), dialog.Handshakes(s.in, ran.Transcript)}
		if failure := dialog.BackEndFailure(s.in, ran.Transcript); failure != "" && !b.hasWarned {
			b.hasWarned = true
			b.judge.Notef("warning: %s", failure)
		}
	}
	return b.known[s.seed].all
}

// cutAt is exec.Request's, for inputs that share so many parts with a seed and may have the handshakes of the rest.
func (b *handshakeBook) cutAt(s *subject, shared int) int {
	cutAt := cutAtFirst
	for _, h := range b.of(s) {
		if h.Kept > shared {
			cutAt++
		}
	}
	return cutAt
}

// separate stores a turn's seed with its handshakes apart from its named messages, and again if trimming has undone that.
func (b *handshakeBook) separate(t *turn) error {
	q := b.judge.Queue
	apart := dialog.SeparateHandshakes(t.in, b.of(&t.subject))
	if !t.Owner || len(apart.Parts) == len(t.in.Parts) || q.Form.Size(apart) > q.MaxLen {
		return nil
	}
	t.in = apart
	return q.Replace(t.seed, apart)
}

// newHandshakeStage runs havoc's mutants on past their handshakes, if any of the turn's has come to one.
func newHandshakeStage(p *Pipeline) stage {
	b := p.breeder
	return when(p.queue.Form.List, func(t *turn) error {
		if !b.batch.hasCut {
			return nil
		}
		err := b.focusTurn(t)
		for left := t.Runs; err == nil && left > 0 && b.clock.InBudget(); left-- {
			_, other, failed := b.reader.random(b.rng)
			if failed != nil {
				return failed
			}
			b.batch.reset(1, 0)
			b.batch.add(b.editor.Havoc(&b.batch.arena, t.in, other))
			_, err = b.batch.try(finds.Origin{Op: "handshakes", Parent: t.seed, NeedsEdge: true, CutAt: b.batch.cutAt + moreHandshakes})
		}
		return err
	})
}
