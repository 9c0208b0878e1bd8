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

// solving is a worker's part in solving comparisons.
type solving struct {
	logger   CompareLogger
	solver   *solve.Solver
	noLogger bool
}

var (
	errOverdrawn = errors.New("the stage is out of time")
	errLogger    = errors.New("comparisons cannot be logged, so they are left to chance")
)

// solve works on a seed's comparisons in its first turn. Part of that work is by
// chance, so it goes back to a seed whenever it has time to spare.
func (w *worker) solve(t *turn) error {
	if !t.owner || w.noLogger || w.config.Target.StartLogger == nil {
		return nil
	}
	if t.seed.solved && w.balance() < w.doing.budget.bank/2 {
		return nil
	}
	t.seed.solved = true
	if w.solver == nil {
		w.solver = solve.New(w.mutator, w.rng.Uint64())
	}
	switch err := w.solver.Solve(solveTarget{w, t.seed}, t.data); {
	case errors.Is(err, errLogger):
		w.noLogger = true
		w.notef("%v", err)
	case !errors.Is(err, errOverdrawn):
		return err
	}
	return nil
}

// solveTarget runs the solver's inputs for one seed.
type solveTarget struct {
	w    *worker
	seed *seed
}

func (s solveTarget) Log(input []byte) ([]abi.Compare, []abi.CompareArgs, error) {
	w := s.w
	if _, err := w.allowed(1); err != nil {
		return nil, nil, err
	}
	if w.balance() < -solveOverdraft {
		return nil, nil, errOverdrawn
	}
	if w.logger == nil {
		logger, err := w.config.Target.StartLogger()
		if err != nil {
			return nil, nil, fmt.Errorf("%w: %w", errLogger, err)
		}
		w.logger = logger
	}
	compares, calls, err := w.logger.Log(input)
	if w.countRuns(1); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errLogger, err)
	}
	return compares, calls, nil
}

func (s solveTarget) Try(stage string, inputs [][]byte) ([]exec.Result, error) {
	if s.w.balance() < -solveOverdraft {
		return nil, errOverdrawn
	}
	for i, input := range inputs {
		inputs[i] = input[:min(len(input), s.w.config.MaxLen)]
	}
	return s.w.try(origin{op: stage, parent: s.seed}, inputs)
}
