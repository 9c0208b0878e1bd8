package stages

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// A batch ends at whichever limit comes first. Handing one over costs some tens
// of microseconds, with the caches that it cools. That is lost in a few milliseconds of runs, and its
// bytes should still be in the core's cache when the program reads them.
const (
	batchInputs = abi.MaxBatch
	batchBytes  = 512 << 10
	batchTime   = 10 * time.Millisecond
	// arenaSlack is room for the solver's batches, and for an input that outgrows the longest allowed before it is cut.
	arenaSlack = 5 << 20
)

// batch collects mutants, in memory that is reused, and runs them together. They may share
// parts with the turn's seed, and stay as they are until the next batch or turn.
type batch struct {
	judge      *trust.Judge
	queue      *finds.Queue
	handshakes *handshakeBook
	// cutAt lets an input have as many handshakes as the turn's seed, and hasCut is set once one has needed more than it could have.
	cutAt  int
	hasCut bool

	// shared is how many of the seed's parts all mutants of this turn begin with, and gain how much quicker that makes their runs.
	shared     int
	gain       float64
	discounted []exec.Result
	// exact is the turn's Exact, under which quicker runs are not more.
	exact bool

	arena   input.Arena
	limit   int
	size    int
	inputs  []input.Input
	stacked []int         // how many mutations made each input
	results []exec.Result // of inputs, once they have run
}

// begin starts a turn. The last batch may share parts with the last seed.
func (b *batch) begin(shared, cutAt int) {
	b.shared, b.gain, b.cutAt, b.hasCut = shared, 1, cutAt, false
	b.reset(0, 0)
}

// reset empties the batch, for at most most mutants of a seed that runs for runTime.
func (b *batch) reset(most int, runTime time.Duration) {
	b.arena.Reset(b.queue.MaxLen + arenaSlack)
	b.limit = min(batchInputs, int(b.gain*float64(min(most, 1+int(batchTime/max(runTime, 1))))))
	b.size, b.inputs, b.stacked, b.results = 0, b.inputs[:0], b.stacked[:0], b.results[:0]
}

func (b *batch) full() bool { return len(b.inputs) >= b.limit || b.size >= batchBytes }

// add cuts an input to the longest allowed, in place, and adds it.
func (b *batch) add(in input.Input, stacked int) {
	size := b.queue.Form.Size(in)
	if size > b.queue.MaxLen {
		in = b.queue.Form.Cut(in, b.queue.MaxLen)
	}
	b.size, b.inputs, b.stacked = b.size+size, append(b.inputs, in), append(b.stacked, stacked)
}

// try runs the batch and keeps what it finds.
func (b *batch) try(from finds.Origin) ([]exec.Result, error) {
	from.CutAt = cmp.Or(from.CutAt, b.cutAt)
	results, err := b.judge.TryMutants(from, b.shared, b.inputs...)
	b.hasCut = b.hasCut || b.queue.Form.List && slices.ContainsFunc(results, func(r exec.Result) bool { return r.Messages > 0 })
	b.results = append(b.results[:0], results...)
	if b.queue.Form.StartsEarly() { // they are held against the seed's RunTime
		for i := range b.results {
			b.results[i].Duration, b.results[i].StartUp = results[i].Cost(), 0
		}
	}
	return b.results, err
}

// spend is try, with the runs taken from the energy of their parent's turn. It
// reports whether the schedule wants the turn to go on.
func (b *batch) spend(from finds.Origin) (goOn bool, err error) {
	began := time.Now()
	from.CutAt = cmp.Or(from.CutAt, cutAtFirst)
	results, err := b.try(from)
	if err != nil {
		return false, err
	}
	if b.shared > 0 && !b.exact {
		results = b.discount(time.Since(began))
	}
	return b.queue.Observe(from.Parent, results), nil
}

// spendOn is spend for random mutants. When the schedule ends the turn, it leaves later stages no runs.
func (b *batch) spendOn(t *turn, from finds.Origin) (goOn bool, err error) {
	from.Parent, from.Stacked = t.seed, b.stacked
	if goOn, err = b.spend(from); !goOn {
		t.Runs = 0
	}
	return goOn, err
}

// tryFullPath runs the last batch again without shortcuts.
func (b *batch) tryFullPath(t *turn) error {
	return b.judge.TryFullPath(finds.Origin{Op: "full_path", Parent: t.seed}, b.inputs, b.results)
}

// crosscheck runs one input of the last batch in a fresh process.
func (b *batch) crosscheck(t *turn, rng *rand.Rand) error {
	if len(b.results) == 0 {
		return nil
	}
	i := rng.IntN(len(b.results))
	return b.judge.Crosscheck(b.inputs[i], finds.Origin{Op: "check", Parent: t.seed}, b.results[i])
}

func (b *batch) tryImports(imports []finds.Import) error {
	defer b.begin(b.shared, b.cutAt)
	b.begin(0, 0)
	for len(imports) > 0 {
		from := finds.Origin{Peer: imports[0].Peer}
		b.reset(batchInputs, 0)
		for ; len(imports) > 0 && imports[0].Peer == from.Peer && !b.full(); imports = imports[1:] {
			b.add(b.queue.Form.Parse(nil, imports[0].Data), 0)
		}
		if _, err := b.try(from); err != nil {
			return err
		}
	}
	return nil
}

// sync tries the outside inputs that are waiting.
func (b *batch) sync(waiting finds.Inbox) error {
	select {
	case imports := <-waiting:
		return b.tryImports(imports)
	default:
		return nil
	}
}
