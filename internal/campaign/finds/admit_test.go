package finds

import (
	"errors"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
	"spotfuzz/sched"
)

// Two workers can calibrate inputs with the same new coverage at once.
func TestAdmitsCoverageOnce(t *testing.T) {
	store, err := corpus.Open(workspace.Instance{Dir: t.TempDir()})
	schedule, _ := sched.Parse(sched.Default)
	if err = errors.Join(err, store.Replay("", nil)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	q := NewQueue(QueueConfig{Schedule: sched.NewQueue(schedule, 1)}, NewArchive(store, input.Form{}), ledger.NewAccounts(0, 0), Past{})
	q.Reached.Resize(8)
	for _, text := range []string{"first", "second"} {
		found := Finding{Input: q.Form.Of([]byte(text)), Result: exec.Result{Hits: []exec.Hit{{Edge: 3, Count: 1}}}}
		s, err := q.Admit(Candidate{Finding: found, Merit: AddsCoverage})
		if err != nil || (s != nil) != (text == "first") || store.Count(workspace.Queue) != 1 {
			t.Errorf("%s: %v, %v, %d files", text, s, err, store.Count(workspace.Queue))
		}
	}
}
