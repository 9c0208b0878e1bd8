package executors_test

import (
	"flag"
	"os"
	"testing"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/mutate"
	"spotfuzz/internal/dev/testrun"
	"spotfuzz/internal/run/executors"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

var replayed = flag.String("workspace", "", "a workspace whose queue to replay under snapshot and fork")

// A queue is the hard case for a snapshot: each of its inputs takes a path of its own.
func TestQueueAgreesWithFork(t *testing.T) {
	queue := grownQueue
	if *replayed != "" {
		queue = storedQueue
	}
	config, inputs := queue(t)
	e := testrun.Start(t, executors.Snapshot, config)
	wantSameUnderFork(t, e, inputs)
	t.Logf("%d inputs, of which %d went to fork", len(inputs), e.Info().Fallbacks)
}

// grownQueue fuzzes readelf for a moment, and keeps what was new.
func grownQueue(t *testing.T) (exec.Config, [][]byte) {
	config := stockConfig(t, "readelf", "-a")
	e := testrun.Start(t, executors.Snapshot, config)
	queue, mutator := mutants(t, "elf", 8), mutate.New(2, nil)
	for i := 0; i < 5000 && len(queue) < 300; i++ {
		input, _ := mutator.Havoc(nil, queue[i%len(queue)], nil)
		if result := e.One(input); result.New && result.Status == exec.Exited {
			queue = append(queue, input)
		}
	}
	if len(queue) < 100 {
		t.Fatalf("the queue has only %d inputs", len(queue))
	}
	return config, queue
}

func storedQueue(t *testing.T) (exec.Config, [][]byte) {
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
	return w.Config(), inputs
}
