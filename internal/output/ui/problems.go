package ui

import (
	"fmt"
	"time"

	"spotfuzz/internal/campaign/stats"
)

// problem is something wrong with a campaign, and what to try.
type problem struct{ name, advice string }

func (p problem) String() string { return p.name + ": " + p.advice }

// The thresholds of worry.
const (
	settling      = 10 * time.Second // rates mean little before this
	minStability  = 0.9              // where AFL++ also warns
	minRate       = 100              // runs a second on one core; AFL's "slow"
	maxTimeouts   = 0.25             // of the time
	maxFallbacks  = 0.05             // of the runs; each costs ten snapshot runs or more
	minDrought    = 10 * time.Minute
	droughtFactor = 2 // dry for longer than half the campaign
)

// problems lists what is wrong, worst first.
func problems(s stats.Status) []problem {
	fuzzing := s.Session - s.Intake.Took
	if fuzzing < settling {
		return nil
	}
	var found []problem
	add := func(when bool, name, format string, args ...any) {
		if when {
			found = append(found, problem{name, fmt.Sprintf(format, args...)})
		}
	}
	workerTime := s.Session.Seconds() * float64(s.Workers)
	lost := s.TimeoutTime.Seconds() / workerTime
	dry, rate := s.Now.Sub(s.LastFind), s.MinuteRate
	if fuzzing < time.Minute { // some of which went to the seeds
		rate = max(rate, s.Rate)
	}
	forEdges, forSpeed, others := "check the arguments and the seeds, and --lib if a library does the work", "--entry after start-up, or --function", "options of the program"
	if s.IsLibrary {
		forEdges, forSpeed, others = "check the seeds and the calls; --call corrects those", "or fewer calls with --call", "calls with --call"
	}
	add(s.LastFind.IsZero(), "No new edges", "%s", forEdges)
	add(s.Unconfirmed > 0, "Unconfirmed crashes", "%d did not repeat on the original program; see unconfirmed/", s.Unconfirmed)
	add(lost > maxTimeouts, "Many time-outs", "they take %.0f%% of the time; change -t, or shorten inputs with -G", 100*min(lost, 1))
	add(s.Stability < minStability, "Unstable", "equal inputs take other edges; turn off threads, clocks and randomness, or --skip that code")
	add(rate < minRate*float64(s.Workers), "Slow", "try smaller seeds, %s; `spotfuzz hotspots` shows where time goes", forSpeed)
	add(s.Note != "" && (s.Fallbacks == 0 || float64(s.Fallbacks) > maxFallbacks*float64(s.SessionExecs)), "Not at full speed", "%s", s.Note)
	add(!s.LastFind.IsZero() && min(dry, fuzzing) > minDrought && dry > s.Elapsed/droughtFactor,
		"No new edges lately", "none for %s; add seeds (-i) or a dictionary (-x), or try other %s", Span(dry), others)
	return found
}
