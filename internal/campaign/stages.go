package campaign

import (
	"time"

	"spotfuzz/internal/campaign/shape"
	"spotfuzz/sched"
)

// turn is one visit to one seed.
type turn struct {
	sched.Turn
	seed *seed
	data []byte
	// earlierRuns counts the mutants of the seed's earlier turns.
	earlierRuns uint64
	// owner is set if no other worker is at this seed, and data is all of it.
	owner   bool
	trimmed bool
	known   knowledge
	view    *shape.View // of data
	tools   *shape.Tools
}

// stage is one kind of work on a turn. Each worker has its own, and closes one that is an io.Closer.
type stage interface {
	// run does the work. A long one returns when the clock's inBudget no longer holds.
	run(t *turn) error
}

// stages is a turn, in order.
var stages = []struct {
	name   string
	budget budget
	// build takes from a worker the parts that the stage uses. It returns nil if the campaign has no use for the stage.
	build func(*worker) stage
}{
	{"remember", budget{}, newRememberStage},
	{"inherit", budget{}, newInheritStage},
	{"sync", budget{floor: 0.25, bank: 5 * time.Second}, newSyncStage},
	{"aim", budget{floor: 0.02, bank: 200 * time.Millisecond}, newAimStage},
	{"profile", budget{floor: 0.02, bank: 150 * time.Millisecond}, newProfileStage},
	{"learn", budget{floor: 0.01, ceiling: 0.05, bank: 500 * time.Millisecond, waits: true}, newLearnStage},
	{"custom_trim", budget{floor: 0.02, bank: 100 * time.Millisecond}, newCustomTrimStage},
	{"trim", budget{floor: 0.02, bank: 100 * time.Millisecond}, newTrimStage},
	{"custom", budget{}, newCustomStage},
	{"replies", budget{floor: 0.01, bank: 50 * time.Millisecond}, newReplyStage},
	{"solve", budget{floor: 0.03, ceiling: 0.4, bank: 500 * time.Millisecond}, newSolveStage},
	{"invert", budget{floor: 0.015, ceiling: 0.3, bank: 100 * time.Millisecond, waits: true}, newInvertStage},
	{"records", budget{floor: 0.03, ceiling: 0.4, bank: time.Second, waits: true}, newRecordStage},
	{unpackStageName, budget{floor: 0.05, ceiling: 0.4, bank: time.Second, waits: true}, newUnpackStage},
	{"checksum", budget{floor: 0.005, ceiling: 0.4, bank: time.Second, waits: true}, newChecksumStage},
	{"climb", budget{}, newClimbStage},
	{"walk", budget{floor: 0.01, ceiling: 0.04, bank: 20 * time.Millisecond}, newWalkStage},
	{"grammar", budget{floor: 0.25, ceiling: 0.6, bank: 200 * time.Millisecond}, newGrammarStage},
	{"text", budget{floor: 0.2, ceiling: 0.5, bank: 100 * time.Millisecond}, newTextStage},
	{havocStage, budget{}, newHavocStage},
	{"full_path", budget{floor: 0.015, bank: 20 * time.Millisecond}, newFullPathStage},
	{"splice", budget{floor: 0.02, ceiling: 0.15, bank: 100 * time.Millisecond}, newSpliceStage},
	{"heap", budget{floor: 0.2, bank: 200 * time.Millisecond}, newHeapStage},
	{"checked", checkedBudget, newCheckedStage},
	{"panics", budget{floor: 0.04, exhausted: 0.2, bank: 300 * time.Millisecond}, newPanicStage},
	{"hangs", budget{floor: 0.03, exhausted: 0.1, bank: time.Second}, newHangStage},
	{"check", budget{floor: 0.005, bank: 10 * time.Millisecond}, newCheckStage},
	{"original", budget{floor: 0.01, exhausted: 0.2, bank: 100 * time.Millisecond}, newOriginalStage},
	{"diverged", budget{floor: 0.2, bank: 200 * time.Millisecond}, newDivergedStage},
	{"slow", slowBudget, newSlowStage},
}

// havocStage is the stage against whose yield the others are measured.
const havocStage = "havoc"
