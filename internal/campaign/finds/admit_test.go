package finds

import (
	"errors"
	"testing"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

func emptyQueue(t *testing.T, form input.Form) (*Queue, *corpus.Store) {
	store, err := corpus.Open(workspace.Instance{Dir: t.TempDir()})
	schedule, _ := sched.Parse(sched.Default)
	if err = errors.Join(err, store.Replay("", nil)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	q := NewQueue(QueueConfig{Schedule: sched.NewQueue(schedule, 1)}, NewArchive(store, form), ledger.NewAccounts(0, 0), Past{})
	q.Reached.Resize(8)
	return q, store
}

func TestASeedIsNotChargedForTheStartUpThatItsMutantsSkip(t *testing.T) {
	for want, extras := range map[time.Duration][]input.Kind{650: nil, 20: {input.Option}} {
		q, _ := emptyQueue(t, input.Form{Kind: input.File, Extras: extras})
		s, err := q.Admit(Candidate{Finding: Finding{Input: q.Form.Of([]byte("data")), Result: exec.Result{Duration: 650, StartUp: 640}}, Merit: Given})
		if err != nil || s.RunTime != want || s.WholeTime != 650 {
			t.Errorf("with %v: %+v, %v", extras, s, err)
		}
	}
}

// Two workers can calibrate inputs with the same new coverage at once.
func TestAdmitsCoverageOnce(t *testing.T) {
	q, store := emptyQueue(t, input.Form{})
	for _, text := range []string{"first", "second"} {
		found := Finding{Input: q.Form.Of([]byte(text)), Result: exec.Result{Hits: []exec.Hit{{Edge: 3, Count: 1}}}}
		s, err := q.Admit(Candidate{Finding: found, Merit: AddsCoverage})
		if err != nil || (s != nil) != (text == "first") || store.Count(workspace.Queue) != 1 {
			t.Errorf("%s: %v, %v, %d files", text, s, err, store.Count(workspace.Queue))
		}
	}
}
