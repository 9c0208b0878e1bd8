package trust

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/target/input"
)

// confirmCrash deals with a crash that an ordinary run has shown.
func (j *Judge) confirmCrash(f finds.Finding) error {
	if !j.faults.IsNew(corpus.Crash, f.Signal, f.Hits) {
		return j.confirmLookAlike(f)
	}
	if j.faults.Postpone(f, j.Queue.HasNewEdge) {
		return nil
	}
	return j.confirmPath(f)
}

// confirmPath is for a crash on a new path.
func (j *Judge) confirmPath(f finds.Finding) error {
	stage := j.Clock.Enter(j.Clock.Accounts.Confirming)
	defer j.Clock.Enter(stage)
	defer j.faults.NoteShown(&f.Result, time.Now())
	if j.snapshots() {
		traced, err := j.Runner.Trace(f.Input)
		if err != nil {
			return err
		}
		if err := j.compare(f.Input, f.Result, traced); err != nil {
			return err
		}
	}
	return j.keepCrash(f)
}

// saveCrash confirms a crash on the original. One that only the simulated kernel repeats is labelled so.
func (j *Judge) saveCrash(f finds.Finding) error {
	f.Input = j.portable(f.Input)
	began := time.Now()
	f, verdict := j.confirmInTurn(f, j.confirmer.confirm(f.Input))
	if j.faults.NoteVerdict(&f.Result, verdict); !verdict.Crashed {
		j.faults.NoteUnconfirmed(time.Since(began))
	}
	// The ptrace executor cannot hide.
	if !verdict.Crashed && (verdict.Excused || verdict.Wary && !j.simulates()) {
		j.faults.Dismiss(f)
		if verdict.GaveUp {
			j.GaveUp++
		}
		return nil
	}
	if verdict.Crashed || !j.simulates() || !j.faults.IsNew(corpus.Unconfirmed, f.Signal, f.Hits) {
		return j.faults.SaveCrash(f, verdict)
	}
	again, err := j.Runner.Trace(f.Input)
	switch {
	case err != nil:
		return err
	case again.Status != exec.Crashed:
	case verdict.Concurrent:
		f.From.Label = "only:simulated-order"
		j.disputes.sayOnce(f.From.Label, "a crash repeats under the simulated order of threads and processes, but did not on the original: "+
			"it may be a race. It is in unconfirmed/, marked %s", f.From.Label)
	default:
		f.From.Label = "only:simulated"
		j.disputes.sayOnce(f.From.Label, "a crash repeats in the rewritten program, but not in the original. It is in unconfirmed/, marked %s", f.From.Label)
	}
	return j.faults.SaveCrash(f, verdict)
}

// confirmLookAlike saves a crash on a known path if it is a new bug.
func (j *Judge) confirmLookAlike(f finds.Finding) error {
	if !j.faults.MayHide(&f.Result) {
		return nil
	}
	stage := j.Clock.Enter(j.Clock.Accounts.Confirming)
	defer j.Clock.Enter(stage)
	defer j.faults.NoteShown(&f.Result, time.Now())
	f.Input = j.portable(f.Input)
	if verdict := j.confirmer.ask(f.Input); verdict.Crashed {
		return j.faults.SaveBug(f.Input, f.From, verdict)
	}
	return nil
}

// Examine saves an input's bug, if it has a new one. The input is not queued, and may crash on the checked build alone.
func (j *Judge) Examine(in input.Input, from finds.Origin) error {
	if verdict, _ := j.confirmer.probe(j.Clock.Ctx, in); verdict.Crashed {
		return j.faults.SaveBug(in, from, verdict)
	}
	return nil
}

// RecheckCrash keeps a saved crash from being saved again. It returns the original's verdict.
func (j *Judge) RecheckCrash(id int, in input.Input, known bool) (finds.Verdict, error) {
	j.Runner.post.remember(in, in) // it was saved as the program got it
	traced, err := j.Runner.Trace(in)
	if err != nil {
		return finds.Verdict{}, err
	}
	if traced.Status != exec.Crashed { // it may come late, or on the original alone
		traced.Hits = nil
	}
	verdict := j.confirmer.confirm(in)
	if !verdict.Crashed || known {
		return verdict, nil
	}
	record := &corpus.Record{Kind: corpus.Crash, ID: id, Signal: int(traced.Signal), Hits: traced.Hits, Text: verdict.Bug}
	j.faults.Remember(record)
	return verdict, j.Queue.Archive.Log(record)
}
