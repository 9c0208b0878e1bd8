package trust

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// ConfirmRepeats confirms the crashes that were postponed, while the stage has time.
func (j *Judge) ConfirmRepeats() error {
	for j.Clock.GoesOn() {
		f, ok := j.faults.NextRepeat()
		if !ok {
			break
		}
		if !j.faults.IsNew(corpus.Crash, f.Signal, f.Hits) {
			continue
		}
		began := time.Now()
		err := j.confirmPath(f)
		j.Clock.Accounts.Transfer(j.Clock.Accounts.Confirming, j.Clock.Doing, time.Since(began))
		if err != nil {
			return err
		}
	}
	return nil
}

// endRepeats looks for new bugs among the crashes that still wait, however the campaign has ended, since triage
// sees only those that are saved. What it has no time for is left as suspects, unless the place names a known bug.
func (j *Judge) endRepeats() (err error) {
	const longest = 2 * time.Second // somebody who has pressed ^C is waiting
	ctx, cancel := context.WithTimeout(context.Background(), longest)
	defer cancel()
	stage := j.Clock.Enter(j.Clock.Accounts.Confirming)
	defer j.Clock.Enter(stage)
	leave := func(f finds.Finding) {
		j.heap.slow = append(j.heap.slow, suspect{j.portable(f.Input), f.From, likely})
	}
	for err == nil && ctx.Err() == nil {
		f, ok := j.faults.NextRepeat()
		if !ok {
			break
		}
		in := j.portable(f.Input)
		if verdict := j.confirmer.askUntil(ctx, in); verdict.Crashed {
			j.faults.NoteVerdict(&f.Result, verdict)
			err = j.faults.SaveBug(in, f.From, verdict)
		} else if ctx.Err() != nil {
			leave(f)
		}
	}
	for _, f := range j.faults.TakeUnsettled() {
		leave(f)
	}
	return err
}

// rereads are inputs that read unwritten memory at a place where others have. Whether the value matters
// may depend on the input, so they are samples to examine, those of the least examined places first.
type rereads []reread

type reread struct {
	input   input.Input
	earlier int
}

func (all *rereads) add(in input.Input, earlier int) {
	const most = 16 // a minute's examinations
	at, _ := slices.BinarySearchFunc(*all, earlier, func(r reread, earlier int) int { return cmp.Compare(r.earlier, earlier) })
	*all = slices.Insert(*all, at, reread{in.Clone(), earlier})
	*all = (*all)[:min(len(*all), most)]
}

// CheckRereads has the confirmer examine those, while the stage has time.
func (j *Judge) CheckRereads(s *finds.Seed) (err error) {
	for waiting := &j.Runner.rereads; err == nil && len(*waiting) > 0 && j.rereader.ready(); {
		next := (*waiting)[0]
		*waiting = (*waiting)[1:]
		err = j.rereader.ask(suspect{j.portable(next.input), finds.Origin{Op: "heap", Parent: s}, sampled})
	}
	return err
}
