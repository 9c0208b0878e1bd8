package campaign

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/campaign/trust"
	"spotfuzz/internal/store/corpus"
	"spotfuzz/internal/store/workspace"
	"spotfuzz/internal/target/input"
)

// thoroughSeeds is how many first seeds are checked in every way whether or not
// they seem to vary. Later inputs are, only on a sign that they do.
const thoroughSeeds = 3

// progress is how far the intake is. Any goroutine may report it.
type progress struct {
	done, total atomic.Int64
	ended       atomic.Pointer[time.Time]
}

// report follows that of the accounts.
func (p *progress) report(s *stats.Status) {
	ended := p.ended.Load()
	s.Intake = stats.IntakeStatus{Going: ended == nil, Done: int(p.done.Load()), Total: int(p.total.Load()), Took: s.Session}
	if ended != nil {
		s.Intake.Took -= s.Now.Sub(*ended)
	}
}

// intake fills the queue before the first turn, and keeps a tally of the inputs that it meets.
type intake struct {
	config   *Config
	clock    *ledger.Clock
	progress *progress
	judge    *trust.Judge
	queue    *finds.Queue
	faults   *finds.Faults

	buffer                    corpus.Buffer
	crashed, hung, empty, cut int
	fresh                     bool // every seed that runs is taken
	seen                      map[[sha256.Size]byte]bool
	total, slowest            time.Duration // of traces
	traced                    int
	reach                     reach
}

// fillQueue takes the workspace's inputs and the seed files, and settles the time-out.
func (in *intake) fillQueue() error {
	in.clock.Enter(in.clock.Accounts.Calibrating)
	in.progress.total.Add(int64(len(in.config.Seeds)))
	defer func() { in.progress.ended.Store(new(time.Now())) }()
	if err := in.resume(); err != nil {
		return err
	}
	if err := in.takeSeeds(); err != nil {
		return err
	}
	if len(in.queue.List()) == 0 && in.crashed+in.hung == 0 {
		target := &in.config.Target
		if err := in.takeSeed(target.Form.Cut(target.Blank.Clone(), in.config.MaxLen), target.BlankName); err != nil {
			return err
		}
	}
	if err := in.conclude(); err != nil {
		return err
	}
	in.reach.tell(in.config.notef)
	in.judge.SetTimeout(in.chooseTimeout())
	if in.config.SeedsTaken == nil {
		return nil
	}
	return in.config.SeedsTaken()
}

func (in *intake) takeSeeds() error {
	in.fresh = in.config.AllSeeds || len(in.queue.List()) == 0
	if in.fresh { // an earlier session may have queued some
		for _, s := range in.queue.List() {
			data, _, err := in.read(s.Path, in.config.MaxLen)
			if err != nil {
				return err
			}
			in.seen[sha256.Sum256(in.queue.Form.Bytes(data))] = true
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
		in.progress.done.Add(1)
	}
	return nil
}

// cutShort is the outcome of a campaign that reached a limit, or was stopped, in
// fillQueue. It has failed if all that it tried crashed or hung, or if it had no time to try anything.
func (in *intake) cutShort() error {
	late := errors.Is(in.clock.Ctx.Err(), context.DeadlineExceeded)
	switch {
	case len(in.queue.List()) > 0:
		if late {
			in.config.notef("the time was up before all seeds were taken in; `spotfuzz fuzz` goes on from here")
		}
	case in.crashed+in.hung > 0:
		return in.conclude()
	case late:
		return errors.New("the time was up before the program had run one input; allow it more with -V")
	}
	return ledger.ErrDone
}

// read returns a file's input, which lasts until the next call.
func (in *intake) read(path string, limit int) (data input.Input, cut bool, err error) {
	if in.clock.Cancelled() {
		return data, false, ledger.ErrDone
	}
	return in.buffer.Read(in.queue.Form, path, limit)
}

func (in *intake) readSeed(path string) (input.Input, error) {
	data, cut, err := in.read(path, in.config.MaxLen)
	if cut {
		in.cut++
	}
	return data, err
}

// takeSeed queues a seed file. As in AFL, a new campaign takes each that runs;
// a resumed one has seen most before, and takes only those that add coverage.
func (in *intake) takeSeed(data input.Input, name string) error {
	if !in.queue.CanBeSeed(data) {
		in.empty++
		return nil
	}
	sum := sha256.Sum256(in.queue.Form.Bytes(data))
	if in.seen[sum] {
		return nil
	}
	in.seen[sum] = true
	f, err := in.traceSeed(data, finds.Origin{Orig: name})
	if err != nil {
		return err
	}
	if f.Status != exec.Exited || !in.fresh {
		return in.judge.Keep(f)
	}
	_, err = in.judge.Admit(finds.Candidate{Finding: f, Merit: finds.Given})
	if err != nil {
		return err
	}
	return in.follow(data, name)
}

func (in *intake) traceSeed(data input.Input, from finds.Origin) (finds.Finding, error) {
	f, err := in.judge.TraceSeed(data, from, in.traced == 0 || in.traced < thoroughSeeds && in.clock.InBudget())
	switch {
	case err != nil:
	case f.Status == exec.Crashed:
		in.crashed++
	case f.Status == exec.TimedOut:
		in.hung++
	default:
		in.traced, in.total, in.slowest = in.traced+1, in.total+f.Duration, max(in.slowest, f.Duration)
	}
	return f, err
}

// conclude fails if there is nothing to fuzz, and otherwise tells the user what was left out.
func (in *intake) conclude() error {
	dir := in.config.Instance
	switch {
	case len(in.queue.List()) > 0:
	case in.crashed+in.hung == 0:
		return fmt.Errorf("-G %d leaves no room for a seed, which is stored with the lengths of its parts; raise it", in.config.MaxLen)
	case in.hung == 0:
		return fmt.Errorf("every seed crashes the program, so there is nothing to mutate; see why with `spotfuzz replay FILE`, "+
			"and give -i a seed that it accepts. If it only lacks memory, raise -m. The crashes are in %s", dir.Dir)
	case in.crashed == 0:
		return fmt.Errorf("every seed makes the program run for over %v; raise -t if it is that slow, "+
			"check that it is not waiting for a terminal or a network, or end its runs with --exit ADDR", in.judge.HangTimeout())
	default:
		return fmt.Errorf("every seed crashes the program or runs for over %v; give -i a seed that it accepts, or raise -t", in.judge.HangTimeout())
	}
	if edges, _ := in.queue.Reached.Edges(); edges == 0 {
		return errors.New("no seed reaches any instrumented code; check the arguments, and any --only, --skip, --entry or --lib")
	}
	for _, note := range []struct {
		count int
		text  string
	}{
		{in.crashed, "seeds left out because they crash"},
		{in.hung, fmt.Sprintf("seeds left out because they run for over %v (see -t)", in.judge.HangTimeout())},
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
		for _, s := range in.queue.List() {
			in.total, in.slowest = in.total+s.WholeTime, max(in.slowest, s.WholeTime)
		}
		in.traced = len(in.queue.List())
	}
	mean, factor := in.total/time.Duration(in.traced), time.Duration(5)
	switch {
	case mean > 50*time.Millisecond:
		factor = 2
	case mean > 10*time.Millisecond:
		factor = 3
	}
	timeout := max(mean*factor, in.slowest)
	for _, s := range in.queue.List() {
		timeout = max(timeout, s.WholeTime)
	}
	return min((timeout + step).Truncate(step), trust.MinHangTimeout)
}
