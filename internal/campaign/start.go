package campaign

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// thoroughSeeds is how many first seeds are checked in every way whether or not
// they seem to vary. Later inputs are, only on a sign that they do.
const thoroughSeeds = 3

// intake fills the queue before the first turn, and keeps a tally of the inputs that it meets.
type intake struct {
	config    *Config
	clock     *clock
	runner    *runner
	confirmer *confirmer
	judge     *judge
	queue     *queue
	faults    *faults

	data                      []byte
	crashed, hung, empty, cut int
	fresh                     bool // every seed that runs is taken
	seen                      map[[sha256.Size]byte]bool
	total, slowest            time.Duration // of traces
	traced                    int
}

func newIntake(w *worker) *intake {
	return &intake{
		config: w.config, clock: w.clock, runner: w.runner, confirmer: w.confirmer, judge: w.judge, queue: w.queue, faults: w.faults,
		seen: map[[sha256.Size]byte]bool{},
	}
}

// fillQueue takes the workspace's inputs and the seed files, and settles the time-out.
func (in *intake) fillQueue() error {
	in.clock.enter(in.clock.accounts.calibrating)
	in.queue.reached.resize(in.runner.executor.Info().Edges)
	in.runner.setTimeout(in.config.hangTimeout())
	in.queue.intake.add(0, len(in.config.Seeds))
	defer in.queue.intake.end()
	if err := in.resume(); err != nil {
		return err
	}
	if err := in.takeSeeds(); err != nil {
		return err
	}
	if len(in.queue.list()) == 0 && in.crashed+in.hung == 0 {
		if err := in.takeSeed(in.config.blankSeed()); err != nil {
			return err
		}
	}
	if err := in.conclude(); err != nil {
		return err
	}
	in.runner.setTimeout(in.chooseTimeout())
	if in.config.SeedsTaken == nil {
		return nil
	}
	return in.config.SeedsTaken()
}

func (in *intake) takeSeeds() error {
	in.fresh = in.config.AllSeeds || len(in.queue.list()) == 0
	if in.fresh { // an earlier session may have queued some
		for _, s := range in.queue.list() {
			data, _, err := in.read(s.path)
			if err != nil {
				return err
			}
			in.seen[sha256.Sum256(data)] = true
		}
	}
	for _, path := range in.config.Seeds {
		data, err := in.readSeed(path)
		if err != nil {
			return err
		}
		name := filepath.Base(path)
		if e, ok := workspace.ParseName(name); ok && e.Orig != "" {
			name = e.Orig
		}
		if err := in.takeSeed(data, name); err != nil {
			return err
		}
		in.queue.intake.add(1, 0)
	}
	return nil
}

// cutShort is the outcome of a campaign that reached a limit, or was stopped, in
// fillQueue. It has failed if all that it tried crashed or hung, or if it had no time to try anything.
func (in *intake) cutShort() error {
	late := errors.Is(in.clock.ctx.Err(), context.DeadlineExceeded)
	switch {
	case len(in.queue.list()) > 0:
		if late {
			in.config.notef("the time was up before all seeds were taken in; `spotfuzz fuzz` goes on from here")
		}
	case in.crashed+in.hung > 0:
		return in.conclude()
	case late:
		return errors.New("the time was up before the program had run one input; allow it more with -V")
	}
	return errDone
}

// read returns a file's bytes, which last until the next call.
func (in *intake) read(path string) (data []byte, cut bool, err error) {
	if in.clock.cancelled() {
		return nil, false, errDone
	}
	in.data, cut, err = corpus.ReadInput(in.data, path, in.config.MaxLen)
	return in.data, cut, err
}

func (in *intake) readSeed(path string) ([]byte, error) {
	data, cut, err := in.read(path)
	if cut {
		in.cut++
	}
	return data, err
}

// takeSeed queues a seed file. As in AFL, a new campaign takes each that runs;
// a resumed one has seen most before, and takes only those that add coverage.
func (in *intake) takeSeed(data []byte, name string) error {
	if !canBeSeed(data) {
		in.empty++
		return nil
	}
	sum := sha256.Sum256(data)
	if in.seen[sum] {
		return nil
	}
	in.seen[sum] = true
	f, err := in.traceSeed(data, origin{orig: name})
	if err != nil {
		return err
	}
	if f.Status != exec.Exited || !in.fresh {
		return in.judge.keep(f)
	}
	_, err = in.judge.admit(f, candidate{merit: given})
	return err
}

