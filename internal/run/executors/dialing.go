package executors

import (
	"errors"
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// dialing is for a server whose runs start in the child that it has forked for the main connection. An input
// that makes another connection needs the parent, and so gets servers of its own, whose runs start earlier.
// Other inputs keep the usual start point and its speed.
type dialing struct {
	plain, wide *builds
	untold      untold
}

func newDialing(plain *builds) exec.Executor {
	wide := *plain
	return &dialing{plain: plain, wide: &wide}
}

func dials(in input.Input) bool {
	return slices.ContainsFunc(in.Parts, func(p input.Part) bool {
		return p.Name != "" && p.Kind == input.Message && messages.StepOf(p).Role == abi.RoleDials
	})
}

func (d *dialing) Run(r exec.Request) (exec.Response, error) {
	if len(r.Inputs) == 0 || !d.plain.Info().LeavesParent {
		r.Known = d.untold.take(0, &r)
		return d.plain.Run(r)
	}
	isWide := dials(r.Inputs[0])
	if other := slices.IndexFunc(r.Inputs, func(in input.Input) bool { return dials(in) != isWide }); other > 0 {
		r.Inputs = r.Inputs[:other]
	}
	if isWide {
		r.Known = d.untold.take(1, &r)
		return d.wide.Run(r)
	}
	r.Known = d.untold.take(0, &r)
	return d.plain.Run(r)
}

func (d *dialing) Info() exec.Info { return d.plain.Info() }

func (d *dialing) Close() error { return errors.Join(d.plain.Close(), d.wide.Close()) }

// untold has, for each of two sides and each build, the Known of requests that the other side has run.
type untold [2][abi.Checked + 1][]exec.Hit

// take returns all that one side has yet to be told, and keeps the request's part of it for the other.
func (u *untold) take(side int, r *exec.Request) []exec.Hit {
	own, other := &u[side][r.Build], &u[1-side][r.Build]
	all := append(*own, r.Known...)
	*own, *other = all[:0], append(*other, r.Known...)
	return all
}
