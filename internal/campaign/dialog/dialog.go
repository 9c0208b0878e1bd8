// Package dialog reads a simulated conversation's transcript, and makes the inputs that it suggests.
//
// A value in a reply is a ticket if it differs in a second world, which has another clock, process id and
// random bytes. The stored world is fixed, so such a value also works as a literal there, and the solver or a
// dictionary often finds it so. Bind then turns it into a reference, which holds on the real kernel too.
// Refresh tries such values in place of a seed's stale ones, which no comparison may show.
//
// Answers has messages for the sockets that the program offers or tries, Variants the other things that a peer
// can do to a seed, and Edit a random few of those. Progress tells the user how far a seed got,
// and FindDelay when a server is ready.
//
// Nothing here runs the program, other than through a Runner.
package dialog

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// Run is what one run has shown. It is the caller's to keep.
type Run struct {
	exec.Result
	messages.Transcript
	// OwnEdges is above the ids of the program's edges.
	OwnEdges uint32
}

// Runner runs an input in the stored world or, if elsewhere is set, in a second one.
type Runner func(in input.Input, elsewhere bool) (Run, error)

// endsLike reports whether two runs crash in the same place, or else take the same path.
func (r Run) endsLike(other Run) bool {
	if r.Status == exec.Crashed {
		return other.Status == r.Status && other.Signal == r.Signal && other.FaultAt == r.FaultAt
	}
	return other.Status == r.Status && other.Path == r.Path
}

// A script is an input whose messages are numbered from 0, as in a transcript. Its methods change no shared memory.
type script struct{ extras, list []input.Part }

func scriptOf(in input.Input) script {
	extras := messages.Form.CountExtras(in)
	return script{in.Parts[:extras], in.Parts[extras:]}
}

func (s script) input() input.Input { return input.Input{Parts: slices.Concat(s.extras, s.list)} }

func (s script) insert(at int, parts ...input.Part) script {
	s.list = slices.Concat(s.list[:at], parts, s.list[at:])
	return s
}

func (s script) replace(at int, parts ...input.Part) script {
	s.list = slices.Concat(s.list[:at], parts, s.list[at+1:])
	return s
}

func (s script) step(at int) messages.Step { return messages.StepOf(s.list[at]) }
