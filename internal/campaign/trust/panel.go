// Package trust runs a campaign's inputs, and decides what their results are worth.
//
// Each worker has a Judge, and all of its runs go through that judge's Runner. A run that seems
// to find something is calibrated against a fresh process, and a crash is confirmed on the
// original program. Where the quick ways of running disagree with the faithful ones too often,
// the Panel gives them up for all workers: first shortcuts, then snapshots, then the simulated kernel.
//
// Entries are compared with the original in this order: those that make a new call, command, set of
// flags or error, those with a new edge, and the rest. They share one start-up, unless the program
// takes a socket or --function, or is written in Go or Rust. Suspects of memory errors that are slow
// to examine get half of their stage's time, with a crash's time-out.
package trust

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/custom"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/ledger"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/target/input"
)

// Program is the ways in which the program under test can be run. Each worker calls the New
// functions, and uses what they give, on its own pinned thread, so that the program shares its core.
type Program struct {
	Abilities   exec.Abilities
	NewExecutor func() (exec.Executor, error)
	// NewUnsimulated, if set, gives the executor that takes over the fast build's runs if the simulated kernel does not suit the program.
	NewUnsimulated func() (exec.Executor, error)
	// NewElsewhere, if set, is NewExecutor in a world with another clock, other ids and other random bytes.
	NewElsewhere func() (exec.Executor, error)
	NewConfirmer func() (Confirmer, error)
	// Tame, if set, returns an input whose calls into a library ask for little work.
	Tame func(input.Input) input.Input
	// ChecksHeap says that the fast build is the checked one or, where there is none,
	// that the confirmer sees heap misuse which the executor does not.
	ChecksHeap bool
	// PanicEdges are those that raise a Go or Rust panic, in order.
	PanicEdges []uint32
}

// MinHangTimeout is how long an input must run to be a hang and not merely slow, as in AFL.
const MinHangTimeout = time.Second

// Panel is what the judges of all workers share. Any goroutine may use it.
type Panel struct {
	Program Program
	// userTimeout is 0 if the time-out is automatic.
	userTimeout time.Duration
	Queue       *finds.Queue
	faults      *finds.Faults
	Notef       stats.Notifier
	// Leashes lets TryMutants cut slow runs short. It is set before the first judge is made.
	Leashes bool

	disputes    disputes
	executors   executors
	panics      panics
	comparisons comparisons
	given       givenInputs
	backlog     backlog
	// These count the seeds that have been taken for the guard pages, and for the checked build.
	guardedSeeds, checkedSeeds atomic.Int64
}

// NewPanel is for so many workers. A timeout of 0 is settled later, by SetTimeout.
func NewPanel(program Program, workers int, timeout time.Duration, q *finds.Queue, f *finds.Faults, notef stats.Notifier) *Panel {
	return &Panel{
		Program: program, userTimeout: timeout, Queue: q, faults: f, Notef: notef,
		disputes:  disputes{reached: q.Reached, notef: notef, edges: map[uint32]bool{}, shortcuts: stats.ShortcutStatus{On: program.Abilities.Shortcuts}},
		executors: executors{infos: make([]exec.Info, workers), timeout: max(MinHangTimeout, timeout)},
		panics:    panics{edges: program.PanicEdges},
		given:     givenInputs{form: q.Form},
	}
}

// NewJudge makes the judge of one worker, whose inputs a chain may post-process.
func (p *Panel) NewJudge(worker int, c *ledger.Clock, chain custom.Chain, rng *rand.Rand) *Judge {
	post := newPostProcessor(chain, &p.given)
	original := &confirmer{start: p.Program.NewConfirmer, clock: c, notef: p.Notef, post: post}
	j := &Judge{Panel: p, Clock: c, confirmer: original, rng: rng, Runner: &Runner{panel: p, worker: worker, clock: c, confirmer: original, post: post}}
	j.heap, j.rereader, j.checked = j.newExaminer(), j.newExaminer(), checkedBuild{examiner: j.newExaminer(), asked: map[uint64]int{}}
	return j
}

// NextFirstCrash is that of the faults.
func (p *Panel) NextFirstCrash() (finds.FirstCrash, bool) { return p.faults.NextFirstCrash() }

// HangTimeout is how long an input must run to be saved as a hang.
func (p *Panel) HangTimeout() time.Duration { return max(MinHangTimeout, p.userTimeout) }

// snapshots reports whether runs are still restored from a snapshot, and so must be checked against fresh processes.
func (p *Panel) snapshots() bool {
	return p.Program.Abilities.Snapshots && p.disputes.trusted() == trustSnapshots
}

// simulates reports whether the program still runs on the simulated kernel.
func (p *Panel) simulates() bool {
	return p.Program.Abilities.Simulated && p.disputes.trusted() != trustOriginal
}

// runsChecked reports whether every run is on the checked build.
func (p *Panel) runsChecked() bool {
	return p.Program.ChecksHeap && p.Program.Abilities.Checks && p.simulates()
}

// timeout is the time that an ordinary run may take.
func (p *Panel) timeout() time.Duration {
	p.executors.mu.Lock()
	defer p.executors.mu.Unlock()
	return p.executors.timeout
}

// SetTimeout changes it for all workers.
func (p *Panel) SetTimeout(timeout time.Duration) {
	p.executors.mu.Lock()
	defer p.executors.mu.Unlock()
	p.executors.timeout = timeout
}

// Report fills in the executors' part of a status.
func (p *Panel) Report(s *stats.Status) {
	p.disputes.report(s)
	p.executors.report(s)
	if p.disputes.trusted() == trustSimulation {
		s.Executor = "fork" // to the user, fresh processes are another executor
	}
}
