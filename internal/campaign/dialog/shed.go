package dialog

import (
	"slices"

	"spotfuzz/exec"
	"spotfuzz/internal/campaign/shrink"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

// Shed drops the messages that a crash does not need, if its conversation is long, or has more than the main connection.
// Each could keep the original waiting, or come at another moment there. A run that takes a new edge may be another bug.
func Shed(in input.Input, run Runner) (input.Input, error) {
	const mostRuns = 200 // under a second, even for a guest
	const longest = 32   // the original may take a tenth of a second for each message
	want, err := run(in, false)
	hasOthers := slices.ContainsFunc(want.Transcript, func(e messages.Event) bool { return e.Kind == abi.EventOpens }) ||
		slices.ContainsFunc(scriptOf(in).list, func(p input.Part) bool { return messages.StepOf(p).Role != abi.RoleMain })
	if err != nil || want.Status != exec.Crashed || len(want.Hits) == 0 || !hasOthers && len(in.Parts) <= longest {
		return in, err
	}
	taken, runs, s := map[uint32]bool{}, 0, scriptOf(in)
	for _, hit := range want.Hits {
		taken[hit.Edge] = true
	}
	fewer, err := shrink.DropParts(messages.Form, input.Input{Parts: s.list}, func(fewer input.Input) (bool, error) {
		if runs++; runs > mostRuns {
			return false, nil
		}
		got, err := run(script{s.extras, fewer.Parts}.input(), false)
		// The pairs of reply kinds are edges too, and change with any message. They come after the program's.
		return want.endsLike(got) && !slices.ContainsFunc(got.Hits, func(hit exec.Hit) bool { return !taken[hit.Edge] && hit.Edge < got.OwnEdges }), err
	})
	return script{s.extras, fewer.Parts}.input(), err
}
