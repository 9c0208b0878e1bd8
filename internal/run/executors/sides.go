package executors

import (
	"errors"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
)

// sides has a second set of servers for the inputs whose runs must start earlier, so that the others
// keep the usual start point and its speed. Neither set starts before it is asked to run something.
type sides struct {
	usual, early exec.Executor
	// untold has, for each build, the Known of the requests that the other side has run.
	untoldUsual, untoldEarly [abi.Gauged + 1][]exec.Hit
}

// cutAtChange leaves a request the inputs that are on the side of its first, and reports whether that is the early one.
func cutAtChange(r *exec.Request, isEarly func(input.Input) bool) bool {
	early := len(r.Inputs) > 0 && isEarly(r.Inputs[0])
	if other := slices.IndexFunc(r.Inputs, func(in input.Input) bool { return isEarly(in) != early }); other > 0 {
		r.Inputs = r.Inputs[:other]
	}
	return early
}

// known returns all that one side has yet to be told, and keeps the request's part of it for the other.
func (s *sides) known(early bool, r *exec.Request) []exec.Hit {
	own, other := &s.untoldUsual[r.Build], &s.untoldEarly[r.Build]
	if early {
		own, other = other, own
	}
	all := append(*own, r.Known...)
	*own, *other = all[:0], append(*other, r.Known...)
	return all
}

func (s *sides) Info() exec.Info {
	info := s.usual.Info()
	info.Fallbacks += s.early.Info().Fallbacks
	return info
}

func (s *sides) Close() error { return errors.Join(s.usual.Close(), s.early.Close()) }
