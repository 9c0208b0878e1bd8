package campaign

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/coverage"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
)

// thoroughSeeds is how many first seeds are traced repeatedly whether or not
// they seem to vary. Later inputs are, only on a sign that they do.
const thoroughSeeds = 3

// intake is the tally of a dry run.
type intake struct {
	crashed, hung, empty, cut int
	fresh                     bool // the queue was empty
	seen                      map[[sha256.Size]byte]bool
	total, slowest            time.Duration // of traces
	traced                    int
}

// dryRun fills the queue from the workspace and the seed files, and settles the time-out.
func (w *worker) dryRun() error {
	w.enter(w.calibrating)
	w.locked(func() { w.coverage, w.timeout = coverage.NewMap(w.executor.Info().Edges), w.hangTimeout() })
	w.executor.SetTimeout(w.timeout)
	in := &intake{seen: map[[sha256.Size]byte]bool{}}
	if err := w.resume(in); err != nil {
		return err
	}
	in.fresh = len(w.seeds) == 0
	for _, path := range w.config.Seeds {
		data, err := w.readSeed(in, path)
		if err != nil {
			return err
		}
		name := filepath.Base(path)
		if e, ok := workspace.ParseName(name); ok && e.Orig != "" {
			name = e.Orig
		}
		if err := w.takeSeed(in, data, name); err != nil {
			return err
		}
	}
	if len(w.seeds) == 0 && in.crashed+in.hung == 0 {
		if err := w.takeSeed(in, []byte(corpus.DefaultSeed), "space"); err != nil {
			return err
		}
	}
	if err := w.judgeIntake(in); err != nil {
		return err
	}
	w.locked(func() { w.timeout = w.chooseTimeout(in) })
	w.executor.SetTimeout(w.timeout)
	return w.meetPeers()
}

func (w *worker) readSeed(in *intake, path string) (data []byte, err error) {
	if w.ctx.Err() != nil {
		return nil, errDone
	}
	var cut bool
	if w.data, cut, err = corpus.ReadInput(w.data, path, w.config.MaxLen); cut {
		in.cut++
	}
	return w.data, err
}

// takeSeed queues a seed file. As in AFL, a new campaign takes each that runs;
// a resumed one has seen most before, and takes only those that add coverage.
func (w *worker) takeSeed(in *intake, data []byte, name string) error {
	if !canBeSeed(data) {
		in.empty++
		return nil
	}
	sum := sha256.Sum256(data)
	if in.seen[sum] {
		return nil
	}
	in.seen[sum] = true
	f, err := w.traceSeed(in, data, origin{orig: name})
	if err != nil {
		return err
	}
	if f.Status != exec.Exited || !in.fresh {
		return w.keep(w.doing, f)
	}
	record, err := w.calibrate(f)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	entry, err := w.store.Save(workspace.Queue, w.describe(f.from), data)
	if err != nil {
		return err
	}
	return w.enqueue(entry, len(data), record)
}

func (w *worker) traceSeed(in *intake, data []byte, from origin) (finding, error) {
	traced, err := w.trace(data)
	switch {
	case err != nil:
	case traced.Status == exec.Crashed:
		in.crashed++
	case traced.Status == exec.TimedOut:
		in.hung++
	default:
		if in.traced < thoroughSeeds {
			err = w.findUnstable(data, traced)
		}
		in.traced++
		in.total += traced.Duration
		in.slowest = max(in.slowest, traced.Duration)
	}
	return finding{data, from, traced}, err
}

func (w *worker) judgeIntake(in *intake) error {
	dir := w.config.Instance
	switch {
	case len(w.seeds) > 0:
	case in.hung == 0:
		return fmt.Errorf("every seed crashes the program, so there is nothing to mutate; see why with `spotfuzz replay FILE`, "+
			"and give -i a seed that it accepts. If it only lacks memory, raise -m. The crashes are in %s", dir.Dir)
	case in.crashed == 0:
		return fmt.Errorf("every seed makes the program run for over %v; raise -t if it is that slow, "+
			"check that it is not waiting for a terminal or a network, or end its runs with --exit ADDR", w.hangTimeout())
	default:
		return fmt.Errorf("every seed crashes the program or runs for over %v; give -i a seed that it accepts, or raise -t", w.hangTimeout())
	}
	if w.coverage.Edges() == 0 {
		return errors.New("no seed reaches any instrumented code; check the arguments, and any --only, --skip, --entry or --lib")
	}
	for _, note := range []struct {
		count int
		text  string
	}{
		{in.crashed, "seeds left out because they crash"},
		{in.hung, fmt.Sprintf("seeds left out because they run for over %v (see -t)", w.hangTimeout())},
		{in.empty, "seeds left out because they are empty"},
		{in.cut, fmt.Sprintf("seeds cut to %d bytes", w.config.MaxLen)},
	} {
		if note.count > 0 {
			w.notef("%s: %d", note.text, note.count)
		}
	}
	return nil
}

// chooseTimeout is AFL's rule: a few times the mean run, less for slow programs,
// no less than the slowest seed, in steps of 20 ms.
func (c *Campaign) chooseTimeout(in *intake) time.Duration {
	const step = 20 * time.Millisecond
	if c.config.Timeout > 0 {
		return c.config.Timeout
	}
	if in.traced == 0 { // the journal has spared the runs
		for _, s := range c.seeds {
			in.total, in.slowest = in.total+s.runTime, max(in.slowest, s.runTime)
		}
		in.traced = len(c.seeds)
	}
	mean, factor := in.total/time.Duration(in.traced), time.Duration(5)
	switch {
	case mean > 50*time.Millisecond:
		factor = 2
	case mean > 10*time.Millisecond:
		factor = 3
	}
	timeout := max(mean*factor, in.slowest)
	for _, s := range c.seeds {
		timeout = max(timeout, s.runTime)
	}
	return min((timeout + step).Truncate(step), minHangTimeout)
}
