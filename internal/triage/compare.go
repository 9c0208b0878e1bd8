package triage

import (
	"time"

	"spotfuzz/exec"
	"spotfuzz/internal/run/launch"
)

// compareTime ends a comparison with a program that really waits, where the simulated one does not.
const compareTime = time.Second

// Compare runs an input that exited with a code under the simulated kernel. It
// reports whether the original crashes or always exits otherwise, and then how.
// A difference that the sandbox may have caused does not count.
func (x *Examiner) Compare(input []byte, exitCode int) (found Finding, differs bool, err error) {
	if x.hasFaults(input) { // a difference could as well be in which call has failed
		return Finding{}, false, nil
	}
	limit := x.config.Timeout
	x.config.Timeout = compareTime
	defer func() { x.config.Timeout = limit }()
	found, differs, err = x.endsOtherwise(input, exitCode)
	if err != nil || !differs {
		return Finding{}, false, err
	}
	if found.Crash == nil && x.exitsInWorld(input, exitCode) {
		return Finding{}, false, nil
	}
	survey, err := x.Survey(input)
	if err != nil || survey.Hint != "" {
		return Finding{}, false, err
	}
	return found, true, nil
}

func (x *Examiner) endsOtherwise(input []byte, exitCode int) (found Finding, differs bool, err error) {
	// A program with two equally likely exit codes is wrongly said to differ one time in 64.
	const repeats = 4
	for i := range 1 + repeats {
		again, err := x.run(trial{hasty: true, input: input})
		if err == nil && again.Crash != nil {
			again, err = x.vet(input, again)
		}
		switch {
		case err != nil || again.Crash != nil:
			return again, err == nil, err
		case again.Status == exec.TimedOut, again.vetoed, again.Detached, again.ExitCode == exitCode, i > 0 && again.ExitCode != found.ExitCode:
			return again, false, nil
		}
		found = again
	}
	if len(x.points) > 0 || x.tracesRoot {
		return found, true, nil
	}
	// The tracer may be the cause, although it hides.
	plain, err := x.launcher.Run(launch.Options{}, x.launcher.Delivery.Parse(input), compareTime)
	return found, err == nil && plain.Status == exec.Exited && plain.ExitCode == found.ExitCode, err
}
