package campaign

import (
	"errors"
	"fmt"
	"io"
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/solve"
	"spotfuzz/internal/target/abi"
)

// solveOverdraft bounds the stall that one slow seed can cause.
const solveOverdraft = time.Second

// CompareLogger tells what an input makes the program compare.
type CompareLogger interface {
	Log(input []byte) ([]abi.Compare, []abi.CompareArgs, error)
	io.Closer
}

var (
	errOverdrawn = errors.New("the stage is out of time")
	errLogger    = errors.New("comparisons cannot be logged, so they are left to chance")
)

// solveStage works on a seed's comparisons in its first turn. Part of that work is
// by chance, so it goes back to a seed whenever it has time to spare.
type solveStage struct {
	start  func() (CompareLogger, error)
	clock  *clock
	judge  *judge
	fixups *fixups
	solver *solve.Solver
	notef  notifier
	lists  bool // inputs are lists of messages

	logger CompareLogger
	broken bool
	seed   *seed // being solved
}

func newSolveStage(w *worker) stage {
	if w.config.Target.StartLogger == nil {
		return nil
	}
	return &solveStage{
		start: w.config.Target.StartLogger, clock: w.clock, judge: w.judge, fixups: w.fixups,
		solver: solve.New(w.mutator, w.rng.Uint64()), notef: w.config.notef, lists: w.config.Target.Messages,
	}
}

func (s *solveStage) run(t *turn) error {
	if !t.owner || s.broken || t.seed.solved && s.clock.balance() < s.clock.doing.budget.bank/2 {
		return nil
	}
	t.seed.solved, s.seed = true, t.seed
	target, seed := solve.Target(s), t.data
	if s.lists {
		target, seed = flatten(s, t.data)
	}
	err := s.solver.Solve(target, seed)
	switch {
	case errors.Is(err, errLogger):
		s.broken = true
		s.notef("%v", err)
	case !errors.Is(err, errOverdrawn):
		return err
	}
	return nil
}

// Log is part of solve.Target.
func (s *solveStage) Log(input []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	if _, err := s.clock.allowed(1); err != nil {
		return nil, nil, err
	}
	if s.clock.balance() < -solveOverdraft {
		return nil, nil, errOverdrawn
	}
	if s.logger == nil {
		logger, err := s.start()
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", errLogger, err)
		}
		s.logger = logger
	}
	compares, calls, err := s.logger.Log(input)
	s.clock.countRuns(1)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errLogger, err)
	}
	return compares, calls, nil
}

// Try is part of solve.Target.
func (s *solveStage) Try(op string, inputs [][]byte) (_ []exec.Result, err error) {
	if s.clock.balance() < -solveOverdraft {
		return nil, errOverdrawn
	}
	for i, input := range inputs {
		inputs[i], err = s.fixups.apply(input)
		if err != nil {
			return nil, err
		}
	}
	return s.judge.try(origin{op: op, parent: s.seed}, inputs)
}

func (s *solveStage) Close() error { return closeAll(s.logger) }
