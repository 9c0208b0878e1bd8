package exec_test

import (
	"flag"
	"os"
	"testing"

	"spotfuzz/exec/snapshot"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

var replayed = flag.String("workspace", "", "a workspace whose queue to replay under snapshot and fork")

func TestQueueAgreesWithFork(t *testing.T) {
	if *replayed == "" {
		t.Skip("it needs -workspace")
	}
	w, err := workspace.Open(*replayed)
	if err != nil {
		t.Fatal(err)
	}
	paths, err := corpus.ListSeeds(w.Dir)
	inputs := make([][]byte, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		inputs[i], err = os.ReadFile(paths[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	e := start(t, snapshot.Start, w.Config())
	wantSameUnderFork(t, e, inputs)
	t.Logf("%d inputs, of which %d went to fork", len(inputs), e.Info().Fallbacks)
}
