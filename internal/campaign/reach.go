package campaign

import (
	"fmt"
	"slices"

	"spotfuzz/internal/campaign/dialog"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/target/input"
)

// reach tells how far the conversations of the seed files get, since a wrong password makes a campaign useless.
type reach struct {
	lines       []reachLine
	seeds, shut int // shut counts those that are not whole
}

type reachLine struct {
	text  string
	whole bool
}

// mostReachLines fit on a screen below the status. Among more seeds, those that stop short come first.
const mostReachLines = 5

// follow runs a seed, and tries it with the live values that get it further.
func (in *intake) follow(data input.Input, name string) error {
	if !in.judge.HasTranscripts() {
		return nil
	}
	r := &in.reach
	r.seeds++
	run := in.judge.Runner.Converse
	ran, err := run(data, false)
	if err != nil || len(ran.Transcript) == 0 { // it ran on the real kernel
		return err
	}
	progress, note := dialog.ProgressOf(data, ran.Transcript), ""
	if !progress.IsWhole() && r.shut < mostReachLines {
		var live input.Input
		if live, progress, err = dialog.Advance(data, run); err == nil && !live.Equal(data) && in.queue.Form.Size(live) <= in.config.MaxLen {
			note = " (a stale value is now taken from an earlier reply)"
			_, err = in.judge.Try(finds.Origin{Orig: name}, 0, live)
		}
	}
	if !progress.IsWhole() {
		r.shut++
	}
	if progress.IsWhole() && r.seeds <= mostReachLines || !progress.IsWhole() && r.shut <= mostReachLines {
		r.lines = append(r.lines, reachLine{fmt.Sprintf("seed %d: %v%s [%.40s]", r.seeds, progress, note, name), progress.IsWhole()})
	}
	return err
}

func (r *reach) tell(notef func(string, ...any)) {
	if r.seeds > mostReachLines && r.shut > 0 {
		r.lines = slices.DeleteFunc(r.lines, func(l reachLine) bool { return l.whole })
	} else if r.seeds > mostReachLines {
		r.lines = r.lines[:min(len(r.lines), 1)]
	}
	for _, line := range r.lines {
		notef("%s", line.text)
	}
	if r.seeds > mostReachLines && len(r.lines) > 0 {
		notef("%d of %d seeds are read to their end, with no reply that reads as an error", r.seeds-r.shut, r.seeds)
	}
}
