package executors

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/run/delivery"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// dialing is for a server whose runs start in the child that it has forked for the main connection.
// An input that makes another connection needs the parent, and so runs on the early side.
type dialing struct{ sides }

// withDialing returns the builds of any other program as they are. None may have been started.
func withDialing(b builds) exec.Executor {
	if !delivery.For(b.config.Program).Serves {
		return &b
	}
	return &dialing{sides{usual: new(b), early: new(b)}}
}

func dials(in input.Input) bool {
	return slices.ContainsFunc(in.Parts, func(p input.Part) bool {
		return p.Name != "" && p.Kind == input.Message && messages.StepOf(p).Role == abi.RoleDials
	})
}

func (d *dialing) Run(r exec.Request) (exec.Response, error) {
	early := d.usual.Info().LeavesParent && cutAtChange(&r, dials)
	if r.Known = d.known(early, &r); early {
		return d.early.Run(r)
	}
	return d.usual.Run(r)
}