func (in *intake) traceSeed(data []byte, from origin) (finding, error) {
	traced, err := in.tracePastIgnored(data, from)
	switch {
	case err != nil:
	case traced.Status == exec.Crashed:
		in.crashed++
	case traced.Status == exec.TimedOut:
		in.hung++
	default:
		if in.traced == 0 || in.traced < thoroughSeeds && in.clock.inBudget() {
			trusted := in.runner.trust
			err = in.check(finding{data, from, traced})
			if err == nil && in.runner.trust == trustOriginal && trusted != trustOriginal {
				return in.traceSeed(data, from) // the simulation's edges are of no use now
			}
		}
		in.traced++
		in.total += traced.Duration
		in.slowest = max(in.slowest, traced.Duration)
	}
	return finding{data, from, traced}, err
}

// check holds a seed's trace against more traces, against Run, and against the original.
func (in *intake) check(f finding) error {
	if err := in.judge.findUnstable(f.input, f.Result); err != nil {
		return err
	}
	if in.runner.snapshots {
		// Before the seed is queued, Run gives its edges too.
		var ran [1]exec.Result
		if _, err := in.runner.run([][]byte{f.input}, ran[:]); err != nil {
			return err
		}
		if ran[0].Status != exec.TimedOut && ran[0].Hits != nil {
			ran[0].Hits = slices.Clone(ran[0].Hits)
			if err := in.judge.compare(f.input, ran[0], f.Result); err != nil {
				return err
			}
		}
	}
	if _, err := in.judge.compareWithOriginal(f); err != nil {
		return err
	}
	return in.runner.refresh()
}

// conclude fails if there is nothing to fuzz, and otherwise tells the user what was left out.
func (in *intake) conclude() error {
	dir := in.config.Instance
	switch {
	case len(in.queue.list()) > 0:
	case in.hung == 0:
		return fmt.Errorf("every seed crashes the program, so there is nothing to mutate; see why with `spotfuzz replay FILE`, "+
			"and give -i a seed that it accepts. If it only lacks memory, raise -m. The crashes are in %s", dir.Dir)
	case in.crashed == 0:
		return fmt.Errorf("every seed makes the program run for over %v; raise -t if it is that slow, "+
			"check that it is not waiting for a terminal or a network, or end its runs with --exit ADDR", in.config.hangTimeout())
	default:
		return fmt.Errorf("every seed crashes the program or runs for over %v; give -i a seed that it accepts, or raise -t", in.config.hangTimeout())
	}
	if edges, _ := in.queue.reached.edges(); edges == 0 {
		return errors.New("no seed reaches any instrumented code; check the arguments, and any --only, --skip, --entry or --lib")
	}
	for _, note := range []struct {
		count int
		text  string
	}{
		{in.crashed, "seeds left out because they crash"},
		{in.hung, fmt.Sprintf("seeds left out because they run for over %v (see -t)", in.config.hangTimeout())},
		{in.empty, "seeds left out because they are empty"},
		{in.cut, fmt.Sprintf("seeds cut to %d bytes", in.config.MaxLen)},
	} {
		if note.count > 0 {
			in.config.notef("%s: %d", note.text, note.count)
		}
	}
	return nil
}

// chooseTimeout is AFL's rule: a few times the mean run, less for slow programs,
// no less than the slowest seed, in steps of 20 ms.
func (in *intake) chooseTimeout() time.Duration {
	const step = 20 * time.Millisecond
	if in.config.Timeout > 0 {
		return in.config.Timeout
	}
	if in.traced == 0 { // the journal has spared the runs
		for _, s := range in.queue.list() {
			in.total, in.slowest = in.total+s.runTime, max(in.slowest, s.runTime)
		}
		in.traced = len(in.queue.list())
	}
	mean, factor := in.total/time.Duration(in.traced), time.Duration(5)
	switch {
	case mean > 50*time.Millisecond:
		factor = 2
	case mean > 10*time.Millisecond:
		factor = 3
	}
	timeout := max(mean*factor, in.slowest)
	for _, s := range in.queue.list() {
		timeout = max(timeout, s.runTime)
	}
	return min((timeout + step).Truncate(step), minHangTimeout)
}
