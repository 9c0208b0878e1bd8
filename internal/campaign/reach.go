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
	note := ""
	if secured, err := in.followOverTLS(data, name, ran); err != nil {
		return err
	} else if len(secured.Parts) > 0 {
		data, note = secured, " (with a TLS handshake where the program waits for one)"
		if ran, err = run(data, false); err != nil {
			return err
		}
	}
	progress := dialog.ProgressOf(data, ran.Transcript)
	if !progress.IsWhole() && r.shut < mostReachLines {
		var live input.Input
		if live, progress, err = dialog.Advance(data, run); err == nil && !live.Equal(data) && in.queue.Form.Size(live) <= in.config.MaxLen {
			note += " (a stale value is now taken from an earlier reply)"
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

// followOverTLS tries a seed, while it is whole, on the program's other ports that speak TLS. It also tries, and
// returns, the seed with a handshake that the program has waited for in vain. That is empty if there is none.
func (in *intake) followOverTLS(data input.Input, name string, ran dialog.Run) (input.Input, error) {
	const mostSeeds = 32 // each takes a dozen runs; the others get theirs in their turns
	if in.reach.seeds > mostSeeds {
		return input.Input{}, nil
	}
	run := in.judge.Runner.Converse
	trials, err := dialog.AtSecurePorts(data, ran, run)
	for i := 0; i < len(trials) && err == nil; i++ {
		trials[i], _, err = dialog.Advance(trials[i], run)
	}
	if err != nil {
		return input.Input{}, err
	}
	secured, err := dialog.FindUpgrade(data, 0, ran, run)
	if len(secured.Parts) > 0 {
		trials = append(trials, secured)
	}
	if err == nil {
		trials = slices.DeleteFunc(trials, func(trial input.Input) bool { return in.queue.Form.Size(trial) > in.config.MaxLen })
		// They are longer than the plain seed and its mutants, which the schedule would prefer.
		_, err = in.judge.Try(finds.Origin{Orig: name, IsUrgent: true}, 0, trials...)
	}
	return secured, err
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
